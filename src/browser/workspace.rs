//! The files and settings that the web page sends with a request. They take the place of the working folder and the
//! command-line flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use super::Refusal;
use super::contents::Contents;
use crate::base::files::InMemory;
use crate::base::wording::quoted;
use crate::lint;
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Input, Project};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Given {
    texts: BTreeMap<PathBuf, String>,
    /// Pairs of a flag's name and its value, as on the command line.
    flags: Vec<(String, String)>,
    /// The weights that the user chose. An empty path means "no weights".
    weights: Option<PathBuf>,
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
    chosen_weights: Option<PathBuf>,
}

impl<'b> Workspace<'b> {
    pub fn new(given: Given, binaries: &'b Binaries) -> Result<Self, Refusal> {
        let mut workspace = Self {
            files: binaries.files.clone(),
            settings: Settings {
                model: options(&given.flags)?,
                ..Settings::default()
            },
            texts: BTreeSet::new(),
            binaries: &binaries.paths,
            chosen_weights: given.weights,
        };
        for (path, text) in given.texts {
            workspace.files.set(&path, text.into_bytes());
            workspace.texts.insert(path);
        }
        workspace.settings.model.proto = workspace.added_schema();
        Ok(workspace)
    }

    /// Returns a `caffe.proto` that the user added as a single file. One inside a Caffe source tree is not returned,
    /// because the code that detects the Caffe fork already finds it.
    fn added_schema(&self) -> Option<PathBuf> {
        let schemas = self
            .texts
            .iter()
            .filter(|path| path.ends_with("caffe.proto"));
        match Vec::from_iter(schemas)[..] {
            [only] if only.components().count() == 1 => Some(only.clone()),
            _ => None,
        }
    }

    /// Returns the paths of all weights files, even those that contain text. A Git LFS pointer that was saved in place
    /// of the weights can then be reported to the user.
    pub fn weights_files(&self) -> Vec<&PathBuf> {
        let is_weights = |path: &&PathBuf| {
            let name = path.to_string_lossy().to_ascii_lowercase();
            name.ends_with(".caffemodel") || name.ends_with(".caffemodel.h5")
        };
        self.texts.union(self.binaries).filter(is_weights).collect()
    }

    /// Returns the weights that the user chose. Otherwise returns the weights file in, above or
    /// below the model's folder, if there is exactly one.
    pub fn weights_for(&self, model: &Path) -> Option<PathBuf> {
        let all = self.weights_files();
        if let Some(chosen) = &self.chosen_weights
            && (chosen.as_os_str().is_empty() || all.contains(&chosen))
        {
            return all.contains(&chosen).then(|| chosen.clone());
        }
        if self
            .project()
            .settings_for(model)
            .ok()?
            .model
            .weights
            .is_some()
        {
            return None;
        }
        let own = model.parent()?;
        let is_near = |path: &&PathBuf| {
            path.parent()
                .is_some_and(|folder| folder.starts_with(own) || own.starts_with(folder))
        };
        match Vec::from_iter(all.into_iter().filter(is_near))[..] {
            [only] => Some(only.clone()),
            _ => None,
        }
    }

    /// The settings for one model, with its weights.
    pub fn settings_for(&self, model: &Path) -> Settings {
        let mut settings = self.settings.clone();
        settings.model.weights = self.weights_for(model);
        settings
    }

    pub fn project(&self) -> Project<'_> {
        lint::project(&self.files, self.settings.clone())
    }

    /// Returns true if the web page sent the file as a string and not as bytes. Only string files can be edited and
    /// sent back without damage.
    pub fn is_text(&self, path: &Path) -> bool {
        self.texts.contains(path)
    }

    /// Returns the files to lint: the ones that `caffelint check .` would find, plus the file open in the editor
    /// (`active`). An open log is never added. Any other file that is not a net or solver is added only if it has a
    /// prototxt name.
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

fn options(given: &[(String, String)]) -> Result<ModelOptions, Refusal> {
    let flags = ModelOptions::flags();
    let mut options = ModelOptions::default();
    for (name, value) in given {
        let flag = flags.iter().find(|flag| flag.name == name);
        let flag = flag.ok_or_else(|| format!("there is no setting {name}"))?;
        (flag.set)(&mut options, value.as_ref()).map_err(|reason| Refusal {
            error: format!("the setting {} is not valid: {reason}", quoted(value)),
            flag: Some(name.clone()),
        })?;
    }
    Ok(options)
}
