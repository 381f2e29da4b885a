//! Finds where a certain failure starts on a line that has no glog prefix.

use super::has_any;

/// The quote starts at the marker.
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

/// How a shell, DIGITS or `mpirun` reports that a process died, which says less than any line before it.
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

/// Where line breaks are lost, a marker this far in belongs to a later line.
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
        // The source file before it helps to tell the cause.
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

/// Finds `F0312 10:04:11 net.cpp:84] …`, as people shorten it. `level` is its first letter.
pub fn is_shortened_glog_line(text: &str, level: u8) -> bool {
    matches!(
        text.trim_start().as_bytes(),
        [first, b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', b'0'..=b'9', ..] if *first == level
    ) && text.contains("] ")
}

/// Where `ValueError: …`, `cv2.error: …` or `mxnet.base.MXNetError: …` starts.
pub fn exception_start(text: &str) -> Option<usize> {
    let named = ["Error:", "Exception:", "cv2.error:"]
        .iter()
        .filter_map(|end| text.find(end))
        .min();
    let end = named.or_else(|| text.strip_suffix("Error").map(str::len))?;
    Some(text[..end].trim_end_matches(is_in_a_name).len())
}

/// Whether a line of a traceback is its last: a bare name, or a name and a message.
pub fn ends_a_traceback(text: &str) -> bool {
    let name = text.split_once(": ").map_or(text, |(name, _)| name);
    name.starts_with(|first: char| first.is_ascii_alphabetic())
        && name.chars().all(is_in_a_name)
        && (name != text || name.contains(char::is_uppercase))
}

fn is_in_a_name(character: char) -> bool {
    character.is_ascii_alphanumeric() || character == '.' || character == '_'
}

/// Where the report of a signal starts.
pub fn signal_start(text: &str) -> Option<usize> {
    if let Some(start) = text.find("*** SIG") {
        return Some(start);
    }
    let is_exit_report = text == "Killed" || text == "Aborted" || has_any(text, &EXIT_REPORTS);
    is_exit_report.then_some(0)
}
