//! Collects the lines of a log that report a failure, each with the lines around it.

use std::collections::VecDeque;

use super::records::{LineEnd, Record};
use super::{causes, has_any, markers, suspects};
use crate::base::wording::clipped;

pub const LONGEST_QUOTE: usize = 600;
/// Lines that are further apart than this belong to different failures.
pub const SAME_REPORT_LINES: usize = 40;
const MOST_FAILURES: usize = 32;
const MOST_STACK: usize = 16 << 10;
const LINES_BEFORE: usize = 24;
const LINES_AFTER: usize = 8;

/// A line of the log, and the state of the run at that line.
#[derive(Clone, Default)]
pub struct Failure {
    pub line: usize,
    pub text: String,
    /// The lines just before it, such as a traceback's frames.
    pub before: String,
    /// The following lines, with their line numbers. They may continue the message.
    pub after: Vec<(usize, String)>,
    pub stack: String,
    pub thread: u64,
    /// The layer that was being set up.
    pub layer: Option<String>,
    pub iteration: Option<u64>,
    pub has_passed_test: bool,
    pub ends_in_return: bool,
}

impl Failure {
    /// `text` is the part of the record to quote.
    pub fn new(record: &Record, text: &str) -> Self {
        let stack_starts = ["*** Check failure", "Stack trace", "; stack trace"];
        let end = stack_starts.iter().filter_map(|end| text.find(end)).min();
        let (quote, stack) = text.split_at(end.filter(|end| *end > 0).unwrap_or(text.len()));
        Self {
            line: record.line,
            text: clipped(quote.trim(), LONGEST_QUOTE),
            stack: clipped(stack, MOST_STACK),
            thread: record.glog.map_or(0, |glog| glog.thread),
            ends_in_return: record.end == LineEnd::Return,
            ..Self::default()
        }
    }

    pub fn rest(&self) -> String {
        let lines: Vec<&str> = self.after.iter().map(|(_, text)| text.as_str()).collect();
        lines.join("\n")
    }

    pub fn around(&self) -> String {
        [&self.before, &self.text, &self.rest(), &self.stack]
            .map(String::as_str)
            .join("\n")
    }

    /// Returns the text without its glog prefix, which differs between threads.
    fn message(&self) -> &str {
        self.text
            .split_once("] ")
            .map_or(&self.text, |(_, rest)| rest)
    }
}

/// A function that builds a `Failure` from part of the current log line, and adds the current layer and iteration.
pub type Locate<'a> = &'a dyn Fn(&str) -> Failure;

#[derive(Default)]
pub struct Failures {
    /// The definite failures: fatal log lines, exceptions, OS signals and the error messages of known programs.
    pub certain: Vec<Failure>,
    /// The latest group of lines that look like errors but may be harmless. It is cleared when the
    /// run makes progress.
    pub suspected: Vec<Failure>,
    /// True if some definite failures were dropped because there were more than `MOST_FAILURES`.
    pub has_more: bool,
    /// The start of a Python traceback whose exception line has not been read yet.
    traceback: Option<Failure>,
    /// The last glog line and the plain lines after it, with their numbers.
    recent: VecDeque<(usize, String)>,
    /// How many of the next log lines should still be attached to the last definite failure.
    lines_to_follow: usize,
    /// The number of the last line that looked like an error, even if that line was not stored.
    last_suspect: usize,
}

impl Failures {
    pub fn is_empty(&self) -> bool {
        self.certain.is_empty() && self.suspected.is_empty()
    }

    pub fn all(&self) -> impl Iterator<Item = &Failure> {
        self.certain.iter().chain(&self.suspected)
    }

    /// Reads one log line. `is_known` is true if it is one of Caffe's normal messages.
    pub fn read(&mut self, record: &Record, is_known: bool, locate: Locate) {
        /// Markers of errors without a glog prefix. If a log has lost its line breaks, they appear
        /// inside the previous message.
        const APPENDED: [&str; 5] = ["***", "Traceback", "libprotobuf", "core dumped", "cblas_"];
        let text = record.whole;
        match record.glog {
            Some(glog) if glog.is_fatal => self.fail_or_follow(record.line, text, 0, locate),
            Some(glog) => {
                if glog.is_error && self.lines_to_follow > 0 {
                    self.follow(record.line, text);
                }
                self.lines_to_follow = 0;
                self.recent.clear();
                if has_any(glog.message, &APPENDED) {
                    self.read_plain(record.line, glog.message, false, locate);
                }
                if glog.is_error && !is_known && suspects::looks_like_an_error(glog.message, true) {
                    self.suspect(locate(text));
                }
            }
            None => {
                let is_free = self.read_plain(record.line, text, true, locate);
                self.follow_suspect(record.line, text);
                let is_tagged = markers::is_shortened_glog_line(text, b'E');
                let is_remark = [b'I', b'W']
                    .iter()
                    .any(|level| markers::is_shortened_glog_line(text, *level));
                if is_free
                    && !is_known
                    && !is_remark
                    && suspects::looks_like_an_error(text, is_tagged)
                {
                    self.suspect(locate(text));
                }
            }
        }
        if self.recent.len() == LINES_BEFORE {
            self.recent.pop_front();
        }
        self.recent
            .push_back((record.line, clipped(text, LONGEST_QUOTE)));
    }

    /// Records that the run continued, which means that the earlier suspected failures were
    /// harmless.
    pub fn note_progress(&mut self) {
        self.suspected.clear();
    }

    /// Records that the solver finished. Earlier exceptions were caught by a script, so they are
    /// dropped.
    pub fn note_success(&mut self) {
        self.note_progress();
        self.certain.retain(|failure| failure.thread != 0);
    }

    /// Completes the failures. Call this after the last line of a run.
    pub fn finish(&mut self) {
        if let Some(mut cut_off) = self.traceback.take() {
            cut_off.after = self
                .recent
                .drain(..)
                .filter(|(line, _)| *line > cut_off.line)
                .collect();
            self.certain.push(cut_off);
        }
        // Users sometimes paste only a known message, without the prefix that marks it as an error.
        if self.is_empty()
            && let Some((line, text)) = self
                .recent
                .iter()
                .rev()
                .take(3)
                .find(|(_, text)| causes::is_known_message(text))
        {
            self.suspected.push(Failure {
                line: *line,
                text: text.trim().to_owned(),
                before: self.recent_text(),
                ..Failure::default()
            });
        }
    }

    /// Reads text that has no glog prefix. Returns false if it is a definite failure, or part of a traceback or stack
    /// trace.
    fn read_plain(&mut self, line: usize, text: &str, is_own_line: bool, locate: Locate) -> bool {
        if let Some(start) = text.find("Traceback (most recent call last)") {
            self.traceback = Some(locate(&text[start..]));
        }
        let signal = markers::signal_start(text);
        if let Some(start) = self.failure_start(text, is_own_line) {
            self.traceback = None;
            self.fail_or_follow(line, text, start, locate);
        } else if let Some(start) = signal.filter(|_| self.certain.is_empty()) {
            self.fail(locate(&text[start..]));
        } else if text.contains("0x") && !self.certain.is_empty() {
            self.follow_stack(text);
        } else if signal.is_none() {
            if self.lines_to_follow > 0 {
                self.lines_to_follow -= 1;
                self.follow(line, text);
            }
            return self.traceback.is_none();
        }
        false
    }

    fn failure_start(&self, text: &str, is_own_line: bool) -> Option<usize> {
        let is_in_traceback = self.traceback.is_some();
        let is_quoted_code =
            is_in_traceback && (text.starts_with(' ') || text.trim_start().starts_with("raise "));
        if let Some(start) = markers::exception_start(text).filter(|_| is_in_traceback) {
            let is_whole_line = text.len() - start == text.trim_start().len();
            if !is_quoted_code || is_whole_line || text.contains("File \"") {
                return Some(start);
            }
        }
        if is_quoted_code {
            None
        } else if is_in_traceback && is_own_line && markers::ends_a_traceback(text) {
            Some(0)
        } else {
            markers::failure_start(text)
        }
    }

    /// Adds a failure, or appends the line to the previous failure if both report the same parse
    /// error. Protobuf and then its caller each log that error.
    fn fail_or_follow(&mut self, line: usize, text: &str, start: usize, locate: Locate) {
        const OF_A_PARSE: [&str; 4] = [
            "ReadProtoFromTextFile",
            "ReadProtoFromBinaryFile",
            "Error parsing text-format",
            "Could not parse deploy",
        ];
        let is_near = self
            .certain
            .last()
            .is_some_and(|last| line - last.line <= SAME_REPORT_LINES);
        let follows_protobuf = self.certain.last().is_some_and(|last| {
            has_any(&last.text, &OF_A_PARSE)
                || has_any(&last.text, &["libprotobuf", "Can't parse message"])
        });
        if is_near && follows_protobuf && has_any(text, &OF_A_PARSE) {
            self.follow(line, text);
        } else {
            self.fail(locate(&text[start..]));
        }
    }

    fn follow(&mut self, line: usize, text: &str) {
        if let Some(last) = self.certain.last_mut()
            && last.after.len() < SAME_REPORT_LINES
        {
            last.after.push((line, clipped(text, LONGEST_QUOTE)));
        }
    }

    fn follow_suspect(&mut self, line: usize, text: &str) {
        if let Some(last) = self.suspected.last_mut()
            && line - last.line <= LINES_AFTER
            && last.after.len() < LINES_AFTER
        {
            last.after.push((line, clipped(text, LONGEST_QUOTE)));
        }
    }

    /// Adds a stack frame to the last failure. An uncaught C++ exception is logged as two failures,
    /// its type and its `what()`, and both get the frame.
    fn follow_stack(&mut self, frame: &str) {
        let is_second_line = |last: &Failure| last.text.starts_with("what():");
        let owners = 1 + usize::from(self.certain.last().is_some_and(is_second_line));
        for failure in self.certain.iter_mut().rev().take(owners) {
            if failure.stack.len() < MOST_STACK {
                failure.stack += &clipped(frame, MOST_STACK);
            }
        }
    }

    fn recent_text(&self) -> String {
        let lines: Vec<&str> = self.recent.iter().map(|(_, text)| text.as_str()).collect();
        lines.join("\n")
    }

    fn fail(&mut self, mut failure: Failure) {
        self.lines_to_follow = LINES_AFTER;
        if self
            .certain
            .iter()
            .any(|known| known.message() == failure.message())
        {
            return;
        }
        if self.certain.len() == MOST_FAILURES {
            self.has_more = true;
        } else {
            failure.before = self.recent_text();
            self.certain.push(failure);
        }
    }

    fn suspect(&mut self, mut failure: Failure) {
        if failure.line - self.last_suspect > SAME_REPORT_LINES && self.certain.is_empty() {
            self.suspected.clear();
        }
        self.last_suspect = failure.line;
        if self.suspected.len() < MOST_FAILURES {
            failure.before = self.recent_text();
            self.suspected.push(failure);
        }
    }
}
