//! Layers from forks for text recognition and other sequences. Their first axis is time.

use crate::base::shape::Dim;
use crate::caffe::layers::input::opaque;
use crate::caffe::layers::plan::{Overlap, WeightKind, When};
use crate::caffe::layers::rearrange::{copies, plumbing};
use crate::caffe::layers::reshape::named_axes;
use crate::caffe::layers::setup::{Outcome, Setup};
use crate::caffe::layers::{Family, LayerType, MANY, shape};

const CTPN: &str = "tianzhi0549/CTPN";
const WARP_CTC: &str = "xmfbit/warpctc-caffe";
const OCR: &str = "senlinuc/caffe_ocr";

pub const TYPES: &[LayerType] = &[
    plumbing("Transpose", &["transpose_param"], transpose).from_fork(CTPN),
    plumbing("Reverse", &["reverse_param"], reverse).from_fork(CTPN),
    plumbing("Convert", &[], to_sequence)
        .tops(1, 2)
        .from_fork("Yuliang-Liu/Curve-Text-Detector"),
    LayerType::new("Lstm", Family::Dense, &["lstm_param"], lstm)
        .bottoms(1, 2)
        .from_fork(CTPN),
    plumbing(
        "ContinuationIndicator",
        &["continuation_indicator_param"],
        |s| {
            let settings = s.settings("continuation_indicator_param");
            let [steps, streams] =
                ["time_step", "batch_size"].map(|field| s.at_least(settings, field, 1));
            s.top(shape![steps, streams])
        },
    )
    .bottoms(0, 0)
    .from_fork(WARP_CTC),
    LayerType::new("CtcLoss", Family::Loss, &["ctc_loss_param"], ctc_loss)
        .bottoms(2, 2)
        .from_fork(WARP_CTC),
    LayerType::new("WarpCTCLoss", Family::Loss, &["ctc_loss_param"], ctc_loss)
        .bottoms(2, 4)
        .from_fork(OCR),
    LayerType::new(
        "LabelsequenceAccuracy",
        Family::Loss,
        &["labelsequence_accuracy_param"],
        |s| {
            s.on_host();
            s.top(shape![])
        },
    )
    .bottoms(2, 2)
    .from_fork(WARP_CTC),
    LayerType::new(
        "CTCGreedyDecoder",
        Family::Other,
        &["ctc_decoder_param"],
        decode,
    )
    .bottoms(1, 3)
    .tops(1, 3)
    .from_fork(OCR),
];

/// Sets up Convert, which turns the last axis into the time axis and outputs the sequence markers that an LSTM needs.
fn to_sequence(s: &mut Setup) -> Outcome {
    // Many forks have an unrelated layer named Convert. Only the sequence version has a second top.
    if s.layer.tops.len() == 1 {
        return opaque(s);
    }
    let [streams, values, _, steps] = s.nchw(0)?;
    s.top(shape![steps, streams, values])?;
    s.top(shape![steps, streams])
}

fn transpose(s: &mut Setup) -> Outcome {
    let input = s.input();
    s.plan.refuses_in_place = true;
    let order = named_axes(s, s.settings("transpose_param"), "dim")?;
    s.rank_within(0, order.len(), order.len())?;
    copies(s);
    // The layer keeps a buffer with each value's index on every axis.
    s.keep(When::FORWARD, input.count() * order.len() as i64);
    s.top(order.iter().map(|&axis| input.dim(axis)).collect())
}

fn reverse(s: &mut Setup) -> Outcome {
    let settings = s.settings("reverse_param");
    s.plan.refuses_in_place = true;
    s.at_least(settings, "axis", 0);
    s.axis(settings, "axis")?;
    copies(s);
    s.same_shape()
}

/// Sets up Lstm, a fork's layer that differs from Caffe's LSTM. Its first version takes an input of shape (T*N)×I, and
/// later versions take T×N×I.
fn lstm(s: &mut Setup) -> Outcome {
    const GATES: i64 = 4;
    let settings = s.settings("lstm_param");
    for _ in 0..2 {
        s.store(WeightKind::Matrix, Some((settings, "weight_filler")));
    }
    s.store(WeightKind::Other, Some((settings, "bias_filler")));
    let hidden = s.at_least(settings, "num_output", 1);
    let input = s.input();
    // A four-axis input is a sequence only if it is T×N×I×1. Otherwise it is N×C×1×1 rows or whole feature maps.
    let is_padded_sequence =
        input.rank() == Some(4) && input.dim(2).differs(1) && input.dim(3) == 1.into();
    let is_sequence = input.rank() == Some(3) || is_padded_sequence;
    let (top, features) = if input.rank() == Some(2) {
        (shape![input.dim(0), hidden], input.dim(1))
    } else if is_sequence && !settings.has("batch_size") {
        (shape![input.dim(0), input.dim(1), hidden], input.dim(2))
    } else {
        (shape![input.dim(0)].opened(), Dim::UNKNOWN)
    };
    let width = GATES * hidden;
    s.size_weights([
        shape![width, features],
        shape![width, hidden],
        shape![width],
    ]);
    s.plan.macs = Some(top.count() * GATES * (features + hidden));
    s.plan.flow.overlap = Overlap::Destroys;
    s.plan.flow.weights_need_input = true;
    // The layer keeps the gates before and after their activation, and the cell state.
    let states = top.count() * (2 * GATES + 1);
    s.keep(When::FORWARD, states);
    s.keep(When::BACKWARD, states);
    s.top(top)
}

fn ctc_loss(s: &mut Setup) -> Outcome {
    s.rank_within(0, 3, MANY)?;
    s.plan.always_resizes = true;
    s.plan.traffic.tops_on_host = true;
    s.plan.gradient.label = Some(1);
    s.top(shape![])
}

/// Sets up CTCGreedyDecoder. Given only scores, it outputs the sequences. Given labels too, it outputs two accuracies.
fn decode(s: &mut Setup) -> Outcome {
    s.rank_within(0, 3, MANY)?;
    s.on_host();
    let input = s.input();
    match (s.inputs.len(), s.layer.tops.len()) {
        (1, 1) => s.top(shape![input.dim(1), input.dim(0), 1, 1]),
        // Check that the second bottom looks like labels, because in other forks it holds sequence lengths.
        (2, 1) if s.inputs[1].dim(0) == input.dim(1) => s.top(shape![1, 2, 1, 1]),
        _ => Ok(()),
    }
}
