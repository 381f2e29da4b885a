//! Finds where a failure message starts in a line that has no glog prefix.

use super::has_any;

/// Phrases with which a failure message starts. The report quotes the log line from the phrase onwards.
const MARKERS: [&str; 9] = [
    "Check failed",
    "CHECK failed",
    "Error parsing text-format",
    "cudaSuccess",
    "cudaMalloc failed",
    "error while loading shared libraries",
    "symbol lookup error",
    "what():",
    "Cannot use GPU",
];

/// The errors of converters, compilers and the C++ runtime, whose lines are quoted whole.
const LINE_MARKERS: &[&str] = &[
    "error: (-",
    "OpenCV Error:",
    "find_blob_index_by_name",
    "not exists or registered",
    "load_model failed",
    "layer load_model",
    "load_param failed",
    "param is too old",
    "read_proto_from_text failed",
    "read_proto_from_binary failed",
    "too many blobs at layer",
    "could not parse layer type",
    "error parsing layer type",
    "CaffeParser: ",
    "Caffe Parser: ",
    "[TRT] [E]",
    "[E] [TRT]",
    "[TensorRT] ERROR",
    "Plugin layer output count",
    "Weights for layer",
    "in-place operations on input tensors",
    "[ ERROR ]",
    "These Op Not Support",
    "[ERROR] Convert error",
    "Toolkit Error",
    "Not supported caffenet",
    "Catch exception when",
    "[libprotobuf FATAL",
    "[libprotobuf ERROR",
    "terminate called",
    "to routine cblas_",
    "unknown command line flag",
    "double free or corruption",
    "free(): invalid",
    "undefined reference to",
    ": fatal error:",
    "nvcc fatal",
    "error LNK",
    "ld: cannot find",
];

/// Messages from a shell, DIGITS or `mpirun` that say a process died. Any earlier error is more
/// informative.
const EXIT_REPORTS: [&str; 9] = [
    "task failed with error code -",
    "Segmentation fault",
    "Aborted (core",
    "Floating point exception",
    "Bus error",
    "Illegal instruction",
    "exited on signal",
    " Killed ",
    "*** Check failure stack trace",
];

/// If an error phrase starts more than this many bytes into a line, the log has probably lost its line breaks, and the
/// phrase belongs to a later line.
const LONGEST_LEAD: usize = 300;

pub fn failure_start(text: &str) -> Option<usize> {
    if is_shortened_glog_line(text, b'F') {
        return Some(0);
    }
    if let Some(start) = MARKERS.iter().filter_map(|marker| text.find(marker)).min() {
        let source = text[..start]
            .trim_end()
            .strip_suffix(']')
            .filter(|before| before.ends_with(|last: char| last.is_ascii_digit()));
        // Include the `file:line]` before the marker, because the source file helps to identify the
        // cause.
        return Some(source.map_or(start, |before| {
            before
                .trim_end_matches(|character: char| !character.is_whitespace())
                .len()
        }));
    }
    let start = LINE_MARKERS
        .iter()
        .filter_map(|marker| text.find(marker))
        .min()?;
    Some(if start < LONGEST_LEAD { 0 } else { start })
}

/// Returns true for a glog line that a user has shortened, such as `F0312 10:04:11 net.cpp:84] …`.
/// `level` is the expected first letter.
pub fn is_shortened_glog_line(text: &str, level: u8) -> bool {
    matches!(
        text.trim_start().as_bytes(),
        [first, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] if *first == level
    ) && text.contains("] ")
}

/// Returns the offset of a Python exception, such as `ValueError: …`, `cv2.error: …` or
/// `mxnet.base.MXNetError: …`.
pub fn exception_start(text: &str) -> Option<usize> {
    let named = ["Error:", "Exception:", "cv2.error:"]
        .iter()
        .filter_map(|end| text.find(end))
        .min();
    let end = named.or_else(|| text.strip_suffix("Error").map(str::len))?;
    Some(text[..end].trim_end_matches(is_in_a_name).len())
}

/// Returns true if the line looks like the last line of a traceback: an exception name, with or
/// without a message.
pub fn ends_a_traceback(text: &str) -> bool {
    let name = text.split_once(": ").map_or(text, |(name, _)| name);
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_in_a_name)
        && (name != text || name.contains(char::is_uppercase))
}

fn is_in_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '.' || character == '_'
}

/// Returns the offset of a message that says the process was killed by a signal.
pub fn signal_start(text: &str) -> Option<usize> {
    if let Some(start) = text.find("*** SIG") {
        return Some(start);
    }
    let is_exit_report = text == "Killed" || text == "Aborted" || has_any(text, &EXIT_REPORTS);
    is_exit_report.then_some(0)
}
