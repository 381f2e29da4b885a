//! The state that all files of a run share, and the first step of a run: finding the models.
//!
//! A [`Finder`] creates [`ModelSet`]s, which own the parsed documents. A [`Model`] borrows some of the documents, and
//! is the input of a rule.

mod caffe;
mod cure;
mod data;
mod find;
mod index;
mod job;
mod model;
mod model_set;
pub mod set_up;
pub mod settings;
mod sizes;
mod start;
mod unknowns;
mod weights;

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};

use rustc_hash::FxHashMap;

pub use data::LayerData;
pub use data::MOST_DATA_LAYERS;
pub use find::{Finder, Input, Launch, Misdirected, Unpaired};
pub use index::{FileRole, Index, IndexedFile, Scope};
pub use model::Model;
pub use model_set::{FileId, LostNetCause, MOST_NETS, ModelFile, ModelSet, Nets};
pub use unknowns::Unknown;
pub use weights::WeightsFile;

use crate::analysis::memory::{Budget, Card};
use crate::base::files::{self, FileKind, Files, Locator, folder_of};
use crate::base::memo::{Memo, locked};
use crate::base::source::{Source, StandIn, is_binary};
use crate::base::wording::{did_you_mean, quoted};
use crate::base::workers::{OneThread, Workers};
use crate::caffe::model::{Choice, DocumentId, Net};
use settings::{Config, DialectChoice, RuleId, Settings};

/// On Windows and macOS, `NET.prototxt` also opens `net.prototxt`, so the real name must be read from the disk.
const IGNORES_CASE: bool = cfg!(any(windows, target_os = "macos"));

type Found = Result<Option<Arc<Config>>, String>;
/// Queries the current free memory of the GPU with this device number.
type AskCard = fn(usize) -> Result<Budget, String>;

/// The settings, caches and errors that all files of one run share.
pub struct Project<'a> {
    pub files: &'a dyn Files,
    pub workers: &'a dyn Workers,
    ask_card: AskCard,
    /// The lint rules that settings and `# caffelint:` comments can refer to.
    pub rules: &'static [RuleId],
    flags: Arc<Settings>,
    /// The `caffelint.toml` that applies to each folder.
    configs: Mutex<FxHashMap<PathBuf, Found>>,
    full_folders: Memo<PathBuf, PathBuf>,
    index: Arc<Index>,
    image_lists: data::ImageLists,
    documents_read: AtomicUsize,
    errors: Mutex<BTreeSet<String>>,
    remarks: Mutex<BTreeSet<String>>,
    /// The top names of all nets checked so far. Collected only with `--shape`, to report shapes that match no blob.
    blobs: Mutex<BTreeSet<String>>,
}

impl<'a> Project<'a> {
    pub fn new(files: &'a dyn Files, flags: Settings, rules: &'static [RuleId]) -> Self {
        Self {
            files,
            workers: &OneThread,
            ask_card: |_| {
                Err(
                    "--vram auto cannot query a GPU here. Give the memory size, as in 8GiB"
                        .to_owned(),
                )
            },
            rules,
            flags: Arc::new(flags),
            configs: Mutex::default(),
            full_folders: Memo::default(),
            index: Arc::default(),
            image_lists: Memo::default(),
            documents_read: AtomicUsize::new(0),
            errors: Mutex::default(),
            remarks: Mutex::default(),
            blobs: Mutex::default(),
        }
    }

    pub fn on_machine(self, workers: &'a dyn Workers, ask_card: AskCard) -> Self {
        Self {
            workers,
            ask_card,
            ..self
        }
    }

    /// Reuses the index of an earlier project. Call `note_change` for each file that has changed since then.
    pub fn with_index(self, index: Arc<Index>) -> Self {
        Self { index, ..self }
    }

    /// Returns the file's canonical path, like `Files::identity`, but faster on a case-sensitive file system.
    pub fn identity(&self, path: &Path) -> PathBuf {
        match path.file_name() {
            Some(name) if !IGNORES_CASE && !self.files.is_link(path) => {
                self.full_folder_of(path).join(name)
            }
            _ => self.files.identity(path),
        }
    }

    /// Returns the canonical path of the file's folder. The result is cached, so each folder is resolved only once.
    fn full_folder_of(&self, path: &Path) -> PathBuf {
        let folder = folder_of(path);
        self.full_folders
            .get(&folder, || self.files.identity(&folder))
    }

    fn locator(&self, settings: &Settings, identities: &[&Path]) -> Locator<'a> {
        Locator::new(self.files, settings.model.root.as_deref(), identities)
    }

    /// Returns the nearest `caffelint.toml` in `folder` or above it. `folder` must be an absolute path.
    fn config_in(&self, folder: &Path) -> Found {
        if let Some(known) = locked(&self.configs).get(folder) {
            return known.clone();
        }
        let path = folder.join(Config::NAME);
        let found = match (self.files.kind(&path), folder.parent()) {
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

    /// Returns the configuration for a file, and the absolute path to match its globs against. A symbolic link is
    /// matched by its own name.
    pub fn config_for(&self, path: &Path) -> Result<Option<(Arc<Config>, PathBuf)>, String> {
        let mut found = self.config_for_listed(path)?;
        if let Some((_, full_path)) = &mut found
            && IGNORES_CASE
            && !self.files.is_link(path)
        {
            *full_path = self.files.identity(path);
        }
        Ok(found)
    }

    /// Returns the configuration and the absolute path of a file. The name must already have the correct letter case, as
    /// it does in a folder listing.
    fn config_for_listed(&self, path: &Path) -> Result<Option<(Arc<Config>, PathBuf)>, String> {
        let folder = self.full_folder_of(path);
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

    /// PyTorch's checkpoints have the suffix `.pt` too. They are zip archives or pickles, or Git LFS pointers to those.
    pub fn is_pytorch(&self, path: &Path) -> bool {
        let is_checkpoint = |start: Vec<u8>| {
            start.starts_with(b"PK\x03\x04")
                || start.starts_with(b"\x80")
                || is_binary(&start)
                || StandIn::of(&start) == Some(StandIn::LfsPointer)
        };
        path.extension().is_some_and(|suffix| suffix == "pt")
            && self.files.start(path).is_ok_and(is_checkpoint)
    }

    fn trained_by(&self, deploy: &Path) -> Option<PathBuf> {
        let (config, full_path) = self.config_for(deploy).ok()??;
        config.settings_for(&full_path).model.trained_by
    }

    pub fn read(&self, path: &Path) -> Result<Source, String> {
        self.files
            .source(path)
            .map_err(|error| unreadable(path, &error))
    }

    /// Records something that caffelint could not do. The run continues, and exits with status 2.
    pub fn report_error(&self, message: String) {
        locked(&self.errors).insert(message);
    }

    /// Records a message for the user that does not change the exit status.
    fn remark(&self, message: String) {
        locked(&self.remarks).insert(message);
    }

    pub fn take_errors(&self) -> BTreeSet<String> {
        std::mem::take(&mut locked(&self.errors))
    }

    /// Returns and clears the messages that `remark` has recorded.
    pub fn take_remarks(&self) -> BTreeSet<String> {
        std::mem::take(&mut locked(&self.remarks))
    }

    fn note_blobs(&self, nets: &[&Net]) {
        if !self.flags.model.shape.is_empty() {
            let tops = nets
                .iter()
                .flat_map(|net| &net.layers)
                .flat_map(|layer| &layer.tops);
            locked(&self.blobs).extend(tops.map(|top| top.value.to_string()));
        }
    }

    /// Returns a message for each given shape whose blob is not in any checked net. `setting` is the option's name in
    /// the messages, such as `--shape`.
    pub fn unused_shapes(&self, setting: &str) -> Vec<String> {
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
                "{setting} names {}, but no checked net has a blob with that name.{suggestion}",
                quoted(name)
            )
        };
        unused.map(message).collect()
    }

    /// Reports a root that is not a folder. This is an error for `--root`, but only a remark for `caffelint.toml`,
    /// which is shared between machines.
    fn check_root(&self, settings: &Settings) {
        let Some(root) = &settings.model.root else {
            return;
        };
        if self
            .files
            .kind(root)
            .is_ok_and(|entry| entry == FileKind::Folder)
        {
            return;
        }
        let siblings = files::names_in(self.files, &folder_of(root));
        let name = root.file_name().unwrap_or_default().to_string_lossy();
        let suggestion = did_you_mean(&name, siblings.iter().map(String::as_str));
        if self.flags.model.root.is_some() {
            self.report_error(format!(
                "--root names {}, which is not a folder.{suggestion}",
                root.display()
            ));
        } else {
            let message = format!(
                "root in {} names {}, which is not a folder.{suggestion}",
                Config::NAME,
                root.display()
            );
            self.remark(message);
        }
    }

    fn choice(&self, settings: &Settings, is_named: bool) -> Choice {
        let flags = &self.flags.model;
        let names_a_caffe =
            flags.proto.is_some() || flags.dialect.and_then(DialectChoice::named).is_some();
        Choice {
            id: DocumentId(self.documents_read.fetch_add(1, Ordering::Relaxed)),
            own_types: settings.model.own_types(),
            own_fields: settings.model.own_fields(),
            is_model: is_named && names_a_caffe,
            ..Choice::default()
        }
    }

    /// Returns the GPU memory budget, or `None` if no card size is known. `device` is the solver's `device_id`.
    pub fn budget(&self, settings: &Settings, device: usize) -> Option<Budget> {
        let reserved = settings.model.reserved.map(|bytes| bytes.0);
        let vram = settings.model.card_size()?;
        let mut budget = match vram.size() {
            Some(size) => Budget {
                size,
                size_as_sold: vram.size_as_sold(),
                larger_card: settings
                    .model
                    .gpu
                    .filter(|_| settings.model.vram.is_none())
                    .and_then(Card::larger),
                ..Budget::default()
            },
            None => (self.ask_card)(device)
                .map_err(|reason| self.report_error(reason))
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
    format!("cannot read {}: {}", path.display(), files::reason(error))
}
