//! The failures that triage knows. Of those whose signs match, the first in the tables holds.

mod checks;
mod gpu;
mod process;

use serde::Serialize;

/// What has to change.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Party {
    Model,
    Data,
    Machine,
    Build,
    Unclear,
}

impl Party {
    pub fn name(self) -> &'static str {
        ["model", "data", "machine", "build", "unclear"][self as usize]
    }
}

pub struct Cause {
    pub name: &'static str,
    pub party: Party,
    /// Words of the failing line. A cause with none is only ever concluded from the context.
    signs: &'static [&'static str],
    /// If there are any, the line or its stack must hold one of these too.
    within: &'static [&'static str],
    /// Before and since CUDA 10.1, for a line that has lost its words.
    cuda_codes: &'static [u32],
    /// The rules and categories whose findings explain it.
    pub explained_by: &'static [&'static str],
    pub message: &'static str,
    pub steps: &'static [&'static str],
}

impl Cause {
    const BLANK: Self = Self {
        name: "",
        party: Party::Unclear,
        signs: &[],
        within: &[],
        cuda_codes: &[],
        explained_by: &[],
        message: "",
        steps: &[],
    };
}

fn all() -> impl Iterator<Item = &'static Cause> {
    [gpu::CAUSES, checks::CAUSES, process::CAUSES]
        .into_iter()
        .flatten()
}

/// The last of all is "unknown".
pub fn named(name: &str) -> &'static Cause {
    all()
        .find(|cause| cause.name == name)
        .unwrap_or(&process::CAUSES[process::CAUSES.len() - 1])
}

pub fn recognise(text: &str, stack: &str) -> &'static Cause {
    let is_placed = |cause: &Cause| {
        cause.within.is_empty()
            || cause
                .within
                .iter()
                .any(|at| stack.contains(at) || text.contains(at))
    };
    let code = super::number_after(text, "cudaSuccess (");
    all()
        .find(|cause| cause.signs.iter().any(|sign| text.contains(sign)) && is_placed(cause))
        .or_else(|| {
            all().find(|cause| {
                cause
                    .cuda_codes
                    .iter()
                    .any(|known| Some(u64::from(*known)) == code)
            })
        })
        .unwrap_or_else(|| named("unknown"))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_every_cause() {
        let manual =
            std::fs::read_to_string(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/triage.md"))
                .unwrap();
        for cause in all() {
            assert!(
                manual.contains(&format!("| `{}` | {} |", cause.name, cause.party.name())),
                "{}",
                cause.name
            );
        }
    }

    #[test]
    fn no_sign_is_hidden_by_an_earlier_cause() {
        for cause in all() {
            for sign in cause.signs {
                assert_eq!(
                    recognise(sign, cause.within.first().unwrap_or(&"")).name,
                    cause.name,
                    "{sign}"
                );
            }
        }
    }

    #[test]
    fn explanations_name_rules_or_categories() {
        for name in all().flat_map(|cause| cause.explained_by) {
            assert!(name.parse::<crate::rules::Selector>().is_ok(), "{name}");
        }
    }
}
