//! Follows what each layer reads and writes through the memory that blobs share, to find what in-place layers spoil.

use crate::analysis::Analysis;
use crate::graph::{NodeId, VersionId};
use crate::layers::plan::{Change, Need, Overlap, Sharing, Values, WeightKind};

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
    let (node, plan) = (analysis.graph.node(id), &analysis.plans[id]);
    let (before, after) = (
        &analysis.shapes[node.bottoms[slot]],
        &analysis.shapes[node.tops[slot]],
    );
    plan.is_sound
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
    let graph = &analysis.graph;
    let mut worst: Vec<Option<Harm>> = vec![None; graph.dag.node_count()];
    let mut blame = |id: NodeId, harm: Harm| {
        worst[id] = worst[id]
            .filter(|known| known.rank() >= harm.rank())
            .or(Some(harm))
    };
    let mut memories = vec![Memory::default(); graph.versions.len()];
    let mut views: Vec<View> = (0..graph.versions.len())
        .map(|memory| View {
            memory,
            ..View::default()
        })
        .collect();
    let is_forced = analysis.net.forces_backward();
    for id in graph.node_ids() {
        let (node, plan) = (graph.node(id), &analysis.plans[id]);
        let (flow, shares) = (plan.flow, plan.traffic.sharing != Sharing::None);
        let read = &node.bottoms[..flow
            .shape_only_from
            .unwrap_or(usize::MAX)
            .min(node.bottoms.len())];
        for view in read
            .iter()
            .map(|&bottom| views[bottom])
            .filter(|_| plan.is_sound && !shares)
        {
            let memory = &memories[view.memory];
            let repeats_it = flow.change == Change::Masks
                && analysis.plans[memory.last_writer].flow.change == Change::Masks;
            if view.writes != memory.writes && !repeats_it {
                blame(memory.last_writer, Harm::OtherReader(id));
            }
        }

        let runs =
            (analysis.is_training() || is_forced) && analysis.backward.runs[id] && plan.is_sound;
        let is_wanted = |bottom: &VersionId| {
            analysis.backward.reaches[*bottom] && (is_forced || views[*bottom].is_trained)
        };
        let learns = (0..plan.weights.len()).any(|index| {
            analysis.learns(id, index) && plan.weights[index].kind != WeightKind::Statistic
        });
        let propagates = runs && node.bottoms.iter().any(is_wanted);
        let of_input = match () {
            () if runs && flow.weights_need_input && analysis.learns(id, 0) => Need::All,
            () if propagates => flow.needs_input,
            () => Need::Nothing,
        };
        let input = node
            .bottoms
            .first()
            .map(|&bottom| views[bottom])
            .unwrap_or_default();
        let passes = flow.passes.is_some_and(|kind| kind == input.values);
        let in_place = graph.is_in_place(id, 0);
        if in_place && plan.is_sound && !shares {
            let (memory, change) = (
                &mut memories[input.memory],
                if passes { Change::Nothing } else { flow.change },
            );
            if flow.overlap != Overlap::Safe {
                blame(id, Harm::OwnOutput(flow.overlap));
            }
            if propagates && flow.clobbers_gradient || !flow.saves_input && change.harms(of_input) {
                blame(id, Harm::OwnGradient);
            }
            for (_, victim, is_output) in memory
                .needs
                .iter_mut()
                .filter_map(|need| need.take_if(|(need, ..)| change.harms(*need)))
            {
                blame(id, Harm::OtherGradient { victim, is_output });
            }
            if change != Change::Nothing {
                (memory.writes, memory.last_writer) = (memory.writes + 1, id);
            }
        }

        let keeps_range = flow.keeps_range
            && read
                .iter()
                .all(|&bottom| views[bottom].values == Values::NonNegative);
        let values = match () {
            () if !plan.is_sound => Values::Any,
            () if passes || shares => input.values,
            () if keeps_range => Values::NonNegative,
            () => flow.yields,
        };
        let is_trained =
            learns || !plan.is_known || node.bottoms.iter().any(|&bottom| views[bottom].is_trained);
        for (slot, &top) in node.tops.iter().enumerate() {
            let source = node
                .bottoms
                .get(slot)
                .or(node.bottoms.first())
                .map(|&bottom| views[bottom])
                .unwrap_or_default();
            let (memory, writes) = match () {
                () if shares => (source.memory, source.writes),
                () if graph.is_in_place(id, slot) => {
                    (source.memory, memories[source.memory].writes)
                }
                () => (top, 0),
            };
            views[top] = View {
                memory,
                writes,
                values,
                is_trained,
            };
        }
        let mut record = |version: VersionId, need: Need, is_output: bool| {
            if let Some(rank) = (need as usize).checked_sub(1) {
                memories[views[version].memory].needs[rank] = Some((need, id, is_output));
            }
        };
        if !in_place {
            read.iter()
                .for_each(|&bottom| record(bottom, of_input, false));
        } else if !flow.saves_input && of_input == Need::Sign {
            record(node.tops[0], of_input, true);
        }
        if let Some(&top) = node.tops.first().filter(|_| propagates) {
            record(top, flow.needs_output, true);
        }
    }
    let harmful = worst
        .into_iter()
        .enumerate()
        .filter_map(|(id, harm)| Some((id, harm?)));
    harmful
        .filter(|&(id, _)| !analysis.plans[id].refuses_in_place && !changes_shape(analysis, id, 0))
        .collect()
}
