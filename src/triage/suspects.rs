//! Recognises lines that look like errors, from any program.
//!
//! Programs sometimes print such lines and continue, so the line counts as a failure only if no
//! progress follows it.

use super::has_any;

/// Words and phrases that say that something went wrong, in lower case.
const COMPLAINTS: &[&str] = &[
    "failed",
    "failure",
    "fatal",
    "panic",
    "panicked",
    "exception",
    "traceback",
    "assertion",
    "aborting",
    "abort trap",
    "crashed",
    "terminated",
    "killed",
    "cannot",
    "can not",
    "can't",
    "could not",
    "couldn't",
    "unable to",
    "not found",
    "no such file",
    "does not exist",
    "permission denied",
    "not supported",
    "does not support",
    "unsupported",
    "not implemented",
    "out of memory",
    "undefined",
    "invalid",
    "mismatch",
    "incompatible",
    "timed out",
    "core dumped",
    "stopped working",
    "is not recognized",
    "non-zero exit",
];
/// Words for "error" and "failed" in other languages, because compilers and shells translate their
/// messages.
const TRANSLATED: &[&str] = &[
    "错误",
    "失败",
    "錯誤",
    "エラー",
    "오류",
    "ошибка",
    "fehler",
    "erreur",
];
/// Phrases that mark a line as harmless, even if it has an error word or glog's level ERROR.
const HARMLESS: &[&str] = &[
    "libdc1394",
    "deprecated",
    "successfully",
    "note that future caffe releases",
    "extract",
    "processed ",
    "using gpu",
    "using cpu",
    "using device_id",
    "gconf",
    "failed to load module",
    "unable to init server",
    "performing test",
    "before initgooglelogging",
    "looking for ",
];
/// After one of these words, an error word does not report a failure, as in "no error" or "0
/// failed".
const QUALIFIERS: &[&str] = &["0", "no", "not", "without", "i", "we"];

/// Returns true if the line looks like an error message. `is_tagged` is true if the line has glog's
/// level ERROR.
pub fn looks_like_an_error(line: &str, is_tagged: bool) -> bool {
    let text = line.to_lowercase();
    if is_tagged || has_exception_name(line) || has_error_tag(line, &text) {
        return !has_any(&text, HARMLESS) || text.contains("error:") && !text.contains("libdc1394");
    }
    let is_complaint = |word: &&str| places_of(word, &text).any(|rest| !is_number(rest));
    (COMPLAINTS.iter().any(is_complaint) || has_any(&text, TRANSLATED))
        && !is_only_a_remark(line, &text)
        && !has_any(&text, HARMLESS)
}

/// Returns true if the line names an exception, as in `KeyError: …` or `org.opencv.core.CvException [ …`.
fn has_exception_name(line: &str) -> bool {
    ["Error", "Exception"].iter().any(|suffix| {
        line.match_indices(suffix).any(|(start, _)| {
            let rest = &line[start + suffix.len()..];
            let is_the_end =
                rest.is_empty() || rest.starts_with([':', '\'']) || rest.starts_with(" [");
            line[..start].ends_with(char::is_alphanumeric) && is_the_end && !is_number(rest)
        })
    })
}

/// Returns true if the line is tagged as an error, as in `ERROR`, `[Error]`, `error: …`, `Error using …` or RKNN's `E
/// …`. A measurement such as `top-1 error: 0.2` does not count.
fn has_error_tag(line: &str, text: &str) -> bool {
    let is_tag = |rest: &str| !is_number(rest) && !rest.starts_with(" rate");
    let is_marked = |rest: &str| {
        is_tag(rest) && rest.trim_start().starts_with([':', ']', '!', '(', '>']) || rest.is_empty()
    };
    let mut capitalised = places_of("ERROR", line).chain(places_of("Error", line));
    capitalised.any(is_tag)
        || places_of("error", text).any(is_marked)
        || text
            .trim_start()
            .strip_prefix("error ")
            .is_some_and(|_| is_tag(&text.trim_start()[5..]))
        || has_any(
            text,
            &[
                ": error ",
                "error code",
                "error occurred",
                "with error",
                "make: ***",
                "]: *** [",
            ],
        )
        || line.starts_with("E ")
        || line.starts_with("E/")
}

/// Whether the line is tagged as a warning or as information.
fn is_only_a_remark(line: &str, text: &str) -> bool {
    has_any(
        text,
        &[
            "warning", "warn:", "warn]", "[warn", "[ warn", "warn(", "note:",
        ],
    ) || has_any(line, &[": W ", ": I ", "[W]", "[I]", "[V]"])
        || ["W ", "-- "].iter().any(|tag| line.starts_with(tag))
}

/// Returns the text after each whole-word occurrence of `word`. Occurrences inside a name or a path
/// are skipped.
fn places_of<'a>(word: &'a str, text: &'a str) -> impl Iterator<Item = &'a str> {
    let is_in_a_name = |next: char| next.is_ascii_alphanumeric() || "_-/\\\"".contains(next);
    // `contains` is much faster than the search below, and it rules out most lines.
    let text = if text.contains(word) { text } else { "" };
    text.match_indices(word).filter_map(move |(start, _)| {
        let (before, rest) = (&text[..start], &text[start + word.len()..]);
        let is_file = rest
            .strip_prefix('.')
            .is_some_and(|suffix| suffix.starts_with(char::is_lowercase));
        let previous = before.split_whitespace().next_back().unwrap_or("");
        let is_whole =
            !before.ends_with(is_in_a_name) && !rest.starts_with(is_in_a_name) && !is_file;
        let is_qualified = QUALIFIERS
            .iter()
            .any(|one| one.eq_ignore_ascii_case(previous));
        (is_whole && !is_qualified).then_some(rest)
    })
}

/// Whether a word is followed by a measured value, as in `error = 0.25` or `failed: 0`.
fn is_number(rest: &str) -> bool {
    let value = rest.trim_start_matches([' ', ':', '=']);
    let word = value
        .split([' ', ',', '%', ')', '\t'])
        .next()
        .unwrap_or(value);
    word == "0" || word.contains('.') && word.parse::<f64>().is_ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn errors_of_any_program_are_recognised() {
        for line in [
            "[acme] ERROR: no slot",
            "[VAI_C][Error] Open prototxt",
            "Error using caffe_",
            "Exception in thread \"main\" org.acme.NetException: closed",
            "Unhandled exception. System.AccessViolationException: memory",
            "thread 'main' panicked at src/main.rs:4:5",
            "lua: stack traceback:",
            "a.cu(12): error: identifier \"b\" is undefined",
            "a.cpp(12): error C2065: 'b'",
            "make[2]: *** [all] 错误 1",
            "conversion failed, see above",
            "E Catch a problem in the model",
            "./run.sh: line 3: caffe: command not found",
            "Error:",
        ] {
            assert!(looks_like_an_error(line, false), "{line}");
        }
    }

    #[test]
    fn measures_names_and_warnings_are_not_errors() {
        for line in [
            "top-1 error: 0.21",
            "Test Error = 12.5%",
            "MeanError: 0.03",
            "Error rate 3%",
            "12 passed, 0 failed",
            "finished with no error",
            "g++ -Werror -c src/error.cpp",
            "  top: \"error\"",
            "writing out/failed/list.txt",
            "UserWarning: could not find the font",
            "libdc1394 error: Failed to initialize libdc1394",
            "-- Could NOT find Doxygen",
            "I cannot see any boxes",
        ] {
            assert!(!looks_like_an_error(line, false), "{line}");
        }
    }
}
