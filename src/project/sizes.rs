//! Finds the input sizes that a net's data layers do not determine. It looks in the layers' settings and in the model's
//! other files.

use std::cell::OnceCell;
use std::path::PathBuf;
use std::rc::Rc;

use super::Model;
use crate::analysis::memory::Job;
use crate::analysis::shapes::{Analysis, AssumedSize, AssumedSizes, SizeSource};
use crate::base::shape::{Dim, IMAGE_AXES, Shape, USUAL_CHANNELS, shape};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::Role;
use crate::caffe::layers::{Family, stated_size};

/// Fast R-CNN's default `TRAIN.SCALES` and `TRAIN.MAX_SIZE`. Later R-CNN variants use the same values.
const RCNN_IMAGE: [i64; 2] = [600, 1000];

/// An input blob: a top of a layer without bottoms.
#[derive(Clone, Copy)]
struct Input<'a> {
    node: NodeId,
    slot: usize,
    version: VersionId,
    name: &'a str,
    /// True for the net's first input that is not a label.
    is_main: bool,
}

struct DeployNet<'a> {
    path: PathBuf,
    net: Rc<Analysis<'a>>,
}

struct Search<'m, 'a> {
    model: &'m Model<'a>,
    /// The model's deploy nets. They are analysed lazily, when a size is first needed from them.
    deploy_nets: OnceCell<Vec<DeployNet<'a>>>,
}

impl<'a> Model<'a> {
    pub(super) fn with_found_sizes(&self, mut job: Job<'a>) -> Job<'a> {
        let search = Search {
            model: self,
            deploy_nets: OnceCell::new(),
        };
        for index in 0..job.nets.len() {
            let training = (index > 0).then(|| &*job.nets[0]);
            if let Some(sized) = search.sized(&job.nets[index], training) {
                job.nets[index] = Rc::new(sized);
            }
        }
        job
    }
}

impl<'a> Search<'_, 'a> {
    /// Fills in missing input sizes and analyses the net again. Returns `None` if no size is missing, no size is found, or Caffe
    /// would abort with the sizes that were found.
    fn sized(&self, net: &Analysis<'a>, training: Option<&Analysis>) -> Option<Analysis<'a>> {
        let mut sizes = AssumedSizes::default();
        for input in inputs(net).filter(|input| is_open(&net.shapes[input.version])) {
            let mut size = self.size_of(net, input, training);
            if input.is_main && lacks_sides(&size.shape) {
                self.add_size_from_weights(net, input, &mut size);
            }
            if !size.sources.is_empty() {
                sizes.insert(input.version, size);
            }
        }
        if sizes.is_empty() {
            return None;
        }
        Some(assuming(net, sizes)).filter(|sized| sized.abort_count() <= net.abort_count())
    }

    /// Finds the size of one input. Tries several methods, the most reliable first. Each fills only the dimensions that are still
    /// unknown.
    fn size_of(&self, net: &Analysis, input: Input, training: Option<&Analysis>) -> AssumedSize {
        let plan = &net.plans[input.node];
        let mut size = AssumedSize {
            shape: net.shapes[input.version].clone(),
            sources: Vec::new(),
        };
        if input.slot == 0 && plan.facts.has_rcnn_scale {
            let [height, width] = RCNN_IMAGE;
            add(
                &mut size,
                &shape![Dim::UNKNOWN, Dim::UNKNOWN, height, width],
                SizeSource::RcnnDefaults,
            );
        } else if input.slot == 0
            && !plan.is_valid
            && let Some(stated) = net.graph.node(input.node).layer.and_then(stated_size)
        {
            let source = if stated.is_in_param_str {
                SizeSource::ParamStr
            } else {
                SizeSource::LayerFields
            };
            add(&mut size, &stated.shape, source);
        }
        if input.is_main
            && let Some(batch) = net.overrides.batch_size
        {
            size.shape = size.shape.with(0, size.shape.dim(0).or(batch.into()));
        }
        if is_open(&size.shape)
            && let Some(trained) = training.and_then(|training| counterpart(training, input))
        {
            add(&mut size, &trained, SizeSource::TrainingNet);
        }
        // Skip an R-CNN data layer. Its other tops vary with each image, and its deploy nets have only placeholder
        // sizes.
        if lacks_sides(&size.shape)
            && !plan.facts.has_rcnn_scale
            && let Some((shape, source)) = self.in_other_files(net, input)
        {
            add(&mut size, &shape.with(0, Dim::UNKNOWN), source);
        }
        let assumes_its_own = plan.is_valid
            && matches!(
                plan.role,
                Role::Source {
                    lacks_channels: true,
                    ..
                }
            );
        if !size.sources.is_empty() && size.shape.rank() == Some(IMAGE_AXES) && !assumes_its_own {
            let usual = shape![Dim::UNKNOWN, USUAL_CHANNELS].opened();
            add(&mut size, &usual, SizeSource::UsualChannels);
        }
        size
    }

    fn in_other_files(&self, net: &Analysis, input: Input) -> Option<(Shape, SizeSource)> {
        let model = self.model;
        let deploy_nets = self.deploy_nets.get_or_init(|| {
            let analysed = |&file: &usize| {
                Some(DeployNet {
                    path: model.set.files[file].document().source.path.clone(),
                    net: model.related(file).analyses.first()?.clone(),
                })
            };
            model.deploy_nets().iter().filter_map(analysed).collect()
        });
        let deployed = deploy_nets.iter().find_map(|deploy| {
            Some((
                counterpart(&deploy.net, input)?,
                SizeSource::DeployNet(deploy.path.clone()),
            ))
        });
        deployed.or_else(|| {
            let lent = &model.file_of(net.net.block.document).lent_sizes;
            let lent = lent.iter().find(|lent| lent.blob == input.name)?;
            let source = if lent.is_deploy_net {
                SizeSource::DeployNet
            } else {
                SizeSource::Sibling
            };
            Some((lent.image.clone(), source(lent.lender.clone())))
        })
    }

    /// Infers the input size from the stored weights: the smallest square image for which the first InnerProduct of
    /// unknown size matches its stored weight count.
    fn add_size_from_weights(&self, net: &Analysis, input: Input, size: &mut AssumedSize) {
        const UPPER_BOUNDS: [i64; 6] = [32, 64, 128, 256, 512, 1024];
        let weight_count =
            |net: &Analysis, id: NodeId| net.plans[id].weights.first()?.shape.count().get();
        let mut dense = net
            .layers()
            .filter(|&(id, _)| net.plans[id].family == Family::Dense);
        let Some((id, layer)) = dense.find(|&(id, _)| weight_count(net, id).is_none()) else {
            return;
        };
        let stored = self.model.weights.iter().find_map(|file| {
            let blobs = file.layers.as_ref().ok()?.get(&*layer.name.value)?;
            Some((file, blobs.first()?.shape.count().get()?))
        });
        let Some((file, stored)) = stored else {
            return;
        };
        let square = |side: i64| shape![Dim::UNKNOWN, USUAL_CHANNELS, side, side];
        let count_at = |side: i64| {
            // Use a batch of 1, so that no blob exceeds Caffe's size limit.
            let shape = size.shape.merged(&square(side));
            let tried = net.again(|overrides| {
                overrides
                    .shapes
                    .insert(input.name.to_owned(), shape.with(0, 1));
                overrides.batch_size = Some(1);
            });
            weight_count(&tried, id)
        };
        let is_too_small = |side: &i64| count_at(*side).is_none_or(|count| count < stored);
        // Search upwards from small image sizes, because a very large image also makes the weight count unknown.
        let Some(most) = UPPER_BOUNDS.into_iter().find(|side| !is_too_small(side)) else {
            return;
        };
        let sides = Vec::from_iter(1..=most);
        let first = sides.partition_point(is_too_small);
        if let Some(&side) = sides.get(first)
            && count_at(side) == Some(stored)
        {
            let source = SizeSource::StoredWeights {
                file: file.name.clone(),
                layer: layer.name.value.to_string(),
            };
            add(size, &square(side).with(1, Dim::UNKNOWN), source);
            add(size, &square(side), SizeSource::UsualChannels);
        }
    }
}

fn assuming<'a>(net: &Analysis<'a>, sizes: AssumedSizes) -> Analysis<'a> {
    net.again(|overrides| {
        overrides.assumed = sizes;
        overrides.assumes_usual_data = true;
    })
}

/// Fills the unknown dimensions of `size` from `found`. If any was filled, records `source` as the origin of the size.
fn add(size: &mut AssumedSize, found: &Shape, source: SizeSource) {
    let merged = size.shape.merged(found);
    if merged != size.shape && !size.shape.rank_differs(found) {
        size.shape = merged;
        size.sources.push(source);
    }
}

/// Returns the net's inputs, except labels and targets, whose shapes follow from the losses.
fn inputs<'n, 'a>(net: &'n Analysis<'a>) -> impl Iterator<Item = Input<'a>> + 'n {
    let sources = net.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let tops = sources.flat_map(|(node, _)| {
        let tops = net.graph.node(node).tops.iter().enumerate();
        tops.map(move |(slot, &version)| (node, slot, version))
    });
    let fed = tops.filter(|&(.., version)| !net.is_target(version));
    fed.enumerate().map(|(index, (node, slot, version))| Input {
        node,
        slot,
        version,
        name: net.graph.versions[version].name,
        is_main: index == 0,
    })
}

/// Returns the shape of the input with the same name in `other`. For the main input, falls back to the main image of
/// `other`.
fn counterpart(other: &Analysis, input: Input) -> Option<Shape> {
    let sources = other.layers().filter(|(_, layer)| layer.bottoms.is_empty());
    let mut tops = sources.flat_map(|(id, _)| other.graph.node(id).tops.iter().copied());
    let same_name = tops.find(|&top| other.graph.versions[top].name == input.name);
    let main_image = || {
        let main = inputs(other).next().filter(|_| input.is_main)?.version;
        (other.shapes[main].rank() == Some(IMAGE_AXES)).then_some(main)
    };
    Some(other.shapes[same_name.or_else(main_image)?].clone()).filter(|shape| !lacks_sides(shape))
}

fn lacks_sides(shape: &Shape) -> bool {
    shape.count_from(2).get().is_none()
}

/// Whether the batch size, height or width is unknown. The number of channels is not considered.
fn is_open(shape: &Shape) -> bool {
    lacks_sides(shape) || shape.dim(0).get().is_none()
}
