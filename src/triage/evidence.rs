//! All that one pass over a log keeps: its failures, and the context that decides their causes.

use std::io::{self, Read};

use super::printed::Printed;
use super::records::{self, Record};
use super::smi::Smi;
use super::{has_any, number_after};
use crate::wording::clipped;

const MOST_FAILURES: usize = 32;
const MOST_STACK: usize = 16 << 10;
const LONGEST_QUOTE: usize = 600;
/// What marks a failure on a line that has no glog prefix.
const MARKS: [&str; 8] = [
    "Check failed",
    "Error parsing text-format",
    "cudaSuccess",
    "cudaMalloc failed",
    "error while loading shared libraries",
    "symbol lookup error",
    "what():",
    "Cannot use GPU",
];
/// How a shell or `mpirun` reports a death, which says less than any line before it.
const OBITUARIES: [&str; 7] = [
    "Segmentation fault",
    "Aborted (core",
    "Floating point exception",
    "Bus error",
    "Illegal instruction",
    "exited on signal",
    " Killed ",
];

/// Where line breaks are lost, these are glued to the message before them.
const GLUED: [&str; 4] = ["***", "Traceback", "libprotobuf", "core dumped"];
/// SoftmaxWithLoss clamps at -ln(FLT_MIN), so its NaN shows as 87.3365.
const BAD_LOSSES: [&str; 4] = ["nan", "inf", "87.3365", "1.#"];

#[derive(Clone, Default)]
pub struct Failure {
    pub line: usize,
    pub text: String,
    pub stack: String,
    pub thread: u64,
    /// The layer that was being set up.
    pub layer: Option<String>,
    pub iteration: Option<u64>,
    pub has_passed_test: bool,
}

impl Failure {
    /// Without the prefix, which differs from thread to thread.
    fn message(&self) -> &str {
        self.text
            .split_once("] ")
            .map_or(&self.text, |(_, rest)| rest)
    }
}

#[derive(Default)]
pub struct Evidence {
    pub failures: Vec<Failure>,
    pub bad_loss: Option<Failure>,
    pub no_detections: Option<Failure>,
    pub printed: Printed,
    pub smi: Smi,
    pub device: usize,
    /// What Caffe calls the run's card.
    pub device_name: Option<String>,
    /// From `caffe device_query`.
    pub device_size: Option<u64>,
    iteration: Option<u64>,
    has_passed_test: bool,
    is_in_traceback: bool,
    /// The run has failed, so a signal or a failed parse that follows is the same failure.
    is_dying: bool,
}

impl Evidence {
    pub fn gather(stream: impl Read) -> io::Result<Self> {
        let mut evidence = Self::default();
        records::read(stream, |record| evidence.read(&record))?;
        Ok(evidence)
    }

    fn read(&mut self, record: &Record) {
        if self.printed.read(record) {
            return;
        }
        let text = record.whole;
        match record.glog {
            Some(glog)
                if glog.is_fatal && self.is_dying && text.contains("ReadProtoFromTextFile") => {}
            Some(glog) if glog.is_fatal => self.fail(record, text),
            Some(glog) => {
                self.follow_progress(record, glog.message);
                if has_any(glog.message, &GLUED) {
                    self.read_plain(record, glog.message, false);
                }
            }
            None => self.read_plain(record, text, true),
        }
        if has_any(text, &["|", "NV", "GPU is lost"]) {
            self.smi.read(text);
        }
    }

    fn follow_progress(&mut self, record: &Record, message: &str) {
        if message.starts_with("Iteration ") {
            self.iteration = number_after(message, "Iteration ");
            let loss = message
                .split_once("loss = ")
                .map_or("", |(_, loss)| loss.trim_start_matches('-'));
            if self.bad_loss.is_none() && BAD_LOSSES.iter().any(|bad| loss.starts_with(bad)) {
                self.bad_loss = Some(self.at(record, record.whole));
            }
        } else if message.starts_with("Test net output") {
            self.has_passed_test = true;
        } else if message.starts_with("Couldn't find any detections")
            && self.no_detections.is_none()
        {
            self.no_detections = Some(self.at(record, record.whole));
        } else if message.starts_with("Using GPUs ") {
            self.device = number_after(message, "GPUs ").map_or(0, |device| device as usize);
        } else if let Some(name) = message.strip_prefix(&format!("GPU {}: ", self.device)) {
            let name = name.split('|').next().unwrap_or(name);
            self.device_name = Some(clipped(name.trim(), LONGEST_QUOTE));
        } else if message.starts_with("Total global memory") {
            self.device_size = number_after(message, ":");
        } else if message.starts_with("Initializing solver") {
            self.iteration = None;
            self.has_passed_test = false;
            self.is_dying = false;
        }
    }

    fn read_plain(&mut self, record: &Record, text: &str, is_own_line: bool) {
        self.is_in_traceback |= text.contains("Traceback (most recent call last)");
        if let Some(start) = self.failure_start(text, is_own_line) {
            self.is_in_traceback = false;
            if !(self.is_dying && text.contains("Error parsing text-format")) {
                self.fail(record, &text[start..]);
            }
        } else if !self.is_dying
            && let Some(start) = death_start(text)
        {
            self.fail(record, &text[start..]);
        } else if text.contains("0x")
            && let Some(last) = self.failures.last_mut()
            && last.stack.len() < MOST_STACK
        {
            last.stack += &clipped(text, MOST_STACK);
        }
        if self.bad_loss.is_none() && text.contains("Epoch[") && text.contains("=nan") {
            self.bad_loss = Some(self.at(record, text));
        }
    }

    fn failure_start(&self, text: &str, is_own_line: bool) -> Option<usize> {
        if let Some(start) = exception_start(text)
            && (self.is_in_traceback || start == 0 && is_own_line)
        {
            return Some(start);
        }
        let is_quoted_code = self.is_in_traceback && text.starts_with(' ');
        if is_quoted_code {
            return None;
        }
        MARKS.iter().filter_map(|mark| text.find(mark)).min()
    }

    fn at(&self, record: &Record, text: &str) -> Failure {
        let end = ["*** Check failure", "Stack trace", "; stack trace"]
            .iter()
            .filter_map(|end| text.find(end))
            .min();
        let (quote, stack) = text.split_at(end.unwrap_or(text.len()));
        Failure {
            line: record.line,
            text: clipped(quote.trim(), LONGEST_QUOTE),
            stack: clipped(stack, MOST_STACK),
            thread: record.glog.map_or(0, |glog| glog.thread),
            layer: self.printed.layer.clone(),
            iteration: self.iteration,
            has_passed_test: self.has_passed_test,
        }
    }

    fn fail(&mut self, record: &Record, text: &str) {
        self.is_dying = true;
        let failure = self.at(record, text);
        let is_new = self
            .failures
            .iter()
            .all(|known| known.message() != failure.message());
        if is_new && self.failures.len() < MOST_FAILURES {
            self.failures.push(failure);
        }
    }
}

/// Where `ValueError: …` or `mxnet.base.MXNetError: …` starts.
fn exception_start(text: &str) -> Option<usize> {
    let end = text
        .find("Error:")
        .or_else(|| text.find("Exception:"))
        .or_else(|| text.strip_suffix("Error").map(str::len))?;
    Some(
        text[..end]
            .trim_end_matches(|character: char| {
                character.is_ascii_alphanumeric() || character == '.'
            })
            .len(),
    )
}

/// Where the report of a signal starts.
fn death_start(text: &str) -> Option<usize> {
    if let Some(start) = text.find("*** SIG") {
        return Some(start);
    }
    let is_obituary = text == "Killed" || text == "Aborted" || has_any(text, &OBITUARIES);
    is_obituary.then_some(0)
}
