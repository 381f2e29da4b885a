//! Decides from its text and name whether a file given to the web page is a net, a solver, a log or something else.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use crate::base::source::Source;
use crate::caffe::model::Kind;
use crate::project::{ModelSet, Project};
use crate::triage::{Evidence, has_glog_line};

const LOG_SUFFIXES: [&str; 3] = ["log", "out", "err"];
/// Suffixes that do not show what kind of file it is, so the text decides.
const NEUTRAL_SUFFIXES: [&str; 6] = ["", "txt", "pbtxt", "bak", "orig", "template"];

#[derive(Clone, Copy, PartialEq, Eq, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    Net,
    Solver,
    Log,
    Other,
}

impl Contents {
    pub fn of(project: &Project, path: &Path) -> Result<Self, String> {
        let source = Arc::new(project.read(path)?);
        let suffix = path.extension().unwrap_or_default();
        let has_suffix =
            |suffixes: &[&str]| suffixes.iter().any(|one| suffix.eq_ignore_ascii_case(one));
        if has_suffix(&LOG_SUFFIXES) || has_glog_line(&source.bytes) {
            return Ok(Self::Log);
        }
        // Do not treat scripts and settings files as solvers. A line such as `weights = …` looks like a mistyped solver
        // field, and the web page's "Fix all" button would rewrite it.
        let is_prototxt = has_suffix(&["prototxt", "pt"]) || project.is_prototxt(path);
        if !is_prototxt && !has_suffix(&NEUTRAL_SUFFIXES) {
            return Ok(Self::Other);
        }
        let set = ModelSet::alone(project, source.clone())
            .map_err(|error| project.report_error(error))
            .ok();
        let has_layers = |set: &ModelSet| set.nets().of(0).iter().any(|net| !net.layers.is_empty());
        let is_script = source.bytes.starts_with(b"#!");
        Ok(match set.as_ref().map(|set| (set.first().kind, set)) {
            _ if is_script && !is_prototxt => Self::Other,
            Some((Kind::Solver, _)) if is_prototxt || !assigns(&source) => Self::Solver,
            Some((Kind::Net, set)) if has_layers(set) => Self::Net,
            _ if tells_of_a_run(&source) => Self::Log,
            // Any text without fields is parsed as an empty net, even an image list. So it counts
            // as a net only if it has a prototxt name.
            Some((Kind::Net, _)) if is_prototxt => Self::Net,
            _ => Self::Other,
        })
    }

    pub fn is_model(self) -> bool {
        matches!(self, Self::Net | Self::Solver)
    }
}

fn uncommented_lines(source: &Source) -> impl Iterator<Item = &[u8]> {
    let lines = source.bytes.split_inclusive(|byte| *byte == b'\n');
    lines.filter(|line| !line.trim_ascii_start().starts_with(b"#"))
}

/// Returns true if a line uses `=` where a prototxt would use `:`.
fn assigns(source: &Source) -> bool {
    uncommented_lines(source)
        .any(|line| line.iter().find(|byte| b":=#".contains(byte)) == Some(&b'='))
}

/// Returns true if the text has a traceback, an error message, or log lines without their prefixes.
fn tells_of_a_run(source: &Source) -> bool {
    let text = Vec::from_iter(uncommented_lines(source)).concat();
    Evidence::gather(&text[..]).is_ok_and(|evidence| evidence.has_signs_of_a_run())
}
