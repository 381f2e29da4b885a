//! Reads a log, and says whether the run failed and why.

mod advice;
pub mod causes;
mod curves;
mod diagnose;
mod evidence;
mod failures;
mod learning;
mod linted;
mod losses;
mod markers;
mod named_file;
mod names;
mod printed;
mod records;
mod refine;
mod run;
mod runs;
mod smi;
mod steps;
mod suspects;
mod symptoms;
mod unknown_name;
mod verdict;

pub use curves::{Curve, Curves, Output};
pub use diagnose::Diagnosis;
pub use evidence::Evidence;
pub use records::has_glog_line;
pub use steps::{Step, Tool};
pub use verdict::{Outcome, Verdict};

fn number_after(text: &str, marker: &str) -> Option<u64> {
    let rest = text.split_once(marker)?.1.trim_start();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    rest[..digits].parse().ok()
}

fn has_any(text: &str, markers: &[impl AsRef<str>]) -> bool {
    markers.iter().any(|marker| text.contains(marker.as_ref()))
}
