//! Why a run died, from its log.

mod advice;
pub mod causes;
mod diagnose;
mod evidence;
mod learning;
mod markers;
mod names;
mod printed;
mod records;
mod refine;
mod run;
mod smi;

pub use diagnose::{Diagnosis, diagnose};
pub use evidence::Evidence;

fn number_after(text: &str, marker: &str) -> Option<u64> {
    let rest = text.split_once(marker)?.1.trim_start();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    rest[..digits].parse().ok()
}

fn has_any(text: &str, markers: &[impl AsRef<str>]) -> bool {
    markers.iter().any(|marker| text.contains(marker.as_ref()))
}
