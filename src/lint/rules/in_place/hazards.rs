//! Follows what each layer reads and writes through the memory that blobs share, to find what in-place layers spoil.

use crate::analysis::shapes::Analysis;
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::{Need, Overlap, ValueChange, Values, WeightKind};

#[derive(Clone, Copy)]
pub enum Harm {
    /// It overwrites input that it has yet to read.
    OwnOutput(Overlap),
    /// This later layer reads the same memory under another name, and expects the old values.
    OtherReader(NodeId),
    OwnGradient,
    /// This earlier layer needs the old values, its output or else its input, for its backward pass.
    OtherGradient {
        victim: NodeId,
        is_output: bool,
    },
}

impl Harm {
    /// A wrong output is worse than a wrong gradient, unless only one build has it.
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

/// Whether an in-place top certainly has another shape than its bottom.
pub fn changes_shape(analysis: &Analysis, id: NodeId, slot: usize) -> bool {
    let node = analysis.graph.node(id);
    let plan = &analysis.plans[id];
    let before = &analysis.shapes[node.bottoms[slot]];
    let after = &analysis.shapes[node.tops[slot]];
    // Where a fork lets Reshape work in place, that only gives the same values other axes.
    let only_relabels = analysis.shares_memory(id);
    plan.is_sound
        && !only_relabels
        && (before.differs(after) || plan.always_resizes && before.count_from(1).get().is_none())
}

#[derive(Clone, Default)]
struct Memory {
    writes: usize,
    last_writer: NodeId,
    /// One layer for each rank of need, and whether it is for its output.
    needs: [Option<(Need, NodeId, bool)>; 3],
}

#[derive(Clone, Copy, Default)]
struct View {
    memory: usize,
    /// How often the memory had been written when these values were put there.
    writes: usize,
    values: Values,
    /// Whether anything upstream learns from its gradient.
    is_trained: bool,
}

/// For each in-place layer that does harm, the worst of it. A change of shape or a refusal is reported elsewhere.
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

/// What a layer's backward pass does.
#[derive(Clone, Copy)]
struct Backward {
    propagates: bool,
    of_input: Need,
}

/// The state of the memory, part of the way through a forward pass.
struct Trace<'t, 'a> {
    analysis: &'t Analysis<'a>,
    is_forced: bool,
    memories: Vec<Memory>,
    /// By version.
    views: Vec<View>,
    /// By node.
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
        if self.analysis.plans[id].is_sound && !self.analysis.shares_memory(id) {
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

    /// A slot without a bottom of its own has the first.
    fn input(&self, id: NodeId, slot: usize) -> View {
        let bottoms = &self.analysis.graph.node(id).bottoms;
        let bottom = bottoms.get(slot).or(bottoms.first());
        bottom.map(|&bottom| self.views[bottom]).unwrap_or_default()
    }

    /// Whether the layer leaves values like those of its input as they are.
    fn passes(&self, id: NodeId) -> bool {
        self.analysis.plans[id].flow.passes == Some(self.input(id, 0).values)
    }

    fn backward(&self, id: NodeId) -> Backward {
        let analysis = self.analysis;
        let plan = &analysis.plans[id];
        let runs = (analysis.is_training() || self.is_forced)
            && analysis.backward.runs[id]
            && plan.is_sound;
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
        if !plan.is_sound {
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
