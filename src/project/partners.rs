//! What a model takes from the files that it is paired with.

use std::path::{Path, PathBuf};
use std::rc::Rc;
use std::sync::Arc;

use super::{Loaded, Model, Project};
use crate::analysis::Analysis;
use crate::layers::{Dim, Shape};
use crate::memory::Job;
use crate::model::Layer;

const IMAGE_AXES: usize = 4;

impl Project<'_> {
    /// Loads another file for as long as `look` takes. `None` if it cannot be loaded, which its own check explains.
    pub fn with_model<T>(&self, path: &Path, look: impl FnOnce(&Model) -> T) -> Option<T> {
        let loaded = Loaded::new(self, Arc::new(self.files.source(path).ok()?), false).ok()?;
        let nets = loaded.nets();
        Some(look(&Model::new(&loaded, &nets)))
    }
}

impl<'a> Model<'a> {
    /// The net as it is evaluated, or else as it is trained.
    pub fn evaluated_net(&self) -> Option<&Analysis<'a>> {
        let mut nets = self.analyses.iter().map(Rc::as_ref);
        let first = nets.clone().next();
        nets.find(|net| !net.is_training() && net.abort_count() == 0)
            .or(first)
    }

    /// The deploy nets of the net that it trains.
    pub fn deploy_partners(&self) -> Vec<PathBuf> {
        match self.analyses.first() {
            Some(net) if net.backward.has_loss => self
                .project
                .deploy_partners(&net.net.block.document.source.path),
            _ => Vec::new(),
        }
    }

    /// Gives the nets that leave their images' size open that of their deploy net.
    pub(super) fn with_deployed_size(&self, mut job: Job<'a>) -> Job<'a> {
        if job.nets.iter().all(|net| open_image(net).is_none()) {
            return job;
        }
        let sized = |path: PathBuf| Some((self.project.with_model(&path, image_of)??, path));
        let Some((image, path)) = self.deploy_partners().into_iter().find_map(sized) else {
            return job;
        };
        for net in &mut job.nets {
            let Some((name, own)) = open_image(net) else {
                continue;
            };
            let stacked = stacked_images(net, name, &image.name);
            let channels = match own.dim(1).get() {
                Some(channels) => channels.into(),
                None => image.shape.dim(1) * stacked,
            };
            let shape = image.shape.with(0, Dim::UNKNOWN).with(1, channels);
            let resized = net.again(|overrides| {
                overrides.shapes.insert(name.to_owned(), shape);
            });
            if resized.abort_count() <= net.abort_count() {
                *net = Rc::new(resized);
                let mut assumption = format!(
                    "the images are {}, as in {}",
                    image.shape.tail(1),
                    path.display()
                );
                if stacked > 1 {
                    assumption += &format!(", with {stacked} stacked in each sample");
                }
                job.borrowed_size = Some(assumption);
            }
        }
        job
    }
}

/// A deploy net's input.
struct Image {
    name: String,
    shape: Shape,
}

fn image_of(deploy: &Model) -> Option<Image> {
    let net = deploy.analyses.first()?;
    let id = net.batch?.node;
    let shape = net.top_shape(id, 0);
    let name = net.graph.node(id).layer?.tops.first()?.value.to_string();
    let is_image = shape.rank() == Some(IMAGE_AXES) && shape.count().get().is_some();
    is_image.then_some(Image { name, shape })
}

/// A siamese net reads several images as the channels of one, and cuts the deploy net's input out of that.
fn stacked_images(net: &Analysis, source: &str, deployed_input: &str) -> i64 {
    let cuts_it = |(_, layer): &(_, &Layer)| {
        let settings = layer.settings("slice_param");
        settings.exists()
            && settings.int_or_default("axis") == 1
            && settings.int_or_default("slice_dim") == 1
            && layer.bottoms.iter().any(|bottom| bottom.value == source)
            && layer.tops.iter().any(|top| top.value == deployed_input)
    };
    net.layers()
        .find(cuts_it)
        .map_or(1, |(_, slice)| slice.tops.len() as i64)
}

/// The name and shape of the first input, if its height or width is open.
fn open_image<'a>(net: &Analysis<'a>) -> Option<(&'a str, Shape)> {
    let id = net.batch?.node;
    let shape = net.top_shape(id, 0);
    let name = &net.graph.node(id).layer?.tops.first()?.value;
    let is_open =
        shape.rank().is_none_or(|rank| rank == IMAGE_AXES) && shape.count_from(2).get().is_none();
    is_open.then_some((name, shape))
}
