//! Finds the values that in-place layers corrupt, by tracing each layer's reads and writes of shared blob memory.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::{Need, Overlap, ValueChange, Values, WeightKind};

#[derive(Clone, Copy)]
pub enum Harm {
    /// The in-place layer overwrites its input before it has read all of it.
    OwnOutput(Overlap),
    /// A later layer reads the same memory through another blob name, and expects the original values. Holds that layer's node.
    OtherReader(NodeId),
    OwnGradient,
    /// An earlier layer, `victim`, needs the original values for its backward pass. They are its output if `is_output`
    /// is true, and otherwise its input.
    OtherGradient {
        victim: NodeId,
        is_output: bool,
    },
}

impl Harm {
    /// A higher rank is worse. A wrong output ranks above a wrong gradient, unless it happens only with cuDNN.
    fn rank(self) -> u8 {
        match self {
            Self::OwnOutput(Overlap::DestroysWithCudnn) => 0,
            Self::OtherGradient { .. } => 1,
            Self::OwnGradient => 2,
            Self::OtherReader(_) => 3,
            Self::OwnOutput(_) => 4,
        }
    }
}

/// Whether an in-place top is certain to have a different shape from its bottom.
pub fn changes_shape(analysis: &Analysis, id: NodeId, slot: usize) -> bool {
    let node = analysis.graph.node(id);
    let plan = &analysis.plans[id];
    let before = &analysis.shapes[node.bottoms[slot]];
    let after = &analysis.shapes[node.tops[slot]];
    // Some forks let Reshape work in place. That changes the axes but not the values, so it is harmless.
    let only_relabels = analysis.shares_memory(id);
    plan.is_valid
        && !only_relabels
        && (before.differs(after) || plan.always_resizes && before.count_from(1).get().is_none())
}

#[derive(Clone, Default)]
struct Memory {
    writes: usize,
    last_writer: NodeId,
    /// For each level of `Need`: the latest layer whose backward pass needs this memory, and whether the memory is that
    /// layer's output.
    needs: [Option<(Need, NodeId, bool)>; 3],
}

#[derive(Clone, Copy, Default)]
struct View {
    memory: usize,
    /// How many times the memory had been written when this top was produced. If the count is higher later, the top was
    /// overwritten.
    writes: usize,
    values: Values,
    /// Whether an earlier layer has weights that learn from this blob's gradient.
    is_trained: bool,
}

/// Returns each harmful in-place layer with its worst harm. Leaves out layers that change the shape or refuse to work
/// in place, because other rules report those.
pub fn harms(analysis: &Analysis) -> Vec<(NodeId, Harm)> {
    let mut trace = Trace::new(analysis);
    for id in analysis.graph.node_ids() {
        trace.visit(id);
    }
    let harmful = trace
        .worst
        .into_iter()
        .enumerate()
        .filter_map(|(id, harm)| Some((id, harm?)));
    harmful
        .filter(|&(id, _)| !analysis.plans[id].refuses_in_place && !changes_shape(analysis, id, 0))
        .collect()
}

/// Whether a layer's backward pass computes a gradient for its bottoms, and what it needs from its input.
#[derive(Clone, Copy)]
struct Backward {
    propagates: bool,
    of_input: Need,
}

/// The state of all blob memory at one point in a simulated forward pass.
struct Trace<'t, 'a> {
    analysis: &'t Analysis<'a>,
    is_forced: bool,
    memories: Vec<Memory>,
    /// One entry for each top that a layer produces. An in-place layer's top has its own entry, separate from its bottom's.
    views: Vec<View>,
    /// The worst harm that each node does, indexed by node.
    worst: Vec<Option<Harm>>,
}

impl<'t, 'a> Trace<'t, 'a> {
    fn new(analysis: &'t Analysis<'a>) -> Self {
        let versions = analysis.graph.versions.len();
        Self {
            analysis,
            is_forced: analysis.net.forces_backward(),
            memories: vec![Memory::default(); versions],
            views: analysis
                .memory_owners()
                .into_iter()
                .map(|memory| View {
                    memory,
                    ..View::default()
                })
                .collect(),
            worst: vec![None; analysis.plans.len()],
        }
    }

    fn visit(&mut self, id: NodeId) {
        let backward = self.backward(id);
        if self.analysis.plans[id].is_valid && !self.analysis.shares_memory(id) {
            self.check_reads(id);
            if self.analysis.graph.is_in_place(id, 0) {
                self.overwrite(id, backward);
            }
        }
        self.make_tops(id);
        self.record_needs(id, backward);
    }

    fn blame(&mut self, id: NodeId, harm: Harm) {
        if self.worst[id].is_none_or(|known| known.rank() < harm.rank()) {
            self.worst[id] = Some(harm);
        }
    }

    /// Returns the memory record of the layer's bottom number `slot`, or of its first bottom if there is no bottom with that
    /// number.
    fn input(&self, id: NodeId, slot: usize) -> View {
        let bottoms = &self.analysis.graph.node(id).bottoms;
        let bottom = bottoms.get(slot).or(bottoms.first());
        bottom.map(|&bottom| self.views[bottom]).unwrap_or_default()
    }

    /// Whether the layer leaves its input unchanged, as a ReLU does when the input is already non-negative.
    fn passes(&self, id: NodeId) -> bool {
        self.analysis.plans[id].flow.passes == Some(self.input(id, 0).values)
    }

    fn backward(&self, id: NodeId) -> Backward {
        let analysis = self.analysis;
        let plan = &analysis.plans[id];
        let runs = (analysis.is_training() || self.is_forced)
            && analysis.backward.runs[id]
            && plan.is_valid;
        let is_wanted = |&bottom: &VersionId| {
            analysis.backward.reaches[bottom] && (self.is_forced || self.views[bottom].is_trained)
        };
        let propagates = runs && analysis.graph.node(id).bottoms.iter().any(is_wanted);
        let of_input = if runs && plan.flow.weights_need_input && analysis.learns(id, 0) {
            Need::All
        } else if propagates {
            plan.flow.needs_input
        } else {
            Need::Nothing
        };
        Backward {
            propagates,
            of_input,
        }
    }

    fn check_reads(&mut self, id: NodeId) {
        let plans = &self.analysis.plans;
        let masks = |id: NodeId| plans[id].flow.change == ValueChange::Masks;
        for &bottom in self.analysis.read_bottoms(id) {
            let view = self.views[bottom];
            let memory = &self.memories[view.memory];
            let repeats_it = masks(id) && masks(memory.last_writer);
            if view.writes != memory.writes && !repeats_it {
                self.blame(memory.last_writer, Harm::OtherReader(id));
            }
        }
    }

    fn overwrite(&mut self, id: NodeId, backward: Backward) {
        let flow = self.analysis.plans[id].flow;
        let change = if self.passes(id) {
            ValueChange::Nothing
        } else {
            flow.change
        };
        if flow.overlap != Overlap::Safe {
            self.blame(id, Harm::OwnOutput(flow.overlap));
        }
        if backward.propagates && flow.clobbers_gradient
            || !flow.saves_input && change.harms(backward.of_input)
        {
            self.blame(id, Harm::OwnGradient);
        }
        let place = self.input(id, 0).memory;
        let memory = &mut self.memories[place];
        if change != ValueChange::Nothing {
            memory.writes += 1;
            memory.last_writer = id;
        }
        let spoiled = memory
            .needs
            .each_mut()
            .map(|need| need.take_if(|(need, ..)| change.harms(*need)));
        for (_, victim, is_output) in spoiled.into_iter().flatten() {
            self.blame(id, Harm::OtherGradient { victim, is_output });
        }
    }

    fn values_of_tops(&self, id: NodeId) -> Values {
        let plan = &self.analysis.plans[id];
        let is_non_negative =
            |&bottom: &VersionId| self.views[bottom].values == Values::NonNegative;
        if !plan.is_valid {
            Values::Any
        } else if self.passes(id) || self.analysis.shares_memory(id) {
            self.input(id, 0).values
        } else if plan.flow.keeps_range
            && self.analysis.read_bottoms(id).iter().all(is_non_negative)
        {
            Values::NonNegative
        } else {
            plan.flow.yields
        }
    }

    fn make_tops(&mut self, id: NodeId) {
        let analysis = self.analysis;
        let node = analysis.graph.node(id);
        let plan = &analysis.plans[id];
        let values = self.values_of_tops(id);
        let learns = (0..plan.weights.len()).any(|index| {
            analysis.learns(id, index) && plan.weights[index].kind != WeightKind::Statistic
        });
        let is_trained = learns
            || !plan.is_known
            || node
                .bottoms
                .iter()
                .any(|&bottom| self.views[bottom].is_trained);
        for (slot, &top) in node.tops.iter().enumerate() {
            let memory = self.views[top].memory;
            let writes = if analysis.shares_memory(id) {
                self.input(id, slot).writes
            } else {
                self.memories[memory].writes
            };
            self.views[top] = View {
                memory,
                writes,
                values,
                is_trained,
            };
        }
    }

    fn record_needs(&mut self, id: NodeId, backward: Backward) {
        let analysis = self.analysis;
        let tops = &analysis.graph.node(id).tops;
        let flow = analysis.plans[id].flow;
        let read = self.analysis.read_bottoms(id);
        let mut record = |version: VersionId, need: Need, is_output: bool| {
            if let Some(rank) = (need as usize).checked_sub(1) {
                self.memories[self.views[version].memory].needs[rank] = Some((need, id, is_output));
            }
        };
        if !analysis.graph.is_in_place(id, 0) {
            for &bottom in read {
                record(bottom, backward.of_input, false);
            }
        } else if !flow.saves_input && backward.of_input == Need::Sign {
            record(tops[0], backward.of_input, true);
        }
        if backward.propagates
            && let Some(&top) = tops.first()
        {
            record(top, flow.needs_output, true);
        }
    }
}
