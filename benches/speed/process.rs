//! Times whole processes.

use std::fs::File;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::rc::Rc;
use std::time::{Duration, Instant};

const LEAST_ROUNDS: usize = 11;
const LEAST_TIME: Duration = Duration::from_secs(3);

#[derive(Clone)]
pub struct Process {
    words: Vec<String>,
    input: Option<PathBuf>,
    status: i32,
    folder: PathBuf,
    /// Runs before each start, and is not timed.
    prepare: Rc<dyn Fn()>,
}

impl Process {
    pub fn new(words: &[&str]) -> Self {
        Self {
            words: words.iter().map(|word| word.to_string()).collect(),
            input: None,
            status: 0,
            folder: ".".into(),
            prepare: Rc::new(|| {}),
        }
    }

    pub fn reading(self, input: &Path) -> Self {
        Self {
            input: Some(input.to_owned()),
            ..self
        }
    }

    pub fn ending_with(self, status: i32) -> Self {
        Self { status, ..self }
    }

    pub fn within(self, folder: &Path) -> Self {
        Self {
            folder: folder.to_owned(),
            ..self
        }
    }

    pub fn after(self, prepare: impl Fn() + 'static) -> Self {
        Self {
            prepare: Rc::new(prepare),
            ..self
        }
    }

    /// Started by another program, such as `taskset`.
    pub fn under(&self, words: &[&str]) -> Self {
        Self {
            words: [Self::new(words).words, self.words.clone()].concat(),
            ..self.clone()
        }
    }

    fn run(&self) -> Duration {
        (self.prepare)();
        let mut command = Command::new(&self.words[0]);
        command
            .current_dir(&self.folder)
            .args(&self.words[1..])
            .stdout(Stdio::null())
            .stderr(Stdio::null());
        command.stdin(
            self.input
                .as_ref()
                .map_or(Stdio::null(), |path| File::open(path).unwrap().into()),
        );
        let start = Instant::now();
        let status = command
            .status()
            .unwrap_or_else(|error| panic!("cannot start {}: {error}", self.words[0]));
        let time = start.elapsed();
        assert_eq!(status.code(), Some(self.status), "{}", self.words.join(" "));
        time
    }

    pub fn megabytes(&self) -> f64 {
        self.usage().megabytes
    }

    pub fn usage(&self) -> Usage {
        let reading = tempfile::NamedTempFile::new().unwrap();
        self.under(&[
            "time",
            "--quiet",
            "--format=%M %e %U %S",
            &format!("--output={}", reading.path().display()),
        ])
        .run();
        let text = std::fs::read_to_string(reading.path()).unwrap();
        let figures: Vec<f64> = text
            .split_whitespace()
            .map(|figure| figure.parse().unwrap())
            .collect();
        Usage {
            megabytes: figures[0] * 1024.0 / 1e6,
            seconds: figures[1],
            cpu_seconds: figures[2] + figures[3],
        }
    }
}

/// What GNU time reads of one run.
#[derive(Clone)]
pub struct Usage {
    /// The peak of resident memory.
    pub megabytes: f64,
    pub seconds: f64,
    pub cpu_seconds: f64,
}

/// Median milliseconds of each. They take turns, so that a busy spell of the machine slows all alike.
pub fn side_by_side<const N: usize>(processes: [&Process; N]) -> [f64; N] {
    let mut times = processes.map(|_| Vec::new());
    let start = Instant::now();
    while times[0].len() < LEAST_ROUNDS || start.elapsed() < LEAST_TIME {
        for (process, times) in processes.iter().zip(&mut times) {
            times.push(process.run());
        }
    }
    times.map(|times| percentile(times, 50))
}

/// In milliseconds.
pub fn percentile(mut times: Vec<Duration>, percent: usize) -> f64 {
    times.sort();
    times[times.len() * percent / 100].as_secs_f64() * 1e3
}
