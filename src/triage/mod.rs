//! Why a run died, from its log.

mod advice;
pub mod causes;
mod curves;
mod diagnose;
mod evidence;
mod learning;
mod linted;
mod markers;
mod names;
mod printed;
mod records;
mod refine;
mod run;
mod smi;
mod symptoms;

pub use curves::{Curve, Curves, Output};
pub use diagnose::{Diagnosis, diagnose};
pub use evidence::Evidence;
pub use linted::Linted;
pub use records::has_glog_line;

fn number_after(text: &str, marker: &str) -> Option<u64> {
    let rest = text.split_once(marker)?.1.trim_start();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    rest[..digits].parse().ok()
}

fn has_any(text: &str, markers: &[impl AsRef<str>]) -> bool {
    markers.iter().any(|marker| text.contains(marker.as_ref()))
}
