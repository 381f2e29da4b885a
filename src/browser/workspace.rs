//! A request's files and settings, taken as the command line takes a folder and its flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use serde::{Deserialize, Serialize};

use crate::base::files::InMemory;
use crate::base::source::Source;
use crate::caffe::model::Kind;
use crate::lint;
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Input, ModelSet, Project};
use crate::triage::{Evidence, has_glog_line};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Given {
    texts: BTreeMap<PathBuf, String>,
    /// Each with its value, as on the command line.
    flags: Vec<(String, String)>,
}

#[derive(Default)]
pub struct Binaries {
    files: InMemory,
    paths: BTreeSet<PathBuf>,
}

impl Binaries {
    pub fn add(&mut self, path: PathBuf, bytes: Vec<u8>) {
        self.files.set(&path, bytes);
        self.paths.insert(path);
    }
}

pub struct Workspace<'b> {
    pub files: InMemory,
    pub settings: Settings,
    texts: BTreeSet<PathBuf>,
    binaries: &'b BTreeSet<PathBuf>,
}

/// What the file in the editor holds, whatever its name.
#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum Contents {
    Net,
    Solver,
    Log,
    Other,
}

impl Contents {
    /// With the models that a net or a solver is part of.
    pub fn of<'p>(
        project: &'p Project<'p>,
        path: &Path,
    ) -> Result<(Self, Option<ModelSet<'p>>), String> {
        let source = Arc::new(project.read(path)?);
        if has_glog_line(&source.bytes) {
            return Ok((Self::Log, None));
        }
        let set = ModelSet::around(project, source.clone())
            .map_err(|error| project.report_error(error))
            .ok();
        let has_layers = |set: &ModelSet| set.nets().of(0).iter().any(|net| !net.layers.is_empty());
        Ok(match set.as_ref().map(|set| set.first().kind) {
            Some(Kind::Solver) => (Self::Solver, set),
            Some(Kind::Net) if set.as_ref().is_some_and(has_layers) => (Self::Net, set),
            _ if tells_of_a_run(&source) => (Self::Log, None),
            // Any text without fields passes for a net, a list of images too. So the name decides.
            Some(Kind::Net) if project.is_prototxt(path) => (Self::Net, set),
            _ => (Self::Other, None),
        })
    }
}

/// A traceback, or a log whose prefixes were cut off.
fn tells_of_a_run(source: &Source) -> bool {
    Evidence::gather(&source.bytes[..]).is_ok_and(|evidence| evidence.has_signs_of_a_run())
}

impl<'b> Workspace<'b> {
    pub fn new(given: Given, binaries: &'b Binaries) -> Result<Self, String> {
        let mut workspace = Self {
            files: binaries.files.clone(),
            settings: Settings {
                model: options(&given.flags)?,
                ..Settings::default()
            },
            texts: BTreeSet::new(),
            binaries: &binaries.paths,
        };
        for (path, text) in given.texts {
            workspace.files.set(&path, text.into_bytes());
            workspace.texts.insert(path);
        }
        Ok(workspace)
    }

    pub fn project(&self) -> Project<'_> {
        lint::project(&self.files, self.settings.clone())
    }

    /// Only such a file can go back to the page unharmed, as a string.
    pub fn is_text(&self, path: &Path) -> bool {
        self.texts.contains(path)
    }

    /// What `caffelint check . ACTIVE` takes. The active file is left out if it is a log, and not named if it is such
    /// as a list of images.
    pub fn inputs(&self, project: &Project, active: Option<(&Path, Contents)>) -> Vec<Input> {
        let is_hidden = |path: &Path| {
            path.iter()
                .any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let input = |path: &PathBuf| {
            let is_found =
                !is_hidden(path) && project.is_prototxt(path) && !project.is_pytorch(path);
            let is_named = match active.filter(|(open, _)| open == path) {
                Some((_, Contents::Log)) => return None,
                Some((_, Contents::Net | Contents::Solver)) => !project.is_excluded(path),
                Some((_, Contents::Other)) => is_found,
                None => false,
            };
            (is_named || is_found).then(|| Input {
                path: path.clone(),
                is_named,
            })
        };
        self.texts.union(self.binaries).filter_map(input).collect()
    }
}

fn options(given: &[(String, String)]) -> Result<ModelOptions, String> {
    let flags = ModelOptions::flags();
    let mut options = ModelOptions::default();
    for (name, value) in given {
        let flag = flags.iter().find(|flag| flag.name == name);
        let flag = flag.ok_or_else(|| format!("there is no setting {name}"))?;
        (flag.set)(&mut options, value.as_ref())
            .map_err(|reason| format!("invalid value '{value}' for --{name}: {reason}"))?;
    }
    Ok(options)
}
