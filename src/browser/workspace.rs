//! A request's files and settings, taken as the command line takes a folder and its flags.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};

use serde::Deserialize;

use crate::base::files::InMemory;
use crate::lint;
use crate::project::settings::{ModelOptions, Settings};
use crate::project::{Input, Project};
use crate::report::Terminal;

/// For the pages that are shown as the command line prints them.
pub const PLAIN_TEXT: Terminal = Terminal {
    has_colour: false,
    width: 88,
};

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct Given {
    texts: BTreeMap<PathBuf, String>,
    /// The paths of those that the engine keeps.
    binaries: Vec<PathBuf>,
    /// Each with its value, as on the command line.
    flags: Vec<(String, String)>,
}

pub struct Workspace {
    pub files: InMemory,
    pub settings: Settings,
    texts: BTreeSet<PathBuf>,
    binaries: Vec<PathBuf>,
}

impl Workspace {
    pub fn new(given: Given, binaries: &InMemory) -> Result<Self, String> {
        let mut workspace = Self {
            files: binaries.clone(),
            settings: Settings {
                model: options(&given.flags)?,
                ..Settings::default()
            },
            texts: BTreeSet::new(),
            binaries: given.binaries,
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

    /// What `caffelint check .` takes, and the model in the editor whatever its name.
    pub fn inputs(&self, project: &Project, open_model: Option<&Path>) -> Vec<Input> {
        let is_hidden = |path: &Path| {
            path.iter()
                .any(|name| name.as_encoded_bytes().starts_with(b"."))
        };
        let input = |path: &PathBuf| {
            let is_named = open_model == Some(path.as_path()) && !project.is_excluded(path);
            let is_found =
                !is_hidden(path) && project.is_prototxt(path) && !project.is_pytorch(path);
            (is_named || is_found).then(|| Input {
                path: path.clone(),
                is_named,
            })
        };
        self.texts
            .iter()
            .chain(&self.binaries)
            .filter_map(input)
            .collect()
    }
}

fn options(given: &[(String, String)]) -> Result<ModelOptions, String> {
    let flags = ModelOptions::flags();
    let mut options = ModelOptions::default();
    for (name, value) in given {
        let flag = flags.iter().find(|flag| flag.name == name);
        let flag = flag.ok_or_else(|| format!("there is no setting {name}"))?;
        (flag.set)(&mut options, value.as_ref())
            .map_err(|reason| format!("invalid value '{value}' for {name}: {reason}"))?;
    }
    Ok(options)
}
