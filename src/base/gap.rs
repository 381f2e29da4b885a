//! What could not be checked, why, and what the user can do about it.

use serde::Serialize;

use crate::base::source::Span;
use crate::base::wording::{bytes, quoted};

/// A check that was skipped, and the reason. Unlike a finding, a skipped check does not change the exit status.
#[derive(Clone, Debug, PartialEq)]
pub struct Gap {
    pub cause: Cause,
    /// The part of the file that was not checked, or `None` for the whole file.
    pub span: Option<Span>,
}

/// Why something was not checked. The causes that skip the most checks are listed first. Each `layer` field is a phrase
/// such as `the Python layer "data"`.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Cause {
    /// The file looks like a solver, but its suffix is not one that caffelint checks when it is given a folder.
    OtherSuffix,
    AbsentNet {
        path: String,
    },
    /// The file is a training net, but the converter or runtime named by `--target` loads only deploy nets.
    TrainingNetForTarget,
    /// Part of the file has an error or a template placeholder, so the checks that depend on that part cannot run.
    Faulty,
    UnknownSize {
        layer: String,
        wanted: WantedShape,
    },
    UnknownMemory {
        at_least: u64,
        wanted: Option<WantedShape>,
    },
    UnknownLayer {
        layer: String,
        why: Opacity,
    },
    NoCard,
    AbsentData {
        path: String,
    },
    AbsentWeights {
        path: String,
    },
    Unreadable {
        path: String,
        reason: String,
    },
    /// The deploy net was not compared with a training net, because the two nets differ too much.
    Unpaired {
        training_net: String,
    },
    /// caffelint does not know how this layer changes the magnitude of the values.
    UnknownSignal {
        layer: String,
    },
    UnknownSolverField,
    /// One of caffelint's limits was reached. `rest` names the unchecked part, such as "the test nets after the first
    /// 16".
    Limit {
        rest: String,
        remedy: Remedy,
    },
    Ignored,
    NoWeights,
    Excluded,
    /// The file is an unchanged example that came with Caffe.
    StockExample,
}

/// Why caffelint does not know what a layer computes.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Opacity {
    Type,
    Python,
    Settings,
}

/// A blob with an unknown shape, which the user can supply.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
pub struct WantedShape {
    pub blob: String,
    /// The shape as text, with a letter for each unknown size, such as `Nx3xHxW`.
    pub sizes: String,
}

/// What the user can do so that a skipped check can run. The command line suggests a flag for it, and caffelint's web page shows
/// a control.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize)]
#[serde(tag = "kind", rename_all = "kebab-case")]
pub enum Remedy {
    GiveShape(WantedShape),
    NameCard,
    /// Say in which folder Caffe is started.
    GiveRoot,
    /// Give the weights, or say that the net is trained from scratch.
    GiveWeights,
    /// Give the `caffe.proto` of the user's fork.
    GiveSchema,
    /// Say whether Caffe is built with cuDNN.
    NameEngine,
    ChooseState,
    NameTrainingNet,
    CheckDeployNet,
    FixFindings,
    /// Name the file explicitly, instead of only its folder.
    IncludeFile,
    DropIgnoreRules,
    DropExclusion,
    /// Check it manually, because caffelint cannot.
    CheckByHand,
}

impl Cause {
    pub fn at(self, span: Span) -> Gap {
        Gap {
            cause: self,
            span: Some(span),
        }
    }

    /// Creates the reason for a check that was skipped at one of caffelint's fixed limits. `rest` names what was not checked.
    pub fn limit(rest: String) -> Self {
        Self::Limit {
            rest,
            remedy: Remedy::CheckByHand,
        }
    }

    pub fn remedy(&self) -> Remedy {
        match self {
            Self::OtherSuffix | Self::StockExample => Remedy::IncludeFile,
            Self::AbsentNet { .. } | Self::AbsentData { .. } => Remedy::GiveRoot,
            Self::TrainingNetForTarget => Remedy::CheckDeployNet,
            Self::Faulty => Remedy::FixFindings,
            Self::UnknownSize { wanted, .. }
            | Self::UnknownMemory {
                wanted: Some(wanted),
                ..
            } => Remedy::GiveShape(wanted.clone()),
            Self::NoCard => Remedy::NameCard,
            Self::AbsentWeights { .. } | Self::NoWeights => Remedy::GiveWeights,
            Self::Unpaired { .. } => Remedy::NameTrainingNet,
            Self::Limit { remedy, .. } => remedy.clone(),
            Self::Ignored => Remedy::DropIgnoreRules,
            Self::Excluded => Remedy::DropExclusion,
            Self::UnknownMemory { wanted: None, .. }
            | Self::UnknownLayer { .. }
            | Self::Unreadable { .. }
            | Self::UnknownSignal { .. }
            | Self::UnknownSolverField => Remedy::CheckByHand,
        }
    }

    /// Describes what was not checked, without naming any layer or file. The text is printed after "Not checked: ".
    pub fn topic(&self) -> &'static str {
        match self {
            Self::OtherSuffix => "solvers with an unusual suffix",
            Self::AbsentNet { .. } => "the contents of missing nets",
            Self::TrainingNetForTarget => "the target's rules",
            Self::Faulty => "the parts that depend on an error or a placeholder",
            Self::UnknownSize { .. } => "shapes that depend on an unknown size",
            Self::UnknownMemory { .. } => "GPU memory that depends on an unknown size",
            Self::UnknownLayer { .. } => "what unknown layers compute",
            Self::NoCard => "GPU memory",
            Self::AbsentData { .. } => "the contents of missing data files",
            Self::Unreadable { .. } => "data or weights files that caffelint cannot read",
            Self::Unpaired { .. } => "differences from the training net",
            Self::UnknownSignal { .. } => {
                "whether the activations vanish or explode after some layers"
            }
            Self::UnknownSolverField => "the effect of unknown solver fields",
            Self::Limit { .. } => "the parts that exceed caffelint's limits",
            Self::Ignored => "files that ignore rules hide",
            Self::AbsentWeights { .. } | Self::NoWeights => "trained weights",
            Self::StockExample => "unchanged examples that came with Caffe",
            Self::Excluded => "files that caffelint.toml excludes",
        }
    }

    /// Like `topic`, but includes the names of the user's layers and files.
    pub fn subject(&self) -> String {
        match self {
            Self::AbsentNet { path } => format!("the missing net {}", quoted(path)),
            Self::UnknownSize { layer, .. } => format!("shapes after {layer}"),
            Self::UnknownMemory { at_least, .. } => {
                format!("GPU memory beyond the {} that is known", bytes(*at_least))
            }
            Self::UnknownLayer { layer, .. } => format!("what {layer} computes"),
            Self::AbsentData { path } => format!("the missing data {}", quoted(path)),
            Self::AbsentWeights { path } => format!("the missing weights {}", quoted(path)),
            Self::Unreadable { path, .. } => format!("the contents of {}", quoted(path)),
            Self::Unpaired { training_net } => format!("differences from {training_net}"),
            Self::UnknownSignal { layer } => {
                format!("whether the activations vanish or explode after {layer}")
            }
            Self::Limit { rest, .. } => rest.clone(),
            _ => self.topic().to_owned(),
        }
    }

    /// Returns a sentence that explains why the check was skipped.
    pub fn reason(&self) -> String {
        match self {
            Self::OtherSuffix => {
                "The file looks like a solver, but its name does not end in .prototxt or \
                     .pt, and it is not listed under include in caffelint.toml."
                    .to_owned()
            }
            Self::AbsentNet { path } => format!("The net {} was not found.", quoted(path)),
            Self::TrainingNetForTarget => {
                "This is a training net, and a target loads only the deploy net.".to_owned()
            }
            Self::Faulty => "A part of the file has an error or is incomplete.".to_owned(),
            Self::UnknownSize { layer, wanted } => format!(
                "The size of {}, which {layer} outputs, is unknown.",
                quoted(&wanted.blob)
            ),
            Self::UnknownMemory { at_least, .. } => format!(
                "The run needs at least {}, and the size of some buffers is unknown.",
                bytes(*at_least)
            ),
            Self::UnknownLayer { layer, why } => match why {
                Opacity::Type => format!("caffelint does not know the type of {layer}."),
                Opacity::Python => format!("caffelint does not run the code of {layer}."),
                Opacity::Settings => {
                    format!("caffelint does not know all of the settings of {layer}.")
                }
            },
            Self::NoCard => "No GPU was named.".to_owned(),
            Self::AbsentData { path } => format!("The data {} was not found.", quoted(path)),
            Self::AbsentWeights { path } => {
                format!("The weights {} were not found.", quoted(path))
            }
            Self::Unreadable { path, reason } => {
                format!("caffelint cannot read {}: {reason}.", quoted(path))
            }
            Self::Unpaired { training_net } => format!(
                "This net differs so much from {training_net} that it may belong to another model."
            ),
            Self::UnknownSignal { layer } => {
                format!("caffelint does not know how {layer} changes the magnitude of the values.")
            }
            Self::UnknownSolverField => {
                "The solver has a field that caffelint does not know.".to_owned()
            }
            Self::Limit { rest, .. } => format!("caffelint stopped before {rest}."),
            Self::Ignored => "An ignore rule hides the file.".to_owned(),
            Self::NoWeights => "No trained weights were given.".to_owned(),
            Self::StockExample => {
                "The file is an unchanged example that came with Caffe.".to_owned()
            }
            Self::Excluded => "caffelint.toml excludes the file.".to_owned(),
        }
    }
}

impl From<Cause> for Gap {
    fn from(cause: Cause) -> Self {
        Self { cause, span: None }
    }
}
