//! Recurrent layers, which Caffe unrolls over their first axis into a net of their own.

use super::plan::{Buffer, WeightKind, When};
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, shape};

pub const TYPES: &[LayerType] = &[
    LayerType::new("LSTM", Family::Dense, &["recurrent_param"], |s| {
        recurrent(s, true)
    })
    .bottoms(2, 5)
    .tops(1, 3)
    .varies(),
    LayerType::new("RNN", Family::Dense, &["recurrent_param"], |s| {
        recurrent(s, false)
    })
    .bottoms(2, 4)
    .tops(1, 2)
    .varies(),
    LayerType::new("LSTMUnit", Family::Dense, &[], lstm_unit)
        .bottoms(3, 3)
        .tops(2, 2),
];

fn recurrent(s: &mut Setup, is_lstm: bool) -> Outcome {
    let (settings, input) = (s.settings("recurrent_param"), s.input());
    let (states, gates) = if is_lstm { (2, 4) } else { (1, 1) };
    let exposed = if settings.flag_or("expose_hidden", false) {
        states
    } else {
        0
    };
    s.arity((2 + exposed, 3 + exposed), (1 + exposed, 1 + exposed))?;
    let has_static = s.inputs.len() > 2 + exposed;
    let stored = 3 + usize::from(has_static) + if is_lstm { 0 } else { 2 };
    for index in 0..stored {
        match index == 1 || !is_lstm && index == stored - 1 {
            true => s.store(WeightKind::Other, Some(settings.block("bias_filler"))),
            false => s.store(WeightKind::Matrix, Some(settings.block("weight_filler"))),
        }
    }
    (s.plan.gradient.refuses, s.plan.gradient.label) = ((1, 2), Some(1));
    let hidden = s.at_least(settings, "num_output", 0, 1);
    s.rank_within(0, 3, MANY)?;
    s.rank_within(1, 2, 2)?;
    s.checkpoint()?;
    if let Some(axis) = input.head(2).first_difference(s.inputs[1]) {
        return Err(s.mismatch(
            0,
            1,
            Some(axis),
            "Both start with the time steps and then the streams.",
        ));
    }
    let [steps, streams] = [0, 1].map(|axis| input.dim(axis).or(s.inputs[1].dim(axis)));
    if has_static {
        s.rank_within(2, 2, MANY)?;
        if s.inputs[2].dim(0).differs(streams) {
            return Err(s.mismatch(0, 2, None, "The static input has one row for each stream."));
        }
    }
    let state = shape![1, streams, hidden];
    if let Some(slot) =
        (s.inputs.len() - exposed..s.inputs.len()).find(|&slot| s.inputs[slot].differs(&state))
    {
        let predicate = format!(
            "takes a first state of shape {state}, not {}",
            s.bottom(slot)
        );
        return Err(s.misfit(
            &[(slot, state.first_difference(s.inputs[slot]))],
            predicate,
            "That is 1, the streams and num_output.",
        ));
    }

    let width = Dim::from(hidden) * gates;
    let of_static = has_static.then(|| shape![width, s.inputs[2].count_from(1)]);
    let weights = [shape![width, input.count_from(2)], shape![width]]
        .into_iter()
        .chain(of_static.clone());
    s.size_weights(weights.chain([
        shape![width, hidden],
        shape![hidden, hidden],
        shape![hidden],
    ]));
    let per_step = width * (input.count_from(2) + hidden * if is_lstm { 1 } else { 2 });
    s.plan.macs = Some(
        steps * streams * per_step + of_static.map_or(0.into(), |matrix| matrix.count() * streams),
    );
    s.plan.flow.weights_need_input = true;
    unrolled_buffers(
        s,
        is_lstm,
        has_static,
        exposed > 0,
        [steps, streams, hidden.into()],
    );
    s.top(shape![steps, streams, hidden])?;
    (0..exposed).try_for_each(|_| s.top(state.clone()))
}

/// Counted in hidden states, of which a gate vector of an LSTM holds four.
fn unrolled_buffers(
    s: &mut Setup,
    is_lstm: bool,
    has_static: bool,
    is_exposed: bool,
    [steps, streams, hidden]: [Dim; 3],
) {
    let (gates, states) = if is_lstm { (4, 2) } else { (1, 1) };
    // With one step, slicing the input and joining the outputs share memory instead of copying.
    let is_single = i64::from(steps == 1.into());
    let (forward, backward): (i64, i64) = if is_lstm { (23, 25) } else { (8, 10) };
    let first_states = if is_exposed { 0 } else { states };
    let last_states = if is_exposed { states } else { 0 };
    let of_static = i64::from(has_static) * gates;
    let shared = is_single * (gates + 1);
    let ones = steps * streams * (if is_lstm { 2 } else { 3 } - is_single);
    s.keep(
        When::FORWARD,
        streams * hidden * (steps * forward + first_states - last_states + of_static - shared)
            + ones,
    );
    let split_static = steps * of_static * (1 - is_single);
    s.keep(
        When::BACKWARD,
        streams
            * hidden
            * (steps * backward + split_static + of_static - if is_lstm { 2 } else { 3 } - shared),
    );
    s.plan.traffic.backward_on_host = true;
    s.touch(When::BACKWARD, Buffer::TopDiff(0));
    s.touch(When::BACKWARD, Buffer::BottomDiff(0));
    if has_static {
        s.touch(When::BACKWARD, Buffer::BottomDiff(2));
    }
}

fn lstm_unit(s: &mut Setup) -> Outcome {
    (s.plan.gradient.refuses, s.plan.gradient.label) = ((2, 3), Some(2));
    let cell = s.input();
    let (streams, hidden) = (cell.dim(1), cell.dim(2));
    for (slot, wanted) in [
        shape![1, streams, hidden],
        shape![1, streams, hidden * 4],
        shape![1, streams],
    ]
    .iter()
    .enumerate()
    {
        if s.inputs[slot].differs(wanted) {
            let predicate = format!(
                "takes a blob of shape {wanted} here, not {}",
                s.bottom(slot)
            );
            let advice = "Its bottoms are the cell (1×N×D), the gates (1×N×4D) and the continuation flags (1×N).";
            return Err(s.misfit(
                &[(slot, wanted.first_difference(s.inputs[slot]))],
                predicate,
                advice,
            ));
        }
    }
    let either = When::INPUT | When::SECOND_INPUT;
    s.keep(When::FORWARD, s.inputs[1].count());
    s.keep(either, s.inputs[1].count());
    (0..2).for_each(|slot| s.touch(either, Buffer::BottomDiff(slot)));
    (0..2).try_for_each(|_| s.same_shape())
}
