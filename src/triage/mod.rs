//! Why a run died, from its log.

mod causes;
mod diagnose;
mod evidence;
mod learning;
mod marks;
mod printed;
mod records;
mod refine;
mod smi;

pub use diagnose::{Diagnosis, diagnose};
pub use evidence::Evidence;

fn number_after(text: &str, mark: &str) -> Option<u64> {
    let rest = text.split_once(mark)?.1.trim_start();
    let digits = rest.bytes().take_while(u8::is_ascii_digit).count();
    rest[..digits].parse().ok()
}

fn has_any(text: &str, marks: &[&str]) -> bool {
    marks.iter().any(|mark| text.contains(mark))
}
