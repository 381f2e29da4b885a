//! The facts collected in one pass over a run's log: its failures, its progress, and the context
//! needed to find the causes.

use super::curves::{self, Curves};
use super::failures::{Failure, Failures, LONGEST_QUOTE};
use super::losses::{self, Losses};
use super::printed::Printed;
use super::records::{LineEnd, Record};
use super::runs::Place;
use super::smi::Smi;
use super::{has_any, number_after};
use crate::base::wording::clipped;

const MOST_IGNORED_LAYERS: usize = 256;
const WAITS: [&str; 2] = ["prefetch queue empty", "Waiting for data"];
const RESUMING: [&str; 2] = ["Resuming from", "Restoring previous solver status from"];
const LOADING: [&str; 4] = [
    "Finetuning from",
    "Ignoring source layer",
    "Copying source layer",
    "Loading pretrained model",
];

/// Where the weights came from.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Start {
    Scratch,
    Loaded,
    /// The log does not show it. A script can load weights without logging anything.
    Unknown,
}

#[derive(Default)]
pub struct Evidence {
    pub curves: Curves,
    pub(super) place: Place,
    pub(super) failures: Failures,
    pub(super) losses: Losses,
    pub(super) no_detections: Option<Failure>,
    /// NumPy's warning about an invalid logarithm in `bbox_transform`, which points to a bad box.
    pub(super) bad_box: Option<Failure>,
    /// The line that says which solver state the run resumed from.
    pub(super) resumed: Option<Failure>,
    /// The solver or the benchmark ran to its end.
    pub(super) is_done: bool,
    pub(super) has_loaded_weights: bool,
    /// True if the program is `caffe train`, which always logs when it loads weights.
    pub(super) is_caffe_train: bool,
    /// The layers in the weights file that Caffe ignored because the net has no layer of that name.
    pub(super) ignored_layers: Vec<(String, Failure)>,
    /// The log line in which Caffe created the most recent layer.
    pub(super) last_set_up: Option<Failure>,
    /// How many batches `caffe test` ran.
    pub(super) test_batches: Option<(i64, Failure)>,
    /// The number of lines that say training waited for data, and the first such line.
    pub(super) data_waits: Option<(u64, Failure)>,
    /// True if cuBLAS failed to start before any net had allocated memory.
    pub(super) lacked_cublas_at_start: bool,
    pub(super) printed: Printed,
    pub(super) smi: Smi,
    pub(super) device: usize,
    /// The GPU's name as Caffe logs it.
    pub(super) device_name: Option<String>,
    /// The GPU's memory size from `caffe device_query`.
    pub(super) device_size: Option<u64>,
    /// The number of lines that end in LF, minus the number that end in CR or CRLF.
    pub(super) surplus_of_feeds: i64,
    pub(super) iteration: Option<u64>,
    pub(super) is_testing: bool,
    pub(super) has_passed_test: bool,
}

impl Evidence {
    /// Whether the text has a loss, or anything that looks like an error.
    pub fn has_signs_of_a_run(&self) -> bool {
        self.shows_a_result() || !self.failures.is_empty()
    }

    /// Returns true if the log shows a definite failure or a loss value.
    pub(super) fn shows_a_result(&self) -> bool {
        !self.failures.certain.is_empty() || self.losses.last.is_some()
    }

    pub(super) fn read(&mut self, record: &Record) {
        self.surplus_of_feeds += match record.end {
            LineEnd::Feed => 1,
            LineEnd::Return => -1,
            LineEnd::None => 0,
        };
        if self.printed.read(record) {
            return;
        }
        let is_fatal = record.glog.is_some_and(|glog| glog.is_fatal);
        let is_known = !is_fatal && self.follow_message(record, record.message());
        let (printed, iteration, has_passed_test) =
            (&self.printed, self.iteration, self.has_passed_test);
        let locate = |text: &str| {
            located(
                Failure::new(record, text),
                printed,
                iteration,
                has_passed_test,
            )
        };
        self.failures.read(record, is_known, &locate);
        if has_any(record.whole, &["|", "NV", "GPU is lost"]) {
            self.smi.read(record.whole);
        }
    }

    fn at(&self, record: &Record) -> Failure {
        let line = Failure::new(record, record.whole);
        located(line, &self.printed, self.iteration, self.has_passed_test)
    }

    fn follow_loss(&mut self, record: &Record, loss: f64) {
        self.losses.add_total(loss, self.at(record));
        if losses::is_usable(loss) {
            self.failures.note_progress();
        }
    }

    fn follow_solver(&mut self, record: &Record, message: &str) {
        self.curves
            .read(message, record.glog.and_then(|glog| glog.time));
        self.has_passed_test |= message.starts_with("Test net output");
        if let Some(iteration) = curves::iteration_of(message) {
            self.iteration = Some(iteration);
            self.is_testing = message.contains("Testing net");
            if let Some(loss) = curves::value_after(message, "loss = ") {
                self.follow_loss(record, loss);
            }
        } else if let Some(part) = losses::part_in(message).filter(|part| !losses::is_usable(*part))
        {
            self.losses.add_part(part, self.at(record));
        }
    }

    /// Updates the evidence from one message. Returns true if it is a normal message that healthy
    /// runs also print.
    fn follow_message(&mut self, record: &Record, message: &str) -> bool {
        let starts = |starts: &[&str]| starts.iter().any(|start| message.starts_with(start));
        if curves::is_progress(message) {
            self.follow_solver(record, message);
        } else if starts(&["Creating Layer ", "Creating layer "]) {
            self.last_set_up = Some(self.at(record));
        } else if starts(&["Network initialization done"]) {
            self.failures.note_progress();
        } else if starts(&["Starting Optimization"]) {
            self.is_caffe_train = true;
        } else if starts(&["Optimization Done", "*** Benchmark ends"]) {
            self.is_done = true;
            self.failures.note_success();
        } else if starts(&["Running for "]) {
            let batches = number_after(message, "for").and_then(|count| count.try_into().ok());
            self.test_batches = batches.map(|batches| (batches, self.at(record)));
        } else if has_any(message, &WAITS) {
            if !self.is_testing {
                let line = self.at(record);
                self.data_waits.get_or_insert((0, line)).0 += 1;
            }
        } else if starts(&RESUMING) {
            self.resumed = Some(self.at(record));
            self.has_loaded_weights = true;
        } else if starts(&LOADING) {
            self.follow_loading(record, message);
        } else if starts(&["Couldn't find any detections"]) {
            if self.no_detections.is_none() {
                self.no_detections = Some(self.at(record));
            }
        } else {
            self.follow_device(message);
            self.follow_other_programs(record, message);
            return false;
        }
        true
    }

    fn follow_loading(&mut self, record: &Record, message: &str) {
        if let Some(name) = message.strip_prefix("Ignoring source layer ")
            && self.ignored_layers.len() < MOST_IGNORED_LAYERS
        {
            let ignored = (clipped(name, LONGEST_QUOTE), self.at(record));
            self.ignored_layers.push(ignored);
        }
        // Only count messages before the first iteration. Later, each test logs "Ignoring source
        // layer" for the layers that only the training net has.
        self.has_loaded_weights |= self.iteration.is_none();
    }

    fn follow_device(&mut self, message: &str) {
        if message.starts_with("Using GPUs ") {
            self.device = number_after(message, "GPUs ").map_or(0, |device| device as usize);
        } else if message.starts_with("GPU ")
            && let Some(name) = message.strip_prefix(&format!("GPU {}: ", self.device))
        {
            let name = name.split('|').next().unwrap_or(name);
            self.device_name = Some(clipped(name.trim(), LONGEST_QUOTE));
        } else if message.starts_with("Total global memory") {
            self.device_size = number_after(message, ":");
        } else {
            self.lacked_cublas_at_start |=
                message.starts_with("Cannot create Cublas handle") && !self.has_begun();
        }
    }

    /// Whether the log shows that a net was loaded.
    pub(super) fn has_begun(&self) -> bool {
        self.printed.has_net() || self.last_set_up.is_some() || self.iteration.is_some()
    }

    /// Reads the output of `caffe test`, `caffe time` and training scripts.
    fn follow_other_programs(&mut self, record: &Record, message: &str) {
        let loss = match record.glog {
            Some(_) if message.starts_with("Loss: ") => curves::value_after(message, "Loss: "),
            Some(_) if message.starts_with("Initial loss: ") => {
                curves::value_after(message, "loss: ")
            }
            Some(_) => None,
            None => losses::in_script_line(record.whole),
        };
        if let Some(loss) = loss {
            self.follow_loss(record, loss);
        }
        if self.bad_box.is_none()
            && message.contains("encountered in log")
            && record.whole.contains("bbox_transform")
        {
            self.bad_box = Some(self.at(record));
        }
    }
}

/// Adds the current layer, iteration and test status to a failure.
fn located(
    line: Failure,
    printed: &Printed,
    iteration: Option<u64>,
    has_passed_test: bool,
) -> Failure {
    Failure {
        layer: printed.layer_in_set_up(line.thread),
        iteration,
        has_passed_test,
        ..line
    }
}
