//! Recurrent layers. Caffe unrolls them over their first axis (time) into an internal net.

use super::formula::{CellKind, Formula};
use super::plan::{Buffer, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, shape};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};

/// The structure of one kind of unrolled net. Buffer sizes are multiples of the hidden state's size.
struct Cell {
    kind: CellKind,
    /// The size of the gate vector, as a multiple of the hidden state's size.
    gates: i64,
    /// The number of blobs that carry over from one time step to the next.
    states: usize,
    /// Whether the output is computed from the hidden state with an extra matrix and bias.
    has_output_layer: bool,
    /// The memory that the forward pass allocates per time step. `backward` is the same for the backward pass.
    forward: i64,
    backward: i64,
    /// The backward pass's memory that is saved because the first and last time steps need fewer buffers.
    saved_at_the_ends: i64,
}

const LSTM: Cell = {
    const GATES: i64 = 4;
    // Five gate-sized blobs: the transformed input, its slice, the transformed hidden state, their sum, and the
    // activated gates.
    const GATE_VECTORS: i64 = 5 * GATES;
    // Three state-sized blobs: the hidden state times the continuation flag, the cell state, and the new hidden state.
    const STATES: i64 = 3;
    // Two layers read each hidden state, and each gets its own diff.
    const SPLITS: i64 = 2;
    Cell {
        kind: CellKind::Lstm,
        gates: GATES,
        states: 2,
        has_output_layer: false,
        forward: GATE_VECTORS + STATES,
        backward: GATE_VECTORS + STATES + SPLITS,
        saved_at_the_ends: 2,
    }
};

const RNN: Cell = {
    // Six state-sized blobs: the transformed input, its slice, the hidden state times the continuation flag, its
    // transform, the sum, and the new hidden state.
    const HIDDEN: i64 = 6;
    // Two state-sized blobs: the output before and after its TanH.
    const OUTPUT: i64 = 2;
    const SPLITS: i64 = 2;
    Cell {
        kind: CellKind::Rnn,
        gates: 1,
        states: 1,
        has_output_layer: true,
        forward: HIDDEN + OUTPUT,
        backward: HIDDEN + OUTPUT + SPLITS,
        saved_at_the_ends: 3,
    }
};

pub const TYPES: &[LayerType] = &[
    LayerType::new("LSTM", Family::Dense, &["recurrent_param"], |s| {
        recurrent(s, &LSTM)
    })
    .bottoms(2, 5)
    .tops(1, 3)
    .varies(),
    LayerType::new("RNN", Family::Dense, &["recurrent_param"], |s| {
        recurrent(s, &RNN)
    })
    .bottoms(2, 4)
    .tops(1, 2)
    .varies(),
    LayerType::new("LSTMUnit", Family::Dense, &[], lstm_unit)
        .bottoms(3, 3)
        .tops(2, 2),
];

/// A recurrent layer whose bottoms have passed their checks.
struct Unrolled {
    cell: &'static Cell,
    steps: Dim,
    streams: Dim,
    hidden: i64,
    /// Whether a third bottom holds input that is the same in every step.
    has_static: bool,
    /// The number of state blobs that `expose_hidden` turns into extra bottoms and tops.
    exposed: usize,
}

fn recurrent(s: &mut Setup, cell: &'static Cell) -> Outcome {
    let net = Unrolled::read(s, cell)?;
    s.plan.formula = Formula::Recurrent {
        cell: cell.kind,
        has_static: net.has_static,
        exposes_state: net.exposed > 0,
    };
    net.size_weights(s);
    net.buffers(s);
    s.top(shape![net.steps, net.streams, net.hidden])?;
    (0..net.exposed).try_for_each(|_| s.top(shape![1, net.streams, net.hidden]))
}

impl Unrolled {
    fn read(s: &mut Setup, cell: &'static Cell) -> Outcome<Self> {
        let settings = s.settings("recurrent_param");
        let exposed = if settings.flag_or_default("expose_hidden") {
            cell.states
        } else {
            0
        };
        s.arity((2 + exposed, 3 + exposed), (1 + exposed, 1 + exposed))?;
        let has_static = s.inputs.len() > 2 + exposed;

        let matrix = |s: &mut Setup| {
            s.store(
                WeightKind::Matrix,
                Some((s.settings("recurrent_param"), "weight_filler")),
            )
        };
        let bias = |s: &mut Setup| {
            s.store(
                WeightKind::Other,
                Some((s.settings("recurrent_param"), "bias_filler")),
            )
        };
        matrix(s);
        bias(s);
        if has_static {
            matrix(s);
        }
        matrix(s);
        if cell.has_output_layer {
            matrix(s);
            bias(s);
        }
        s.plan.gradient.refuses = (1, 2);
        s.plan.gradient.label = Some(1);

        let hidden = s.at_least(settings, "num_output", 1);
        s.rank_within(0, 3, MANY)?;
        s.rank_within(1, 2, 2)?;
        s.checkpoint()?;
        let [steps, streams] = [0, 1].map(|axis| s.input().dim(axis).or(s.inputs[1].dim(axis)));
        let net = Self {
            cell,
            steps,
            streams,
            hidden,
            has_static,
            exposed,
        };
        net.check_bottoms(s)?;
        Ok(net)
    }

    fn check_bottoms(&self, s: &mut Setup) -> Outcome {
        if let Some(axis) = s.input().head(2).first_difference(s.inputs[1]) {
            return Err(s.bottoms_differ(0, 1, Some(axis), Agreement::StepsAndStreams));
        }
        if self.has_static {
            s.rank_within(2, 2, MANY)?;
            if s.inputs[2].dim(0).differs(self.streams) {
                return Err(s.bottoms_differ(0, 2, None, Agreement::StaticInput));
            }
        }
        let state = shape![1, self.streams, self.hidden];
        for slot in s.inputs.len() - self.exposed..s.inputs.len() {
            if s.inputs[slot].differs(&state) {
                let axis = state.first_difference(s.inputs[slot]);
                let mismatch = ShapeMismatch::FirstState { wanted: state };
                return Err(s.mismatch_in(&[(slot, axis)], mismatch));
            }
        }
        Ok(())
    }

    fn size_weights(&self, s: &mut Setup) {
        let hidden = Dim::from(self.hidden);
        let width = hidden * self.cell.gates;
        let features = s.input().count_from(2);
        let mut weights = vec![shape![width, features], shape![width]];
        let mut per_stream = self.steps * width * (features + hidden);
        if self.has_static {
            weights.push(shape![width, s.inputs[2].count_from(1)]);
            per_stream = per_stream + width * s.inputs[2].count_from(1);
        }
        weights.push(shape![width, hidden]);
        if self.cell.has_output_layer {
            weights.extend([shape![hidden, hidden], shape![hidden]]);
            per_stream = per_stream + self.steps * hidden * hidden;
        }
        s.size_weights(weights);
        s.plan.macs = Some(per_stream * self.streams);
        s.plan.flow.weights_need_input = true;
    }

    fn buffers(&self, s: &mut Setup) {
        let Self {
            cell,
            steps,
            streams,
            ..
        } = *self;
        let state = streams * self.hidden;
        // With a single time step, the Slice of the input and the Concat of the outputs share memory instead of
        // copying.
        let is_single = steps == 1.into();
        let shared = if is_single { cell.gates + 1 } else { 0 };
        let of_static = if self.has_static { cell.gates } else { 0 };
        // With `expose_hidden`, the hidden states are bottoms and tops, so they do not count as internal buffers.
        let own_states = if self.exposed > 0 {
            -(cell.states as i64)
        } else {
            cell.states as i64
        };
        // The small buffers: the sliced continuation flags, and a vector of ones for each bias.
        let vectors = i64::from(!is_single) + 1 + i64::from(cell.has_output_layer);
        let forward = steps * cell.forward + own_states + of_static - shared;
        s.keep(When::FORWARD, state * forward + steps * streams * vectors);

        let split_static = if is_single {
            0.into()
        } else {
            steps * of_static
        };
        let backward =
            steps * cell.backward + split_static + of_static - cell.saved_at_the_ends - shared;
        s.keep(When::BACKWARD, state * backward);
        s.plan.traffic.backward_on_host = true;
        s.touch(When::BACKWARD, Buffer::TopDiff(0));
        s.touch(When::BACKWARD, Buffer::BottomDiff(0));
        if self.has_static {
            s.touch(When::BACKWARD, Buffer::BottomDiff(2));
        }
    }
}

fn lstm_unit(s: &mut Setup) -> Outcome {
    s.plan.formula = Formula::LstmUnit;
    s.plan.gradient.refuses = (2, 3);
    s.plan.gradient.label = Some(2);
    let cell = s.input();
    let streams = cell.dim(1);
    let hidden = cell.dim(2);
    for (slot, wanted) in [
        shape![1, streams, hidden],
        shape![1, streams, hidden * 4],
        shape![1, streams],
    ]
    .iter()
    .enumerate()
    {
        if s.inputs[slot].differs(wanted) {
            let mismatch = ShapeMismatch::LstmUnit {
                wanted: wanted.clone(),
            };
            return Err(s.mismatch_in(&[(slot, wanted.first_difference(s.inputs[slot]))], mismatch));
        }
    }
    let either = When::INPUT | When::SECOND_INPUT;
    s.keep(When::FORWARD, s.inputs[1].count());
    s.keep(either, s.inputs[1].count());
    for slot in 0..2 {
        s.touch(either, Buffer::BottomDiff(slot));
    }
    (0..2).try_for_each(|_| s.same_shape())
}
