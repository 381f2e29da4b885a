//! The steps that `triage` suggests for each cause of failure, and the conditions under which each step is shown.

use serde::{Deserialize, Serialize};

use crate::analysis::targets::Target;
use crate::base::finding::Finding;
use crate::base::keyword::Keyword;

/// Something to try, or one possible cause and a way to test it.
#[derive(Clone)]
pub struct Step {
    pub text: String,
    /// For a step that comes from a finding: the text without any mention of command-line flags.
    pub plain_text: Option<String>,
    /// The caffelint feature that helps with this step.
    pub tool: Option<Tool>,
    /// The runtime that [`Tool::Target`] checks for.
    pub target: Option<Target>,
}

impl Step {
    pub fn new(text: impl Into<String>) -> Self {
        Self {
            text: text.into(),
            plain_text: None,
            tool: None,
            target: None,
        }
    }

    /// Creates a step from a finding's help text.
    pub fn curing(finding: &Finding) -> Self {
        Self {
            plain_text: Some(finding.help.without_flags().paragraph()),
            ..Self::new(finding.help.paragraph())
        }
    }

    pub fn with(self, tool: Tool) -> Self {
        Self {
            tool: Some(tool),
            ..self
        }
    }

    /// The text, followed by its command.
    pub fn for_command_line(&self) -> String {
        match self.command() {
            Some(command) => format!("{} Run `{command}`.", self.text),
            None => self.text.clone(),
        }
    }

    /// Returns the command line that runs the step's tool, or `None` if the step has no tool.
    pub fn command(&self) -> Option<String> {
        let arguments = match self.tool? {
            Tool::Check => "check FILE",
            Tool::Fix => "check FILE --fix",
            Tool::InPlace => "check NET --select in-place",
            Tool::Weights => "check NET --weights FILE",
            Tool::Target => &format!(
                "check NET --target {}",
                self.target.map_or("TARGET", Target::word)
            ),
            Tool::Summary => "summary NET",
            Tool::MakeDeploy => "make-deploy NET",
            Tool::SetClasses => "set-classes",
            Tool::Export => "export deploy.prototxt --weights m.caffemodel -o m.onnx",
            Tool::Model => "triage LOG --model FILE",
            Tool::Card => "triage LOG --gpu NAME",
        };
        Some(format!("caffelint {arguments}"))
    }
}

/// A caffelint feature that helps with a step. The command line shows it as a command, and the web
/// page as a link or control.
#[derive(Clone, Copy, PartialEq, Eq, Deserialize, Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Tool {
    Check,
    Fix,
    InPlace,
    Weights,
    Target,
    Summary,
    MakeDeploy,
    SetClasses,
    Export,
    /// Run triage again with `--model`.
    Model,
    /// Run triage again with `--gpu`.
    Card,
}

/// A step as it is written in the table of causes.
#[derive(Deserialize)]
#[serde(from = "WrittenStep")]
pub struct TableStep {
    pub kind: StepKind,
    /// If set, the step is shown only for the converter with this title.
    pub runtime: Option<String>,
    pub step: Step,
}

#[derive(Clone, Copy, Default, PartialEq, Eq, Deserialize)]
#[serde(rename_all = "kebab-case")]
pub enum StepKind {
    #[default]
    Advice,
    /// Advises the user to lint the model. Left out if `triage` has already done so and found nothing.
    RunCheck,
    /// Advises a smaller batch, and gives the size that fits if it is known. Left out if the model needs little memory.
    LowerBatch,
    /// A step that is shown only if the log comes from a model converter and not from Caffe.
    ForConverter,
    /// Advises adding a weight filler. Left out if weights were loaded, or if the net was linted, because a lint
    /// finding then names the layers without one.
    AddFiller,
    /// Advises a filler that scales with the layer's size. Left out if all fillers already do, if weights were loaded,
    /// or if a lint finding explains the problem.
    ScaleFiller,
    /// Advises a lower learning rate. Left out if the rate is almost 0, or if a lint finding explains the problem.
    LowerRate,
    /// Advises a higher learning rate. Shown only if the rate is almost 0.
    RaiseRate,
}

#[derive(Deserialize)]
#[serde(untagged, deny_unknown_fields)]
enum WrittenStep {
    Text(String),
    Table {
        #[serde(default)]
        kind: StepKind,
        runtime: Option<String>,
        tool: Option<Tool>,
        text: String,
    },
}

impl From<WrittenStep> for TableStep {
    fn from(written: WrittenStep) -> Self {
        let (kind, runtime, tool, text) = match written {
            WrittenStep::Text(text) => (StepKind::Advice, None, None, text),
            WrittenStep::Table {
                kind,
                runtime,
                tool,
                text,
            } => (kind, runtime, tool, text),
        };
        let step = Step {
            tool,
            ..Step::new(text)
        };
        Self {
            kind,
            runtime,
            step,
        }
    }
}
