//! Sets up the layers in order, as Caffe does when it loads a net.

use std::rc::Rc;

use rustc_hash::FxHashMap;
use smallvec::SmallVec;

use super::diagnosis::Diagnosis;
use super::{
    Analysis, AssumedSizes, Batch, Overrides, changed_sources, doubt, gradient, head_counts,
    origin, shared, unknown_type, wording, wrong_heads,
};
use crate::base::fault::FaultKind;
use crate::base::shape::{Dim, Shape};
use crate::base::source::Spanned;
use crate::caffe::forks::Stability;
use crate::caffe::graph::{Backward, Graph, Learning, NodeId, VersionId};
use crate::caffe::layers::plan::{Plan, Role};
use crate::caffe::layers::{self, Conditions, Family, LayerFault, Repeats};
use crate::caffe::model::{Layer, Net, Phase, State};

pub(super) fn walk<'a>(
    net: &'a Net<'a>,
    graph: Rc<Graph<'a>>,
    state: State,
    overrides: Overrides,
) -> Analysis<'a> {
    let mut first = walk_once(net, graph, state, overrides, AssumedSizes::default());
    if !first.overrides.assumes_usual_data {
        doubt::soften_for_raw_records(&mut first);
        return first;
    }
    // The label shapes follow from the predictions, so compute them again for each batch size.
    let targets = first.targets_of_losses();
    if targets.is_empty() {
        return first;
    }
    let second = walk_once(
        net,
        first.graph.clone(),
        first.state.clone(),
        first.overrides.clone(),
        targets,
    );
    if second.abort_count() > first.abort_count() {
        first
    } else {
        second
    }
}

fn walk_once<'a>(
    net: &'a Net<'a>,
    graph: Rc<Graph<'a>>,
    state: State,
    overrides: Overrides,
    targets: AssumedSizes,
) -> Analysis<'a> {
    let mut analysis = Analysis {
        targets,
        plans: Vec::with_capacity(graph.node_ids().len()),
        shapes: vec![Shape::unknown(); graph.versions.len()],
        faults: graph.faults.clone(),
        backward: Backward::default(),
        batch: None,
        first_mismatch: None,
        channel_origins: Default::default(),
        borrowed: FxHashMap::default(),
        net,
        state,
        overrides,
        graph,
    };
    let mut unknown_types = unknown_type::Reporter::default();
    let mut layer_faults = Vec::new();
    let mut repeats = Repeats::default();
    let split = Rc::new(layers::split_plan());
    for id in analysis.graph.node_ids() {
        let Some(layer) = analysis.graph.node(id).layer else {
            analysis.split(id);
            analysis.plans.push(split.clone());
            continue;
        };
        analysis.faults.extend(unknown_types.check(layer));
        layer_faults.extend(
            analysis
                .set_up(id, layer, &mut repeats)
                .into_iter()
                .map(|fault| (id, fault)),
        );
    }
    doubt::drop_followers(&analysis, &mut layer_faults);
    changed_sources::soften(&analysis, &mut layer_faults);
    let causes = head_counts::find(&analysis, &mut layer_faults);
    analysis.faults.extend(causes);
    analysis.explain(layer_faults);
    analysis.backward = Backward::new(&analysis.graph, net.forces_backward(), |id| {
        analysis.learning(id)
    });
    shared::check(&mut analysis);
    gradient::check(&mut analysis);
    analysis
}

impl<'a> Analysis<'a> {
    /// Turns the errors from the layers' shape checks into findings, adding related facts from the rest of the net.
    fn explain(&mut self, layer_faults: Vec<(NodeId, LayerFault)>) {
        if layer_faults.is_empty() {
            return;
        }
        let mut origins = origin::Tracer::default();
        let mut wrong_heads = wrong_heads::find(self, &layer_faults);
        for (index, (node, fault)) in layer_faults.into_iter().enumerate() {
            let Some(layer) = self.graph.node(node).layer else {
                continue;
            };
            let diagnosis = Diagnosis {
                node,
                layer,
                origins: origins.trace(self, node, &fault),
                fault,
                wrong_heads: wrong_heads.remove(&index),
                working_sizes: None,
            };
            self.faults.push(wording::word(self, &diagnosis));
            if self.first_mismatch.is_none() && diagnosis.kind() == FaultKind::Shape {
                self.first_mismatch = Some((self.faults.len() - 1, Box::new(diagnosis)));
            }
        }
    }

    fn learning(&self, id: NodeId) -> Learning {
        let plan = &self.plans[id];
        let learns = |layer: &Layer| {
            let stored = if plan.is_known {
                plan.weights.len()
            } else {
                layer.params.len()
            };
            (0..stored).any(|weight| layer.lr_mult(weight) != 0.0)
        };
        Learning {
            learns: self.graph.node(id).layer.is_some_and(learns),
            is_loss: plan.gradient.is_loss,
            is_transparent: plan.gradient.is_transparent,
            label: plan.gradient.label,
        }
    }

    fn split(&mut self, id: NodeId) {
        let node = self.graph.node(id);
        for &top in &node.tops {
            self.shapes[top] = self.shapes[node.bottoms[0]].clone();
        }
    }

    fn hint(&self, version: VersionId) -> Option<&Shape> {
        let assumed = self
            .targets
            .get(&version)
            .or(self.overrides.assumed.get(&version));
        let given = || self.overrides.shapes.get(self.graph.versions[version].name);
        assumed.map(|size| &size.shape).or_else(given)
    }

    pub(super) fn conditions(&self, id: NodeId, layer: &Layer) -> Conditions<'_> {
        let tops = &self.graph.node(id).tops;
        let mut weighted_tops = tops.iter().take(layer.loss_weights.len());
        Conditions {
            phase: Phase::of(layer.block).unwrap_or(self.state.phase),
            engine: self.overrides.engine,
            in_place: self.graph.is_in_place(id, 0),
            keeps_loss_weights: weighted_tops
                .all(|&top| self.graph.versions[top].loss_weight.is_some()),
            batch: self.batch.map(|batch| (batch.written.value, batch.size)),
            hint: tops.first().and_then(|&top| self.hint(top)),
            sample: self.overrides.samples.get(&layer.block.span()),
            assumes_usual_data: self.overrides.assumes_usual_data,
        }
    }

    fn set_up(
        &mut self,
        id: NodeId,
        layer: &'a Layer<'a>,
        repeats: &mut Repeats<'a>,
    ) -> Vec<LayerFault> {
        let mut run = |analysis: &Self| {
            let bottoms = &analysis.graph.node(id).bottoms;
            let inputs: SmallVec<[&Shape; 4]> = bottoms
                .iter()
                .map(|&bottom| &analysis.shapes[bottom])
                .collect();
            repeats.set_up(layer, &inputs, analysis.conditions(id, layer))
        };
        let mut set_up = run(self);
        if self.batch.is_none() && layer.bottoms.is_empty() {
            self.batch = self.batch_of(id, layer, &set_up.plan);
            if self
                .batch
                .is_some_and(|batch| batch.size != batch.written.value)
            {
                set_up = run(self);
            }
        }
        if self.overrides.assumes_usual_data {
            self.approximate(id, layer, &mut set_up);
        }
        for (slot, mut own) in set_up.tops.into_iter().enumerate() {
            let top = self.graph.node(id).tops[slot];
            if slot > 0 && self.may_be_vector_labels(layer, top, &set_up.plan) {
                own = own.opened();
            }
            self.shapes[top] = self.with_hint(id, slot, own, &set_up.plan);
        }
        self.plans.push(set_up.plan);
        set_up.faults
    }

    /// Returns true if a Slice reads the labels. Some forks' data layers give several labels for each sample, so the
    /// label shape is then unknown.
    fn may_be_vector_labels(&self, source: &Layer, labels: VersionId, plan: &Plan) -> bool {
        let cuts = |reader: &NodeId| {
            self.graph
                .node(*reader)
                .layer
                .is_some_and(|layer| layer.block.has("slice_param"))
        };
        let is_read_from_files = plan.family == Family::Data && !plan.is_declared;
        is_read_from_files
            && !source.is_sure_of(Stability::Stable)
            && self.graph.readers(labels).iter().any(cuts)
    }

    /// Returns the batch size of a layer without bottoms, from the file or from the user.
    fn batch_of(&self, id: NodeId, layer: &Layer, plan: &Plan) -> Option<Batch> {
        let hint = self
            .graph
            .node(id)
            .tops
            .first()
            .and_then(|&top| self.hint(top));
        let hinted = hint.and_then(|shape| shape.dim(0).get());
        let written = match plan.role {
            Role::Source { batch, .. } => batch?,
            _ if plan.is_known => return None,
            _ => Spanned {
                value: hinted?,
                span: layer.tops[0].span,
            },
        };
        let size = self
            .overrides
            .batch_size
            .or(hinted)
            .unwrap_or(written.value);
        Some(Batch {
            node: id,
            size,
            written,
        })
    }

    /// Returns a top's shape, merged with any shape that the user gave for that blob.
    fn with_hint(&self, id: NodeId, slot: usize, own: Shape, plan: &Plan) -> Shape {
        let Some(mut hint) = self.hint(self.graph.node(id).tops[slot]).cloned() else {
            return own;
        };
        // A shape given by the user describes the blob before any in-place layer. Use it after an in-place layer only
        // if that layer's output shape is unknown.
        if self.graph.is_in_place(id, slot) && own != Shape::unknown() {
            return own;
        }
        if let Some(batch) = self.batch
            && batch.node == id
            && !self.targets.contains_key(&self.graph.node(id).tops[slot])
            && (slot == 0 || hint.dim(0) == batch.written.value.into())
        {
            hint = hint.with(0, Dim::from(batch.size));
        }
        if plan.is_declared {
            hint.merged(&own)
        } else {
            own.merged(&hint)
        }
    }
}
