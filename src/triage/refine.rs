//! Tells apart causes that share their patterns, by the details of the failing line.

use super::evidence::Failure;
use super::has_any;
use super::{causes, names};

/// The name of the failure's cause.
pub fn cause_of(failure: &Failure) -> &'static str {
    let text = &failure.text;
    let around = failure.around();
    match causes::recognise(text, &failure.rest, &around) {
        names::PASTED_CHARACTER | names::SYNTAX if is_binary_as_text(&around) => {
            names::SWAPPED_FILES
        }
        names::UNREADABLE_WEIGHTS if refused_file(&around).ends_with(".prototxt") => {
            names::SWAPPED_FILES
        }
        // NVCaffe keeps the values in a field that other Caffes do not read.
        names::UNREADABLE_WEIGHTS
            if text.contains("proto.data_size()") && text.contains(" vs. 0)") =>
        {
            names::NVCAFFE_WEIGHTS
        }
        names::FORK_MISMATCH if lacks_stock_layers(text) => names::LAYERS_NOT_LINKED,
        names::FORK_MISMATCH if causes::converter_in(&around).is_some() => {
            let is_a_type = text.contains("Unknown layer type");
            if is_a_type {
                names::CONVERTER_LAYER_TYPE
            } else {
                names::CONVERTER_FIELD
            }
        }
        names::MISSING_FILE if is_a_wrongly_split_line(text) => names::IMAGE_LIST,
        names::LAYER_SETUP if failure.iteration.is_some_and(|iteration| iteration > 0) => {
            names::BATCH_SHAPE
        }
        // It had records to read until then.
        names::EMPTY_DATABASE if failure.iteration.is_some_and(|iteration| iteration > 0) => {
            names::HOST_OUT_OF_MEMORY
        }
        names::UNKNOWN if failure.stack.contains("LayerSetUp") => names::LAYER_SETUP,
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
