//! What the files of a run share, and the loading of a file with all that it names.
//!
//! A [`Loaded`] owns documents. A [`Model`] borrows them and their nets, and is what a rule sees.

mod caffe;
mod data;
mod findings;
mod loaded;
mod model;
mod outline;
mod pairing;
mod partners;
mod weights;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex, MutexGuard, OnceLock, PoisonError};

use rustc_hash::FxHashMap;

pub use data::MOST_DATA_LAYERS;
pub use findings::Findings;
pub use loaded::{Loaded, MOST_NETS};
pub use model::Model;
pub use outline::Outlines;
pub use weights::MOST_WEIGHTS_FILES;

use crate::disk::{self, Entry, Files};
use crate::forks::Trees;
use crate::memory::{Budget, Cards};
use crate::model::{Choice, Net};
use crate::settings::{Config, DialectChoice, RuleId, Settings};
use crate::source::Source;
use crate::wording::{did_you_mean, quoted};
use pairing::Pairs;

type Found = Result<Option<Arc<Config>>, String>;

/// What the files of one run have in common.
pub struct Project<'a> {
    pub files: &'a dyn Files,
    /// The rules that settings and comments may name.
    pub rules: &'static [RuleId],
    flags: Arc<Settings>,
    /// By folder.
    configs: Mutex<FxHashMap<PathBuf, Found>>,
    full_paths: Mutex<FxHashMap<PathBuf, PathBuf>>,
    trees: Trees,
    /// By the full path of their folder.
    pairs: Mutex<FxHashMap<PathBuf, Arc<OnceLock<Arc<Pairs>>>>>,
    outlines: Arc<Outlines>,
    troubles: Mutex<BTreeSet<String>>,
    remarks: Mutex<BTreeSet<String>>,
    /// The tops of the nets so far. Kept only under `--shape`.
    blobs: Mutex<BTreeSet<String>>,
}

impl<'a> Project<'a> {
    pub fn new(files: &'a dyn Files, flags: Settings, rules: &'static [RuleId]) -> Self {
        Self {
            files,
            rules,
            flags: Arc::new(flags),
            configs: Mutex::default(),
            full_paths: Mutex::default(),
            trees: Trees::new(files),
            pairs: Mutex::default(),
            outlines: Arc::default(),
            troubles: Mutex::default(),
            remarks: Mutex::default(),
            blobs: Mutex::default(),
        }
    }

    /// The nearest `caffelint.toml` at or above a folder, given by its full path.
    fn config_in(&self, folder: &Path) -> Found {
        if let Some(known) = locked(&self.configs).get(folder) {
            return known.clone();
        }
        let path = folder.join(Config::NAME);
        let found = match (self.files.entry(&path), folder.parent()) {
            (Ok(_), _) => self
                .files
                .bytes(&path)
                .map_err(|error| unreadable(&path, &error))
                .and_then(|bytes| Config::parse(&bytes, folder, self.rules))
                .map(|config| Some(Arc::new(config))),
            (Err(_), Some(parent)) => self.config_in(parent),
            (Err(_), None) => Ok(None),
        };
        locked(&self.configs).insert(folder.to_owned(), found.clone());
        found
    }

    /// The configuration that governs a file, and the file's full path.
    pub fn config_for(&self, path: &Path) -> Result<Option<(Arc<Config>, PathBuf)>, String> {
        let folder = disk::tidied(path.parent().unwrap_or(path));
        let known = locked(&self.full_paths).get(&folder).cloned();
        let folder = known.unwrap_or_else(|| {
            let full = self.files.identity(&folder);
            locked(&self.full_paths).insert(folder, full.clone());
            full
        });
        Ok(self
            .config_in(&folder)?
            .map(|config| (config, folder.join(path.file_name().unwrap_or_default()))))
    }

    pub fn settings_for(&self, path: &Path) -> Result<Arc<Settings>, String> {
        let Some((config, full_path)) = self.config_for(path)? else {
            return Ok(self.flags.clone());
        };
        let mut settings = config.settings_for(&full_path);
        settings.lay_over(&self.flags);
        Ok(Arc::new(settings))
    }

    pub fn is_excluded(&self, path: &Path) -> bool {
        matches!(self.config_for(path), Ok(Some((config, full_path))) if config.excludes(&full_path))
    }

    pub fn read(&self, path: &Path) -> Result<Source, String> {
        self.files
            .source(path)
            .map_err(|error| unreadable(path, &error))
    }

    /// Notes something that the tool could not do. The run goes on, and ends with status 2.
    pub fn trouble(&self, message: String) {
        locked(&self.troubles).insert(message);
    }

    pub fn take_troubles(&self) -> BTreeSet<String> {
        std::mem::take(&mut locked(&self.troubles))
    }

    /// What the user should know, and that changes no exit status.
    pub fn take_remarks(&self) -> BTreeSet<String> {
        std::mem::take(&mut locked(&self.remarks))
    }

    fn note_blobs(&self, nets: &[Net]) {
        if !self.flags.model.shape.is_empty() {
            let tops = nets
                .iter()
                .flat_map(|net| &net.layers)
                .flat_map(|layer| &layer.tops);
            locked(&self.blobs).extend(tops.map(|top| top.value.to_string()));
        }
    }

    /// A message for each `--shape` that names a blob of no net so far.
    pub fn unused_shapes(&self) -> Vec<String> {
        let blobs = locked(&self.blobs);
        let unused = self
            .flags
            .model
            .shape
            .iter()
            .map(|hint| &hint.0)
            .filter(|name| !blobs.contains(*name));
        let message = |name: &String| {
            let suggestion = did_you_mean(name, blobs.iter().map(String::as_str));
            format!(
                "--shape names {}, which is no blob of a checked net.{suggestion}",
                quoted(name)
            )
        };
        unused.map(message).collect()
    }

    /// A configuration is shared between machines, so its root may rightly be absent from this one.
    fn check_root(&self, settings: &Settings) {
        let Some(root) = &settings.model.root else {
            return;
        };
        if self
            .files
            .entry(root)
            .is_ok_and(|entry| entry == Entry::Folder)
        {
            return;
        }
        let siblings = disk::folders_in(&disk::tidied(root.parent().unwrap_or(root)));
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let suggestion = did_you_mean(&name, siblings.iter().map(String::as_str));
        if self.flags.model.root.is_some() {
            self.trouble(format!(
                "--root names {}, which is no folder.{suggestion}",
                root.display()
            ));
        } else {
            let message = format!(
                "root in {} names {}, which is no folder.{suggestion}",
                Config::NAME,
                root.display()
            );
            locked(&self.remarks).insert(message);
        }
    }

    fn choice(&self, settings: &Settings, is_named: bool) -> Choice {
        let flags = &self.flags.model;
        let names_a_caffe =
            flags.proto.is_some() || flags.dialect.and_then(DialectChoice::named).is_some();
        Choice {
            own_types: settings.model.own_types(),
            own_fields: settings.model.own_fields(),
            is_model: is_named && names_a_caffe,
            ..Choice::default()
        }
    }

    /// `device` is the solver's `device_id`.
    pub fn budget(&self, settings: &Settings, device: usize) -> Option<Budget> {
        let reserved = settings.model.reserved.map(|bytes| bytes.0);
        let vram = settings.model.card_size()?;
        let mut budget = match vram.size() {
            Some(size) => Budget {
                size,
                size_as_sold: vram.size_as_sold(),
                ..Budget::default()
            },
            None => Cards::recent()
                .and_then(|cards| cards.budget(device))
                .map_err(|reason| self.trouble(reason))
                .ok()?,
        };
        if let Some(reserved) = reserved {
            budget.reserved = reserved;
            budget.holders = None;
        }
        Some(budget)
    }
}

fn unreadable(path: &Path, error: &std::io::Error) -> String {
    format!("cannot read {}: {}", path.display(), disk::reason(error))
}

pub fn locked<T>(shared: &Mutex<T>) -> MutexGuard<'_, T> {
    shared.lock().unwrap_or_else(PoisonError::into_inner)
}
