//! Chooses between causes of failure that give the same error message. It uses details of the error line, and the file
//! that the line names.

use super::failures::Failure;
use super::named_file::{self, NamedFiles};
use super::{causes, has_any, names, unknown_name};

/// A cause, and a sentence about this run that supports it.
pub struct Reading {
    pub cause: &'static str,
    pub detail: Option<String>,
}

impl Reading {
    pub fn of(cause: &'static str) -> Self {
        Self {
            cause,
            detail: None,
        }
    }

    pub fn with(cause: &'static str, detail: impl Into<String>) -> Self {
        Self {
            cause,
            detail: Some(detail.into()),
        }
    }
}

pub fn read(failure: &Failure, here: &NamedFiles) -> Reading {
    let text = &failure.text;
    let around = failure.around();
    let cause = causes::recognise(text, &failure.rest(), &around);
    let name = named_file::name_in(failure).unwrap_or_default();
    if causes::named(cause).is_parse_error
        && let Some(reading) = here.as_prototxt(&name)
    {
        return reading;
    }
    let has_run = failure.iteration.is_some_and(|iteration| iteration > 0);
    Reading::of(match cause {
        names::PASTED_CHARACTER
        | names::SYNTAX
        | names::UNPARSED_PROTOTXT
        | names::FORK_MISMATCH
            if is_binary_as_text(&name, &around) =>
        {
            names::SWAPPED_FILES
        }
        names::UNREADABLE_WEIGHTS => return unreadable_weights(text, &name, here),
        names::FORK_MISMATCH if lacks_stock_layers(text) => names::LAYERS_NOT_LINKED,
        names::FORK_MISMATCH => {
            let is_converter = causes::converter_in(&around).is_some();
            let line = format!("{text}\n{}", failure.rest());
            match unknown_name::read(&line, is_converter) {
                Some(reading) => return reading,
                None if is_converter => names::CONVERTER_FIELD,
                None => cause,
            }
        }
        names::MISSING_FILE if has_any(text, &["\\r'", "\\r\"", "^M"]) => names::CARRIAGE_RETURN,
        names::MISSING_FILE if is_a_wrongly_split_line(text) => names::IMAGE_LIST,
        names::MISSING_FILE if !name.is_empty() => {
            return Reading::with(cause, here.describe_unopened(&name));
        }
        // A script set a `*_param` field that the installed caffe_pb2 does not have.
        names::UNKNOWN | names::CONVERTER_FAILURE
            if text.starts_with("AttributeError") && text.ends_with("_param") =>
        {
            names::OTHER_PYCAFFE
        }
        names::LAYER_SETUP if has_run => names::BATCH_SHAPE,
        // The run has already read records, so the database is not empty.
        names::EMPTY_DATABASE if has_run => names::HOST_OUT_OF_MEMORY,
        names::UNKNOWN if failure.stack.contains("LayerSetUp") => names::LAYER_SETUP,
        cause => cause,
    })
}

fn unreadable_weights(text: &str, name: &str, here: &NamedFiles) -> Reading {
    // NVCaffe keeps the values in a field that other forks do not read.
    if text.contains("proto.data_size()") && text.contains(" vs. 0)") {
        return Reading::of(names::NVCAFFE_WEIGHTS);
    }
    here.as_weights(name)
        .unwrap_or(Reading::of(if name.ends_with(".prototxt") {
            names::SWAPPED_FILES
        } else if name.ends_with(".solverstate") {
            names::STATE_AS_WEIGHTS
        } else {
            names::UNREADABLE_WEIGHTS
        }))
}

fn is_binary_as_text(name: &str, around: &str) -> bool {
    // A caffemodel starts with a line feed and a length byte, so parsing it as text fails at line
    // 2, column 1.
    name.ends_with(".caffemodel") || around.contains(" 2:1: Invalid control characters")
}

/// Returns true if Caffe's list of known layer types lacks AbsVal. Every Caffe has that layer, and
/// it comes first in the sorted list.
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
