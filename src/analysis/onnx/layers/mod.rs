//! The translation of each `Formula` to ONNX operators.

mod arithmetic;
mod convolution;
mod crop;
mod dense;
mod detection;
mod elementwise;
mod normalization;
mod pooling;
mod rearrange;
mod resize;

use std::cell::RefCell;
use std::rc::Rc;

use rustc_hash::{FxHashMap, FxHashSet};

use super::builder::{Builder, Value};
use super::graph::Data;
use super::size::{Blob, Size};
use crate::analysis::shapes::{Analysis, WeightId};
use crate::base::finding::Finding;
use crate::base::shape::Shape;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::formula::Formula;
use crate::caffe::layers::plan::Plan;
use crate::caffe::model::Layer;

/// A layer's translated tops, or the reason why the layer cannot be exported.
type Tops<'g> = Result<Vec<Value<'g>>, Box<Finding>>;

/// State that is shared while all layers of one net are translated.
#[derive(Default)]
pub struct Shared<'g> {
    pub notes: Vec<String>,
    /// The offsets of the Crop layers, computed when the first Crop needs them.
    crop_alignments: Option<FxHashMap<NodeId, [f64; 2]>>,
    known_notes: FxHashSet<String>,
    /// A cache of weight tensors, so that a blob that several layers share is stored once.
    weights: FxHashMap<(WeightId, Vec<i64>), Value<'g>>,
}

impl Shared<'_> {
    pub fn note(&mut self, note: String) {
        if self.known_notes.insert(note.clone()) {
            self.notes.push(note);
        }
    }
}

/// The context for translating one layer that passed its shape check. Its weight shapes are known, but blob sizes can be dynamic.
pub struct Step<'s, 'g, 'a> {
    pub net: &'s Analysis<'a>,
    pub id: NodeId,
    pub layer: &'a Layer<'a>,
    pub plan: Rc<Plan>,
    pub graph: &'g Builder,
    pub shared: &'s RefCell<Shared<'g>>,
    pub bottoms: Vec<Blob<'g>>,
    /// The shapes of the tops. A layer whose output size depends on the data updates them.
    pub tops: Vec<Shape>,
}

impl<'g> Step<'_, 'g, '_> {
    pub fn translate(&mut self) -> Tops<'g> {
        let plan = self.plan.clone();
        let top = match plan.formula {
            Formula::Unknown | Formula::Random { .. } | Formula::Input => {
                return Err(self.refusal("cannot be exported", "Remove the layer."));
            }
            Formula::Constants(ref values) => return Ok(self.constants(values)),
            Formula::Parameter => self.weight(0),
            Formula::Copy => return Ok(vec![self.x(); self.tops.len()]),

            Formula::Curve(curve) => elementwise::curve(self.x(), curve),
            Formula::LearnedRectifier => self.learned_rectifier(),
            Formula::Relu6 { slope } => elementwise::relu6(self.x(), slope),
            Formula::Clip { min, max } => elementwise::clip(self.x(), min, max),
            Formula::Power(inner, exponent) => self.power(inner, exponent),
            Formula::Exp(inner, log_base) => elementwise::exp(self.x(), inner, log_base),
            Formula::Log(inner, log_base) => elementwise::log(self.x(), inner, log_base),
            Formula::Swish { beta } => self.x() * (self.x() * beta).apply("Sigmoid"),
            Formula::Threshold(limit) => self.x().is_above(limit).as_floats(),

            Formula::Convolution {
                axis,
                is_transposed,
            } => return self.convolution(axis, is_transposed),
            Formula::Im2col { axis } => return self.im2col(axis),
            Formula::Pooling { method, rounds_up } => return self.pooling(method, rounds_up),
            Formula::Pyramid(method, ref levels) => self.pyramid(method, levels)?,
            Formula::Enlarge(factor) => self.enlarge(factor),
            Formula::Interpolate(ref interpolation) => self.interpolate(interpolation),

            Formula::InnerProduct {
                axis,
                is_transposed,
            } => self.inner_product(axis, is_transposed),
            Formula::Embed => self.embed(),
            Formula::Recurrent {
                cell,
                has_static,
                exposes_state,
            } => return self.recurrent(cell, has_static, exposes_state),
            Formula::LstmUnit => return Ok(self.lstm_unit()),

            Formula::Sum(ref factors) => self.fold("Add", factors),
            Formula::Product => self.fold("Mul", &[]),
            Formula::Maximum => self.fold("Max", &[]),
            Formula::Scale { axis } => self.scale(axis),
            Formula::Bias { axis } => self.x() + self.operand(axis),
            Formula::ScaleAndAdd => self.scale_and_add(),
            Formula::Reduction {
                axis,
                reducer,
                factor,
            } => self.reduction(axis, reducer) * factor,
            Formula::ArgMax {
                axis,
                count,
                gives_values,
            } => self.arg_max(axis, count, gives_values),

            Formula::BatchNorm { eps, uses_batch } => self.batch_norm(eps, uses_batch),
            Formula::LocalResponse(ref settings) => self.local_response(settings),
            Formula::MeanVariance {
                across_channels,
                eps,
            } => self.mean_variance(across_channels, eps),
            Formula::Normalize {
                across_spatial,
                eps,
            } => self.normalize(across_spatial, eps),
            Formula::Softmax { axis } => self.x().node("Softmax").int("axis", axis as i64).output(),

            Formula::Concat { axis } => self
                .graph
                .concat(axis, self.bottoms.iter().map(|bottom| bottom.value)),
            Formula::Slice { axis, ref points } => return Ok(self.slice(axis, points)),
            Formula::Tile { axis, tiles } => self.tile(axis, tiles),
            Formula::Reindex => self.x().gather(0, self.bottoms[1].value.as_ints()),
            Formula::Filter => return Ok(self.filter()),
            Formula::Reshape {
                start,
                ref dims,
                kept,
            } => self.reshape(start, dims, kept),
            Formula::Permute(ref order) => self.permute(order),
            Formula::ShuffleChannels { groups } => self.shuffle_channels(groups),
            Formula::Crop { axis, ref offsets } => self.crop(axis, offsets),
            Formula::AlignedCrop => self.aligned_crop()?,

            Formula::Priors(ref priors) => self.priors(priors),
            Formula::Detections(ref detections) => self.detections(detections)?,
        };
        Ok(vec![top])
    }

    /// The first bottom.
    fn input(&self) -> &Blob<'g> {
        &self.bottoms[0]
    }

    fn x(&self) -> Value<'g> {
        self.input().value
    }

    fn weight_id(&self, index: usize) -> WeightId {
        let own = (self.id, index);
        self.net.borrowed.get(&own).copied().unwrap_or(own)
    }

    fn weight_dims(&self, index: usize) -> Vec<i64> {
        let dims = self.plan.weights[index].shape.dims().iter();
        dims.filter_map(|dim| dim.get()).collect()
    }

    fn weight(&self, index: usize) -> Value<'g> {
        self.weight_as(index, self.weight_dims(index))
    }

    fn optional_weight(&self, index: usize) -> Option<Value<'g>> {
        (index < self.plan.weights.len()).then(|| self.weight(index))
    }

    /// Returns a weight blob reshaped to `dims`, which must hold the same number of values.
    fn weight_as(&self, index: usize, dims: Vec<i64>) -> Value<'g> {
        let id = self.weight_id(index);
        let weights = &mut self.shared.borrow_mut().weights;
        let new = |(_, dims): &(WeightId, Vec<i64>)| {
            self.graph
                .tensor(&format!("blob{index}"), dims, Data::Weight(id))
        };
        *weights.entry((id, dims)).or_insert_with_key(new)
    }

    /// Returns a weight blob that broadcasts over the input, starting at `axis`. It appends axes of size 1, because
    /// ONNX aligns shapes at their last axis.
    fn weight_from_axis(&self, index: usize, axis: usize) -> Value<'g> {
        let mut dims = self.weight_dims(index);
        if !dims.is_empty() {
            dims.resize(self.input().rank() - axis, 1);
        }
        self.weight_as(index, dims)
    }

    /// The top's sizes from `axis` on, which must all be fixed.
    fn top_sizes_from(&self, axis: usize) -> impl Iterator<Item = Size<'g>> {
        self.tops[0].dims()[axis..]
            .iter()
            .map(|dim| Size::Fixed(dim.get().unwrap_or(-1)))
    }

    fn constants(&self, values: &[f32]) -> Vec<Value<'g>> {
        let filled = |(shape, &value): (&Shape, &f32)| {
            let dims = Vec::from_iter(shape.dims().iter().filter_map(|dim| dim.get()));
            self.graph.computed(&dims, move |_| value)
        };
        self.tops.iter().zip(values).map(filled).collect()
    }

    fn note(&self, note: String) {
        self.shared.borrow_mut().note(note);
    }

    fn refusal(&self, predicate: &str, help: &str) -> Box<Finding> {
        self.layer
            .finding(self.layer.kind.span, predicate)
            .help(help)
            .into()
    }
}
