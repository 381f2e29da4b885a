//! All that one pass over a log keeps: its failures, and the context that decides their causes.

use std::collections::VecDeque;
use std::io::{self, Read};

use super::curves::{self, Curves};
use super::markers;
use super::printed::Printed;
use super::records::{self, Record};
use super::smi::Smi;
use super::{has_any, number_after};
use crate::base::wording::clipped;

const MOST_FAILURES: usize = 32;
const MOST_IGNORED_LAYERS: usize = 256;
const MOST_STACK: usize = 16 << 10;
const LONGEST_QUOTE: usize = 600;
const LINES_BEFORE: usize = 24;
const LINES_AFTER: usize = 8;

/// Where line breaks are lost, these are appended to the message before them.
const APPENDED: [&str; 4] = ["***", "Traceback", "libprotobuf", "core dumped"];
const WAITS: [&str; 2] = ["prefetch queue empty", "Waiting for data"];
/// SoftmaxWithLoss clamps at -ln(FLT_MIN), so its NaN shows as 87.3365.
const BAD_LOSSES: [&str; 4] = ["nan", "inf", "87.3365", "1.#"];

#[derive(Clone, Default)]
pub struct Failure {
    pub line: usize,
    pub text: String,
    /// The lines just before it, such as a traceback's frames.
    pub before: String,
    /// The lines just after it, which may go on with its message.
    pub rest: String,
    pub stack: String,
    pub thread: u64,
    /// The layer that was being set up.
    pub layer: Option<String>,
    pub iteration: Option<u64>,
    pub has_passed_test: bool,
}

impl Failure {
    pub fn around(&self) -> String {
        [&self.before, &self.text, &self.rest, &self.stack]
            .map(String::as_str)
            .join("\n")
    }
    /// Without the prefix, which differs from thread to thread.
    fn message(&self) -> &str {
        self.text
            .split_once("] ")
            .map_or(&self.text, |(_, rest)| rest)
    }
}

/// Where the weights came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Scratch,
    Loaded,
    /// A script can load weights without a word in the log.
    Unknown,
}

#[derive(Default)]
pub struct Evidence {
    pub failures: Vec<Failure>,
    /// There were more than are kept.
    pub has_more_failures: bool,
    pub bad_loss: Option<Failure>,
    pub no_detections: Option<Failure>,
    /// NumPy's warning that a box had no logarithm.
    pub bad_box: Option<Failure>,
    /// Of the last solver in the log.
    pub curves: Curves,
    /// The line of the last loss.
    pub last_loss: Option<Failure>,
    pub has_loaded_weights: bool,
    /// The run is `caffe train`, which says so when it loads weights.
    pub is_caffe_train: bool,
    /// The stored layers that a net had no use for.
    pub ignored_layers: Vec<(String, Failure)>,
    /// The line that created the last layer.
    pub last_set_up: Option<Failure>,
    /// How many batches `caffe test` ran.
    pub test_batches: Option<(i64, Failure)>,
    /// How many lines say that training waited for data, and the first.
    pub data_waits: Option<(u64, Failure)>,
    is_testing: bool,
    pub printed: Printed,
    pub smi: Smi,
    pub device: usize,
    /// What Caffe calls the run's card.
    pub device_name: Option<String>,
    /// From `caffe device_query`.
    pub device_size: Option<u64>,
    iteration: Option<u64>,
    has_passed_test: bool,
    /// The start of a traceback whose exception is still to come.
    traceback: Option<Failure>,
    /// The last glog line, and the plain ones since.
    recent: VecDeque<String>,
    /// How many more lines belong to the last failure.
    lines_to_follow: usize,
    /// The run has failed, so a signal or a failed parse that follows is the same failure.
    has_failed: bool,
}

impl Evidence {
    pub fn gather(stream: impl Read) -> io::Result<Self> {
        let mut evidence = Self::default();
        records::read(stream, |record| evidence.read(&record))?;
        if let Some(mut cut_off) = evidence.traceback.take() {
            cut_off.rest = Vec::from(std::mem::take(&mut evidence.recent)).join("\n");
            evidence.failures.push(cut_off);
        }
        Ok(evidence)
    }

    /// What limits have kept out of the diagnosis and the plot.
    pub fn left_out(&self, is_model_named: bool, is_plotted: bool) -> Vec<String> {
        let mut remarks = Vec::new();
        if self.has_more_failures {
            remarks.push(format!(
                "only the first {} different failures of the log were read",
                self.failures.len()
            ));
        }
        if self.failures.is_empty() && self.curves.all().all(|curve| curve.points.is_empty()) {
            remarks.push(
                "the log has no loss or test result, so learning was not judged; Caffe writes them to standard error, which 2>&1 saves".to_owned(),
            );
        }
        if self.printed.is_cut_short && !is_model_named {
            remarks.push(
                "the log prints more nets, or a longer one, than were checked; name the model with --model".to_owned(),
            );
        }
        if self.curves.has_more_outputs && is_plotted {
            remarks.push("the log has more outputs than are drawn".to_owned());
        }
        remarks
    }

    fn read(&mut self, record: &Record) {
        if self.printed.read(record) {
            return;
        }
        let text = record.whole;
        match record.glog {
            Some(glog) if glog.is_fatal && self.is_same_failure(text) => self.follow_failure(text),
            Some(glog) if glog.is_fatal => self.fail(record, text),
            Some(glog) => {
                self.lines_to_follow = 0;
                self.recent.clear();
                self.follow_progress(record, glog.message);
                if has_any(glog.message, &APPENDED) {
                    self.read_plain(record, glog.message, false);
                }
            }
            None => {
                // DIGITS drops the prefix, and people shorten it.
                let message = text
                    .split_once("] ")
                    .map_or(text, |(_, rest)| rest)
                    .trim_start();
                if curves::is_progress(message) {
                    self.follow_solver(record, message);
                }
                self.read_plain(record, text, true);
            }
        }
        if has_any(text, &["|", "NV", "GPU is lost"]) {
            self.smi.read(text);
        }
        if self.recent.len() == LINES_BEFORE {
            self.recent.pop_front();
        }
        self.recent.push_back(clipped(text, LONGEST_QUOTE));
    }

    /// A failed parse is reported by protobuf, once or more, and then by its caller.
    fn is_same_failure(&self, text: &str) -> bool {
        self.has_failed
            && has_any(
                text,
                &[
                    "ReadProtoFromTextFile",
                    "Error parsing text-format",
                    "Could not parse deploy",
                ],
            )
    }

    fn follow_failure(&mut self, text: &str) {
        if let Some(last) = self.failures.last_mut()
            && last.rest.len() < MOST_STACK
        {
            last.rest.extend([&clipped(text, LONGEST_QUOTE), "\n"]);
        }
    }

    /// An uncaught exception is reported in two lines, its type and its `what()`, which share the stack.
    fn follow_stack(&mut self, frame: &str) {
        let is_second_line = |last: &Failure| last.text.starts_with("what():");
        let owners = 1 + usize::from(self.failures.last().is_some_and(is_second_line));
        for failure in self.failures.iter_mut().rev().take(owners) {
            if failure.stack.len() < MOST_STACK {
                failure.stack += &clipped(frame, MOST_STACK);
            }
        }
    }

    fn follow_loss(&mut self, record: &Record, loss: &str) {
        if self.bad_loss.is_none()
            && BAD_LOSSES
                .iter()
                .any(|bad| loss.trim_start_matches('-').starts_with(bad))
        {
            self.bad_loss = Some(self.at(record, record.whole));
        } else {
            self.last_loss = Some(self.at(record, record.whole));
        }
    }

    fn follow_solver(&mut self, record: &Record, message: &str) {
        self.curves
            .read(message, record.glog.and_then(|glog| glog.time));
        self.has_passed_test |= message.starts_with("Test net output");
        if let Some(iteration) = curves::iteration_of(message) {
            self.iteration = Some(iteration);
            self.is_testing = message.contains("Testing net");
            if let Some((_, loss)) = message.split_once("loss = ") {
                self.follow_loss(record, loss);
            }
        }
    }

    fn follow_progress(&mut self, record: &Record, message: &str) {
        let here = || self.at(record, record.whole);
        if curves::is_progress(message) {
            self.follow_solver(record, message);
        } else if message.starts_with("Creating Layer ") || message.starts_with("Creating layer ") {
            self.last_set_up = Some(here());
        } else if message.starts_with("Starting Optimization") {
            self.is_caffe_train = true;
        } else if message.starts_with("Running for ") {
            let batches = number_after(message, "for").and_then(|count| count.try_into().ok());
            self.test_batches = batches.map(|batches| (batches, here()));
        } else if has_any(message, &WAITS) && !self.is_testing {
            let line = here();
            self.data_waits.get_or_insert((0, line)).0 += 1;
        } else if [
            "Finetuning from",
            "Resuming from",
            "Ignoring source layer",
            "Copying source layer",
        ]
        .iter()
        .any(|start| message.starts_with(start))
        {
            // A test net ignores the training net's layers too, but only once solving has begun.
            if let Some(name) = message.strip_prefix("Ignoring source layer ")
                && self.ignored_layers.len() < MOST_IGNORED_LAYERS
            {
                let ignored = (clipped(name, LONGEST_QUOTE), here());
                self.ignored_layers.push(ignored);
            }
            self.has_loaded_weights |= self.iteration.is_none();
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
            self.has_failed = false;
            self.has_loaded_weights = false;
            self.is_caffe_train = false;
            self.data_waits = None;
            self.curves = Curves::default();
        }
    }

    fn read_plain(&mut self, record: &Record, text: &str, is_own_line: bool) {
        if let Some(start) = text.find("Traceback (most recent call last)") {
            self.traceback = Some(self.at(record, &text[start..]));
        }
        if let Some(start) = self.failure_start(text, is_own_line) {
            self.traceback = None;
            if self.is_same_failure(text) {
                self.follow_failure(text);
            } else {
                self.fail(record, &text[start..]);
            }
        } else if !self.has_failed
            && let Some(start) = markers::signal_start(text)
        {
            self.fail(record, &text[start..]);
        } else if text.contains("0x") && !self.failures.is_empty() {
            self.follow_stack(text);
        } else if self.lines_to_follow > 0 && markers::signal_start(text).is_none() {
            self.lines_to_follow -= 1;
            self.follow_failure(text);
        }
        if self.bad_loss.is_none() && text.contains("Epoch[") && text.contains("=nan") {
            self.bad_loss = Some(self.at(record, text));
        }
        if self.bad_box.is_none()
            && text.contains("bbox_transform")
            && text.contains("encountered in log")
        {
            self.bad_box = Some(self.at(record, text));
        }
        self.has_loaded_weights |= text.starts_with("Loading pretrained model");
    }

    fn failure_start(&self, text: &str, is_own_line: bool) -> Option<usize> {
        let is_in_traceback = self.traceback.is_some();
        let is_quoted_code =
            is_in_traceback && (text.starts_with(' ') || text.trim_start().starts_with("raise "));
        if let Some(start) = markers::exception_start(text)
            && (is_in_traceback || start == 0 && is_own_line)
        {
            let is_whole_line = text.len() - start == text.trim_start().len();
            if !is_quoted_code || is_whole_line || text.contains("File \"") {
                return Some(start);
            }
        }
        if is_quoted_code {
            None
        } else if is_in_traceback && markers::ends_a_traceback(text) {
            Some(0)
        } else {
            markers::failure_start(text)
        }
    }

    fn at(&self, record: &Record, text: &str) -> Failure {
        let end = ["*** Check failure", "Stack trace", "; stack trace"]
            .iter()
            .filter_map(|end| text.find(end))
            .min();
        let thread = record.glog.map_or(0, |glog| glog.thread);
        let (quote, stack) = text.split_at(end.filter(|end| *end > 0).unwrap_or(text.len()));
        Failure {
            line: record.line,
            text: clipped(quote.trim(), LONGEST_QUOTE),
            before: String::new(),
            rest: String::new(),
            stack: clipped(stack, MOST_STACK),
            thread,
            layer: self.printed.layer_in_set_up(thread),
            iteration: self.iteration,
            has_passed_test: self.has_passed_test,
        }
    }

    fn fail(&mut self, record: &Record, text: &str) {
        self.has_failed = true;
        self.lines_to_follow = LINES_AFTER;
        let mut failure = self.at(record, text);
        failure.before = self.recent.make_contiguous().join("\n");
        let is_new = self
            .failures
            .iter()
            .all(|known| known.message() != failure.message());
        self.has_more_failures |= is_new && self.failures.len() == MOST_FAILURES;
        if is_new && self.failures.len() < MOST_FAILURES {
            self.failures.push(failure);
        }
    }
}
