//! If a training net does not state its image size, looks for the size in nearby nets other than its own deploy net.

use std::cell::LazyCell;
use std::path::{Path, PathBuf};
use std::sync::Arc;

use memchr::memmem;

use super::Finder;
use super::outline::{Outline, Role};
use crate::base::files::folder_of;
use crate::base::shape::Shape;
use crate::caffe::layers::{Conditions, Family, LayerType, data_source, set_up};
use crate::caffe::model::{Layer, Net};

const MOST_LEVELS: usize = 2;
/// Do not search a folder with more prototxt files than this. It holds many models, which are probably unrelated.
const MOST_NEARBY_FILES: usize = 64;

/// An input blob: a top of a layer without bottoms. It is described from the prototxt only, without reading data.
pub(super) struct Feed {
    blob: String,
    /// The path of the database or list that the blob is read from. Set only for a layer's first top.
    data: Option<String>,
    /// The blob's shape, or `None` if its height or width is unknown.
    image: Option<Shape>,
}

#[derive(Clone)]
pub struct LentSize {
    pub blob: String,
    pub image: Shape,
    pub lender: PathBuf,
    /// True if the size comes from a deploy net. False if it comes from another training net that reads the same data.
    pub is_deploy_net: bool,
}

pub(super) fn feeds(net: &Net) -> Vec<Feed> {
    const MOST_FEEDS: usize = 16;
    let mut feeds = Vec::new();
    for layer in net
        .layers
        .iter()
        .filter(|layer| layer.bottoms.is_empty())
        .take(MOST_FEEDS)
    {
        let shapes = set_up(layer, &[], Conditions::default()).tops;
        let mut path = data_source(layer).and_then(|source| source.path());
        for (top, shape) in layer.tops.iter().zip(shapes).take(MOST_FEEDS) {
            let is_image = shape.rank() == Some(4) && shape.count_from(2).get().is_some();
            feeds.push(Feed {
                blob: top.value.to_string(),
                data: path.take().map(|path| path.value.into_owned()),
                image: is_image.then_some(shape),
            });
        }
    }
    feeds
}

/// Whether the layer is fully connected. A net without such a layer accepts any image size, so its deploy size may
/// differ from its training size.
pub(super) fn is_dense(layer: &Layer) -> bool {
    LayerType::of(layer).is_some_and(|known| known.family == Family::Dense)
}

impl Finder<'_> {
    pub(super) fn sizes_lent_to(&self, net: &Path) -> Vec<LentSize> {
        let pairs = self.pairs_beside(net);
        let outlines = &pairs.outlines;
        let own = outlines.iter().find(|own| own.path == net).cloned();
        // Building an outline (a summary of the net's layers) is slow. If the net is alone in its folder, build one only if a
        // nearby folder might have a deploy net that gives the image size.
        let may_borrow = || self.may_train(net) && !self.possible_deploy_nets_near(net).is_empty();
        let own = own.or_else(|| may_borrow().then(|| self.outline(net)).flatten());
        let nearby = LazyCell::new(|| {
            let paths = self.possible_deploy_nets_near(net);
            let outlines = paths.iter().filter_map(|path| self.outline(path));
            // A net without a fully connected layer is often deployed at a different image size than it was trained at.
            Vec::from_iter(
                outlines.filter(|deploy| deploy.role == Role::Deploy && deploy.has_dense_layer),
            )
        });
        let Some(own) = own.as_deref().filter(|own| own.role == Role::Training) else {
            return Vec::new();
        };
        // A deploy net is paired with only one training net. Its image size also suits other training nets with identical layers.
        let is_paired_with_a_twin = |deploy: &Outline| {
            pairs
                .training_nets
                .get(&deploy.path)
                .is_some_and(|(paired, _)| {
                    outlines
                        .iter()
                        .any(|twin| twin.path == *paired && twin.distance(own) == (0, 0))
                })
        };
        let open = own.feeds.iter().filter(|feed| feed.image.is_none());
        let lent = |feed: &Feed| {
            let is_same_data =
                |_: &Outline, other: &Feed| feed.data.is_some() && other.data == feed.data;
            let is_same_input = |deploy: &Outline, other: &Feed| {
                deploy.role == Role::Deploy
                    && (deploy.has_dense_layer || is_paired_with_a_twin(deploy))
                    && other.blob == feed.blob
                    && deploy.has_the_layers_of(own)
            };
            // A deploy net in another folder counts as the same net only if its layers match exactly, because nothing else links
            // the two.
            let is_same_net = |deploy: &Outline, other: &Feed| {
                other.blob == feed.blob && deploy.has_the_layers_of(own) && deploy.is_part_of(own)
            };
            let (lender, image) = agreed(outlines, is_same_input)
                .or_else(|| agreed(outlines, is_same_data))
                .or_else(|| agreed(&nearby, is_same_net))?;
            Some(LentSize {
                blob: feed.blob.clone(),
                image: image.clone(),
                lender: self.shown_path(&lender.path),
                is_deploy_net: lender.role == Role::Deploy,
            })
        };
        open.filter_map(lent).collect()
    }

    /// Returns the files that may be deploy nets in other folders, up to two levels above or below the net's folder.
    fn possible_deploy_nets_near(&self, net: &Path) -> Vec<PathBuf> {
        let project = self.project;
        let (folder, scopes) = (folder_of(net), self.scopes_around(net));
        let Some(scope) = scopes.last() else {
            return Vec::new();
        };
        let listing = project.listing(scope);
        let all = listing.prototxts(project);
        let mut near: &[PathBuf] = &[];
        for above in folder.ancestors().take(MOST_LEVELS + 1) {
            let rest = &all[all.partition_point(|path| path.as_path() < above)..];
            let below = &rest[..rest.partition_point(|path| path.starts_with(above))];
            if below.len() > MOST_NEARBY_FILES {
                break;
            }
            near = below;
        }
        let is_close = |path: &&PathBuf| {
            let shared = path
                .iter()
                .zip(&folder)
                .take_while(|(theirs, own)| theirs == own)
                .count();
            path.parent() != Some(&folder) && path.iter().count() - 1 - shared <= MOST_LEVELS
        };
        let candidates = near.iter().filter(is_close);
        candidates
            .filter(|path| self.may_be_deployed(path))
            .cloned()
            .collect()
    }

    /// Whether the file may be a deploy net, judged by a keyword search. This is much faster than parsing the file.
    fn may_be_deployed(&self, file: &PathBuf) -> bool {
        self.deploy_like.get(file, || {
            let fits = |text: &[u8]| {
                let has = |word: &str| memmem::find(text, word.as_bytes()).is_some();
                !has("data_param") && has("input") && has("inner_product_param")
            };
            // Use the cached text if there is one. Otherwise read the file without caching it, to save memory.
            if self.sources.has(file) {
                self.source(file).is_ok_and(|source| fits(&source.bytes))
            } else {
                self.project
                    .read(file)
                    .is_ok_and(|source| fits(&source.bytes))
            }
        })
    }
}

/// Looks in other nets for a matching input of known size. Returns the first net found and the size, or `None` if the nets give
/// different sizes.
fn agreed(
    outlines: &[Arc<Outline>],
    is_alike: impl Fn(&Outline, &Feed) -> bool,
) -> Option<(&Outline, &Shape)> {
    let feeds = outlines
        .iter()
        .flat_map(|net| net.feeds.iter().map(move |feed| (&**net, feed)));
    let mut sizes = feeds.filter_map(|(net, feed)| {
        Some((net, feed.image.as_ref().filter(|_| is_alike(net, feed))?))
    });
    let (lender, image) = sizes.next()?;
    sizes
        .all(|(_, other)| !other.tail(1).differs(&image.tail(1)))
        .then_some((lender, image))
}
