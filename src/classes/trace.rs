//! Follows the class count through one state's graph.

use super::draft::{Draft, Heads, Scale, Weighted, has_number, stated_count};
use crate::analysis::Analysis;
use crate::graph::NodeId;
use crate::layers::{Family, Operation};
use crate::model::{Block, Layer};
use crate::source::Spanned;

/// py-faster-rcnn and py-R-FCN undo the normalisation of box targets in layers of these names.
const FIXED_NAMES: [&str; 2] = ["bbox_pred", "rfcn_bbox"];
/// Scores are never further than this from the layer that sets their number.
const MOST_STEPS: usize = 16;

pub struct Trace<'t, 'a> {
    pub analysis: &'t Analysis<'a>,
    pub draft: &'t mut Draft,
    /// For each node whose first top depends on the count, how.
    scales: Vec<Option<Scale>>,
    /// The losses and detectors that the trace started from.
    is_consumer: Vec<bool>,
    /// A Faster R-CNN or a YOLO.
    is_detector: bool,
}

impl<'t, 'a> Trace<'t, 'a> {
    pub fn new(analysis: &'t Analysis<'a>, draft: &'t mut Draft) -> Self {
        let nodes = analysis.plans.len();
        let mut is_detector = analysis.detectors().next().is_some();
        for (_, layer) in analysis.layers() {
            draft.traced_layers.insert(layer.block.span());
            is_detector |=
                layer.block.has("roi_pooling_param") || layer.block.has("psroi_pooling_param");
        }
        Self {
            analysis,
            draft,
            scales: vec![None; nodes],
            is_consumer: vec![false; nodes],
            is_detector,
        }
    }

    /// From a count that a layer shows to the new one.
    pub fn scale(&mut self, layer: &Layer, classes: i64) -> Result<Scale, String> {
        self.draft.found(layer, classes)?;
        Ok(Scale {
            old: classes,
            new: self.draft.count,
            classes,
        })
    }

    pub fn has_reached(&self, id: NodeId) -> bool {
        self.scales[id].is_some() || self.is_consumer[id]
    }

    /// Resizes a bottom of a layer that is content with the new size.
    pub fn consume(&mut self, id: NodeId, slot: usize, scale: Scale) -> Result<(), String> {
        self.is_consumer[id] = true;
        self.back(self.writer(id, slot)?, scale)
    }

    /// Resizes the layers that another file has shown to make scores.
    pub fn follow_known(&mut self, known: &Heads) -> Result<(), String> {
        let analysis = self.analysis;
        for (id, layer) in analysis.layers() {
            if self.scales[id].is_none()
                && let Some(outputs) = num_output(analysis, id)
                && let Some(&scale) = known.get(&(layer.name.value.to_string(), outputs.value))
            {
                self.draft.found(layer, scale.classes)?;
                self.back(id, scale)?;
            }
        }
        Ok(())
    }

    /// Resizes what a node writes, by changing the layers that decide its size.
    pub fn back(&mut self, start: NodeId, scale: Scale) -> Result<(), String> {
        let mut pending = vec![start];
        while let Some(id) = pending.pop() {
            let Some(layer) = self.analysis.graph.node(id).layer else {
                continue;
            };
            if self.scales[id].is_some() {
                continue;
            }
            for slot in 0..self.resize(id, layer, scale)? {
                pending.push(self.writer(id, slot)?);
            }
        }
        Ok(())
    }

    fn writer(&self, id: NodeId, slot: usize) -> Result<NodeId, String> {
        match (
            self.analysis.feeder(id, slot),
            self.analysis.graph.node(id).layer,
        ) {
            (Some((writer, _)), _) => Ok(writer),
            (None, Some(layer)) => {
                Err(self.draft.refusal(layer, "lacks a bottom. Mend that first"))
            }
            (None, None) => Err("a blob has no layer that makes it".to_owned()),
        }
    }

    /// Changes one layer. Returns how many of its bottoms, from the first on, must change with it.
    fn resize(&mut self, id: NodeId, layer: &Layer, scale: Scale) -> Result<usize, String> {
        let plan = &self.analysis.plans[id];
        self.scales[id] = Some(scale);
        if let Some(top) = layer.tops.first() {
            self.draft.resized_blobs.insert(top.value.to_string());
        }
        if !layer.is_opaque
            && let Some(outputs) = num_output(self.analysis, id)
        {
            return self.resize_head(id, layer, outputs, scale);
        }
        if matches!(plan.family, Family::Convolution | Family::Dense) {
            let predicate = "makes the class scores, but has no num_output that can be read";
            return Err(self.draft.refusal(layer, predicate));
        }
        if !self.passes_channels(id, layer) {
            let predicate = "handles the class scores in a way that cannot be traced";
            return Err(self.draft.refusal(layer, predicate));
        }
        if !plan.weights.is_empty() {
            self.note_weights(id, layer, scale)?;
        }
        if let Some(outputs) = layer.settings("psroi_pooling_param").int("output_dim") {
            self.multiply(layer, outputs, scale)?;
        }
        match plan.operation {
            Operation::Concat | Operation::Eltwise => return Ok(layer.bottoms.len()),
            Operation::Reshape => self.resize_reshape(layer, scale)?,
            _ => {}
        }
        Ok(1)
    }

    fn passes_channels(&self, id: NodeId, layer: &Layer) -> bool {
        let plan = &self.analysis.plans[id];
        let is_passing = matches!(
            plan.family,
            Family::Pooling | Family::Activation | Family::Normalization | Family::Plumbing
        );
        is_passing && plan.is_known && !layer.is_opaque && !layer.block.has("slice_param")
    }

    fn resize_head(
        &mut self,
        id: NodeId,
        layer: &Layer,
        outputs: Spanned<i64>,
        scale: Scale,
    ) -> Result<usize, String> {
        self.multiply(layer, outputs, scale)?;
        self.note_weights(id, layer, scale)?;
        self.draft
            .heads
            .insert((layer.name.value.to_string(), outputs.value), scale);
        if let Some(groups) = layer.settings("convolution_param").int("group")
            && groups.value > 1
        {
            self.multiply(layer, groups, scale)?;
            return Ok(1);
        }
        Ok(self.enlarges_scores(id, outputs.value).into())
    }

    /// Whether it is a deconvolution of what are scores already, and not of features that happen to be as many.
    fn enlarges_scores(&self, id: NodeId, outputs: i64) -> bool {
        let analysis = self.analysis;
        let Some((writer, _)) = analysis.feeder(id, 0) else {
            return false;
        };
        analysis.computes(id, Operation::Deconvolution)
            && analysis.plans[writer].family != Family::Activation
            && channels(analysis, writer) == Some(outputs)
    }

    fn resize_reshape(&mut self, layer: &Layer, scale: Scale) -> Result<(), String> {
        let dims: Vec<_> = layer
            .settings("reshape_param")
            .block("shape")
            .ints("dim")
            .collect();
        let mut candidates = dims.clone();
        if dims
            .iter()
            .any(|dim| dim.value == scale.old || dim.value <= 0)
        {
            candidates.retain(|dim| dim.value == scale.old);
        } else {
            candidates.retain(|dim| scale.apply(dim.value).is_some());
        }
        match candidates[..] {
            [] => Ok(()),
            [dim] => self.multiply(layer, dim, scale),
            _ if scale.old == scale.new => Ok(()),
            _ => Err(self
                .draft
                .refusal(layer, "has several dims that may be the class count")),
        }
    }

    fn multiply(
        &mut self,
        layer: &Layer,
        number: Spanned<i64>,
        scale: Scale,
    ) -> Result<(), String> {
        let Some(value) = scale.apply(number.value) else {
            let predicate = format!(
                "has a size of {}, which does not follow from {} classes",
                number.value, scale.classes
            );
            return Err(self.draft.refusal(layer, &predicate));
        };
        self.draft.set(number, value);
        Ok(())
    }

    fn note_weights(&mut self, id: NodeId, layer: &Layer, scale: Scale) -> Result<(), String> {
        if layer.name.value.is_empty() {
            return Err(self
                .draft
                .refusal(layer, "must be resized, and needs a name for that"));
        }
        let is_matrix = num_output(self.analysis, id).is_some();
        let weighted = Weighted {
            name: layer.name.value.to_string(),
            is_resized: scale.old != scale.new,
            keeps_name: self.is_detector && FIXED_NAMES.contains(&&*layer.name.value),
            is_frozen: is_matrix && layer.lr_mult(0) == 0.0 && !filler(layer).exists(),
        };
        self.draft.weighted.insert(layer.name.span, weighted);
        Ok(())
    }

    /// Adapts the other readers of the resized blobs.
    pub fn forward(&mut self) -> Result<(), String> {
        let analysis = self.analysis;
        for (id, layer) in analysis.layers() {
            if self.has_reached(id) {
                continue;
            }
            if analysis.computes(id, Operation::DetectionEvaluate) {
                self.adapt_evaluation(layer);
                continue;
            }
            let read = analysis.plans[id]
                .flow
                .shape_only_from
                .unwrap_or(layer.bottoms.len());
            let mut writers = (0..read).filter_map(|slot| analysis.feeder(id, slot));
            if let Some(scale) = writers.find_map(|(writer, _)| self.scales[writer]) {
                self.adapt(id, layer, scale)?;
            }
        }
        Ok(())
    }

    /// It counts the background, which YOLO's own layers do not.
    fn adapt_evaluation(&mut self, layer: &Layer) {
        if let Some(stated) = stated_count(layer)
            && let Some(&old) = self.draft.counts.first()
        {
            let background = i64::from(self.is_detector && stated.value == old + 1);
            self.draft.set(stated, self.draft.count + background);
        }
    }

    fn adapt(&mut self, id: NodeId, layer: &Layer, scale: Scale) -> Result<(), String> {
        let analysis = self.analysis;
        let plan = &analysis.plans[id];
        if let Some(outputs) = num_output(analysis, id) {
            let is_depthwise = plan.facts.groups == Some(outputs.value) && outputs.value > 1;
            if is_depthwise || self.enlarges_scores(id, outputs.value) {
                return self.resize(id, layer, scale).map(drop);
            }
            return self.note_weights(id, layer, scale);
        }
        if plan.operation == Operation::Eltwise {
            return self.back(id, scale);
        }
        if self.passes_channels(id, layer) {
            return self.resize(id, layer, scale).map(drop);
        }
        if let Some(stated) = stated_count(layer)
            && stated.value == scale.classes
        {
            self.draft.set(stated, self.draft.count);
            return Ok(());
        }
        if scale.old == scale.new || self.is_indifferent(id, layer, scale) {
            return Ok(());
        }
        let predicate =
            "reads a resized blob, and it is not known what it needs of the class count";
        Err(self.draft.refusal(layer, predicate))
    }

    /// Whether it is a metric, a loss or a writer, with neither weights nor a setting that may be the count.
    fn is_indifferent(&self, id: NodeId, layer: &Layer, scale: Scale) -> bool {
        let graph = &self.analysis.graph;
        let plan = &self.analysis.plans[id];
        let is_last = graph
            .node(id)
            .tops
            .iter()
            .all(|&top| graph.versions[top].reader.is_none());
        let is_judge = matches!(plan.family, Family::Loss | Family::Detection);
        if plan.is_known && is_judge {
            return plan.weights.is_empty();
        }
        let text = self.draft.source.text(layer.block.span());
        is_last && layer.params.is_empty() && !has_number(&text, scale.classes)
    }
}

fn filler<'a>(layer: &Layer<'a>) -> Block<'a> {
    let dense = layer.settings("inner_product_param");
    if dense.exists() {
        return dense.block("weight_filler");
    }
    layer.settings("convolution_param").block("weight_filler")
}

fn num_output(analysis: &Analysis, id: NodeId) -> Option<Spanned<i64>> {
    let settings = match analysis.plans[id].family {
        Family::Convolution => "convolution_param",
        Family::Dense => "inner_product_param",
        _ => return None,
    };
    analysis
        .graph
        .node(id)
        .layer?
        .settings(settings)
        .int("num_output")
}

/// The channels that a node writes, which the layers before it show even where the input's shape is open.
pub fn channels(analysis: &Analysis, mut id: NodeId) -> Option<i64> {
    for _ in 0..MOST_STEPS {
        if let Some(known) = analysis.top_shape(id, 0).dim(1).get() {
            return Some(known);
        }
        if let Some(outputs) = num_output(analysis, id) {
            return Some(outputs.value);
        }
        let plan = &analysis.plans[id];
        if !plan.is_known || matches!(plan.operation, Operation::Concat | Operation::Reshape) {
            return None;
        }
        id = analysis.feeder(id, 0)?.0;
    }
    None
}
