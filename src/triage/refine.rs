//! Causes that the words alone do not tell apart, and that the failing line's own details do.

use super::causes::{self, Cause, Check, Converter, Linking, Process, Stored};
use super::evidence::Failure;
use super::has_any;

pub fn cause_of(failure: &Failure) -> Cause {
    let text = &failure.text;
    let around = failure.around();
    match causes::recognise(text, &failure.rest, &around) {
        Cause::Check(Check::PastedCharacter | Check::Syntax) if is_binary_as_text(&around) => {
            Cause::Stored(Stored::Swapped)
        }
        Cause::Check(Check::UnreadableWeights) if refused_file(&around).ends_with(".prototxt") => {
            Cause::Stored(Stored::Swapped)
        }
        // NVCaffe keeps the values in a field that other Caffes do not read.
        Cause::Check(Check::UnreadableWeights)
            if text.contains("proto.data_size()") && text.contains(" vs. 0)") =>
        {
            Cause::Linking(Linking::NvidiaWeights)
        }
        Cause::Check(Check::ForkMismatch) if lacks_stock_layers(text) => {
            Cause::Linking(Linking::EmptyRegistry)
        }
        Cause::Check(Check::ForkMismatch) if causes::converter_in(&around).is_some() => {
            let is_a_type = text.contains("Unknown layer type");
            Cause::Converter(if is_a_type {
                Converter::LayerType
            } else {
                Converter::Field
            })
        }
        Cause::Check(Check::MissingFile) if is_a_wrongly_split_line(text) => {
            Cause::Stored(Stored::ListLine)
        }
        Cause::Check(Check::LayerSetup)
            if failure.iteration.is_some_and(|iteration| iteration > 0) =>
        {
            Cause::Check(Check::LaterShape)
        }
        Cause::Process(Process::Unknown) if failure.stack.contains("LayerSetUp") => {
            Cause::Check(Check::LayerSetup)
        }
        cause => cause,
    }
}

fn refused_file(around: &str) -> &str {
    let after = around
        .split_once("Parameter file: ")
        .map_or("", |(_, after)| after);
    after.split([' ', '\n', '*']).next().unwrap_or(after)
}

fn is_binary_as_text(around: &str) -> bool {
    // A caffemodel starts with a line feed and then the length of the net's name.
    refused_file(around).ends_with(".caffemodel")
        || around.contains(" 2:1: Invalid control characters")
}

/// Every Caffe has AbsVal, and lists its types in order.
fn lacks_stock_layers(text: &str) -> bool {
    let Some((_, known)) = text.split_once("(known types: ") else {
        return false;
    };
    text.contains("layer type") && known.contains(')') && !has_any(known, &["AbsVal", "...", "…"])
}

fn is_a_wrongly_split_line(text: &str) -> bool {
    let Some((_, path)) = text.split_once("Could not load") else {
        return false;
    };
    let path = path.trim_start_matches(' ');
    let ends_in_a_label = path
        .rsplit_once(' ')
        .is_some_and(|(_, last)| last.parse::<i64>().is_ok());
    path.is_empty() || path.contains(['\t', '\u{FEFF}']) || ends_in_a_label
}
