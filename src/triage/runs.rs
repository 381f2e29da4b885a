//! Splits a log that holds several runs, and keeps the last run that shows a failure or a loss value.

use std::io::{self, Read};
use std::mem::take;

use super::evidence::Evidence;
use super::records::{self, Record};
use crate::base::wording::grouped;

/// The first lines that `caffe train` or a solver in Python prints.
const TRAINING_STARTS: [&str; 3] = ["Log file created at", "Using GPUs ", "Initializing solver"];
/// Lines that other Caffe commands print first. They start a new run only after a failure, since a
/// test after successful training belongs to the same run.
const OTHER_STARTS: [&str; 2] = ["Use CPU.", "Use GPU with device"];
const MOST_THREADS: usize = 64;

/// The position of a run within its log.
#[derive(Clone, Copy, Default)]
pub struct Place {
    /// How many runs come before it.
    pub index: usize,
    pub first_line: usize,
    /// How many runs the log has.
    pub count: usize,
    /// The line number of the latest failure in an earlier run, if any.
    pub earlier_failure: Option<usize>,
}

impl Place {
    /// Returns a sentence that says which run was diagnosed, if the log has several.
    pub fn describe(&self) -> Option<String> {
        let earlier = self.earlier_failure.map_or(String::new(), |line| {
            format!(" An earlier run failed at line {}.", grouped(line))
        });
        (self.count > 1).then(|| {
            format!(
                "The log holds {} runs. This report is about run {}, the last run that shows a result, which starts at line {}.{earlier}",
                self.count,
                self.index + 1,
                grouped(self.first_line.max(1))
            )
        })
    }
}

#[derive(Default)]
struct Runs {
    current: Evidence,
    previous: Option<Evidence>,
    /// The thread ids seen in the current run. They are needed because each MPI rank prints its own
    /// start lines.
    threads: Vec<u64>,
}

impl Evidence {
    pub fn gather(stream: impl Read) -> io::Result<Self> {
        let mut runs = Runs::default();
        records::read(stream, |record| runs.read(&record))?;
        let mut last = runs.current;
        last.failures.finish();
        let count = last.place.index + 1;
        if let Some(previous) = runs.previous.filter(|_| !last.has_signs_of_a_run()) {
            last = Self {
                smi: last.smi,
                ..previous
            };
        }
        last.place.count = count;
        Ok(last)
    }
}

impl Runs {
    fn read(&mut self, record: &Record) {
        let thread = record.glog.map_or(0, |glog| glog.thread);
        if self.starts_a_run(record.message(), thread) {
            let mut ended = take(&mut self.current);
            ended.failures.finish();
            let failure = ended.failures.certain.first().or(ended.losses.bad());
            self.current.place = Place {
                index: ended.place.index + 1,
                first_line: record.line,
                count: 0,
                earlier_failure: failure
                    .map(|failure| failure.line)
                    .or(ended.place.earlier_failure),
            };
            self.current.smi = take(&mut ended.smi);
            self.previous = Some(ended);
            self.threads.clear();
        }
        if self.threads.len() < MOST_THREADS && !self.threads.contains(&thread) {
            self.threads.push(thread);
        }
        self.current.read(record);
    }

    fn starts_a_run(&self, message: &str, thread: u64) -> bool {
        let starts = |starts: &[&str]| starts.iter().any(|start| message.starts_with(start));
        let failures = &self.current.failures.certain;
        let is_a_start = starts(&TRAINING_STARTS) || starts(&OTHER_STARTS) && !failures.is_empty();
        if !is_a_start || !self.current.shows_a_result() {
            return false;
        }
        let is_another_rank = self.current.losses.last.is_none()
            && self.threads.contains(&thread)
            && failures
                .iter()
                .all(|failure| ![0, thread].contains(&failure.thread));
        !is_another_rank
    }
}
