//! Why a run died, from its log.

mod causes;
mod diagnose;
mod evidence;
mod printed;
mod records;
mod smi;

pub use diagnose::{Diagnosis, diagnose};
pub use evidence::Evidence;

fn number_after(text: &str, mark: &str) -> Option<u64> {
    let rest = text.split_once(mark)?.1.trim_start();
    rest[..rest
        .find(|character: char| !character.is_ascii_digit())
        .unwrap_or(rest.len())]
        .parse()
        .ok()
}
