//! The failures that triage knows. Of those whose signs match, the first in the tables holds.

/// Declares a table's enum from its `Variant = Entry { .. }` rows, so that a cause is written once.
macro_rules! causes {
    ($table:ident, $($variant:ident = $entry:expr),+ $(,)?) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum $table {
            $($variant),+
        }

        impl $table {
            pub(super) const ALL: &[Cause] = &[$(Cause::$table(Self::$variant)),+];

            pub(super) fn entry(self) -> &'static Entry {
                match self {
                    $(Self::$variant => &$entry),+
                }
            }
        }
    };
}

mod checks;
mod converters;
mod detectors;
mod gpu;
mod linking;
mod process;
mod scripts;
mod stored;

use serde::Serialize;

pub use checks::Check;
pub use converters::{Converter, converter_in};
pub use detectors::Detector;
pub use gpu::Gpu;
pub use linking::Linking;
pub use process::Process;
pub use scripts::Script;
pub use stored::Stored;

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
        match self {
            Self::Model => "model",
            Self::Data => "data",
            Self::Machine => "machine",
            Self::Build => "build",
            Self::Unclear => "unclear",
        }
    }
}

/// Why a run failed: a row of one of the tables.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Cause {
    Converter(Converter),
    Linking(Linking),
    Detector(Detector),
    Stored(Stored),
    Gpu(Gpu),
    Check(Check),
    Script(Script),
    Process(Process),
}

impl Cause {
    pub fn name(self) -> &'static str {
        self.entry().name
    }

    pub fn party(self) -> Party {
        self.entry().party
    }

    pub(super) fn entry(self) -> &'static Entry {
        match self {
            Self::Converter(cause) => cause.entry(),
            Self::Linking(cause) => cause.entry(),
            Self::Detector(cause) => cause.entry(),
            Self::Stored(cause) => cause.entry(),
            Self::Script(cause) => cause.entry(),
            Self::Gpu(cause) => cause.entry(),
            Self::Check(cause) => cause.entry(),
            Self::Process(cause) => cause.entry(),
        }
    }
}

/// How a cause is recognised, and what is said about it.
pub(super) struct Entry {
    name: &'static str,
    party: Party,
    /// Words of the failing line. A cause with none is only ever concluded from the context.
    signs: &'static [&'static str],
    /// If there are any, the line or those around it must hold one of these too.
    within: &'static [&'static str],
    /// Source files and the like, which decide for a line that no cause has the words of.
    sources: &'static [&'static str],
    /// Before and since CUDA 10.1, for a line that has lost its words.
    cuda_codes: &'static [u32],
    /// The rules and categories whose findings explain it.
    pub explained_by: &'static [&'static str],
    pub message: &'static str,
    pub steps: &'static [&'static str],
}

impl Entry {
    const BLANK: Self = Self {
        name: "",
        party: Party::Unclear,
        signs: &[],
        within: &[],
        sources: &[],
        cuda_codes: &[],
        explained_by: &[],
        message: "",
        steps: &[],
    };

    fn matches_words(&self, text: &str, around: &str) -> bool {
        let is_at = |place: &&str| around.contains(place) || text.contains(place);
        let is_placed = self.within.is_empty() || self.within.iter().any(is_at);
        is_placed && self.signs.iter().any(|sign| text.contains(sign))
    }
}

fn all() -> impl Iterator<Item = Cause> {
    [
        Converter::ALL,
        Linking::ALL,
        Detector::ALL,
        Stored::ALL,
        Gpu::ALL,
        Check::ALL,
        Script::ALL,
        Process::ALL,
    ]
    .into_iter()
    .flatten()
    .copied()
}

/// `rest` is what follows the failing line, and `around` all the lines near it.
pub fn recognise(text: &str, rest: &str, around: &str) -> Cause {
    let by_words = |text: &str| all().find(|cause| cause.entry().matches_words(text, around));
    // OpenCV's source files are named like Caffe's.
    let is_opencvs = super::has_any(text, &["error: (-", "OpenCV Error"]);
    let by_source =
        |text: &str| all().find(|cause| !is_opencvs && super::has_any(text, cause.entry().sources));
    by_words(text)
        .or_else(|| by_cuda_code(text))
        .or_else(|| by_source(text))
        .or_else(|| by_words(rest))
        .or_else(|| converter_in(around).map(|_| Cause::Converter(Converter::Failed)))
        .unwrap_or(Cause::Process(Process::Unknown))
}

fn by_cuda_code(text: &str) -> Option<Cause> {
    let code = u32::try_from(super::number_after(text, "cudaSuccess (")?).ok()?;
    all().find(|cause| cause.entry().cuda_codes.contains(&code))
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
                manual.contains(&format!(
                    "| `{}` | {} |",
                    cause.name(),
                    cause.party().name()
                )),
                "{cause:?}"
            );
        }
    }

    #[test]
    fn no_sign_is_hidden_by_an_earlier_cause() {
        for cause in all() {
            let entry = cause.entry();
            for sign in entry.signs {
                assert_eq!(
                    recognise(sign, "", entry.within.first().unwrap_or(&"")),
                    cause,
                    "{sign}"
                );
            }
        }
    }

    #[test]
    fn explanations_name_rules_or_categories() {
        for name in all().flat_map(|cause| cause.entry().explained_by) {
            assert!(
                crate::project::settings::Selector::parse(name, crate::lint::rules::ids()).is_ok(),
                "{name}"
            );
        }
    }
}
