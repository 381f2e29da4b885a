//! Lists the relevant files below a folder, without the files that git ignores.

use std::collections::{BTreeMap, VecDeque};
use std::path::{Path, PathBuf};
use std::sync::{Arc, OnceLock};

use super::folder::{FileRole, IndexedFile, is_dotted};
use super::ignore_rules::IgnoreRules;
use crate::project::Project;

/// A search in a repository stops after this many folders. The limit does not apply to a folder that the user asked to check.
const MOST_FOLDERS_IN_A_REPOSITORY: usize = 50_000;
/// The limit is lower outside a repository, because the search may have started above the project, even on a large
/// shared disk.
const MOST_FOLDERS_ELSEWHERE: usize = 10_000;
/// A large folder counts as several folders towards the search limit: one more for every 20 entries, up to 5,000 entries.
const ENTRIES_OF_A_FOLDER: usize = 20;
const MOST_COUNTED_ENTRIES: usize = 5000;
/// The most entries to list in folders that git ignores. They can hold huge data sets, and caffelint lists them only to tell the
/// user which prototxt files were skipped.
const MOST_IGNORED_ENTRIES: usize = 20_000;

/// Describes which files a walk lists.
#[derive(Clone, PartialEq, Eq, Hash)]
pub struct Scope {
    /// The canonical path of the folder where the walk starts.
    pub top: PathBuf,
    pub takes_ignored: bool,
    /// True if the user asked to check this folder. False for a search for related files, which skips other repositories and
    /// excluded folders.
    pub is_asked: bool,
}

#[derive(Default)]
pub struct Listing {
    /// The relevant files, except C++ sources.
    pub files: Vec<IndexedFile>,
    /// The untracked files that git ignores. Collected only in a folder that the user asked to check.
    pub ignored: Vec<IndexedFile>,
    /// The ignored folders were too large to list all of their files.
    pub may_hide_more: bool,
    /// A limit ended the walk, so `files` may be incomplete.
    pub is_cut_short: bool,
    /// The folders that could not be listed, each with the reason.
    pub unreadable: Vec<(PathBuf, String)>,
    prototxts: OnceLock<Vec<PathBuf>>,
}

impl Listing {
    /// Returns the canonical paths of the listed prototxt files, sorted.
    pub fn prototxts(&self, project: &Project) -> &[PathBuf] {
        self.prototxts
            .get_or_init(|| project.prototxts_among(self.files.iter()))
    }
}

/// What a folder inherits from the folders above it.
#[derive(Clone)]
struct Inherited {
    rules: IgnoreRules,
    repository: Option<Arc<Path>>,
    /// True if a rule ignores the folder. The walk then lists only the files in it that git tracks.
    is_ignored: bool,
}

enum Visibility {
    Shown,
    /// Ignored but tracked by git. Caffe's own .gitignore lists models/ and data/, but people still commit files there.
    Tracked,
    Ignored,
    Dotted,
}

impl Project<'_> {
    pub fn listing(&self, scope: &Scope) -> Arc<Listing> {
        self.index
            .listings
            .get(scope, || Arc::new(self.walk(scope)))
    }

    fn walk(&self, scope: &Scope) -> Listing {
        let top = &scope.top;
        let repository = top
            .ancestors()
            .find(|above| self.files.kind(&above.join(".git")).is_ok());
        let start = Inherited {
            rules: IgnoreRules::above(self.files, top, repository),
            repository: repository.map(Arc::from),
            is_ignored: false,
        };
        let mut room = match (scope.is_asked, repository) {
            (true, _) => usize::MAX,
            (false, Some(_)) => MOST_FOLDERS_IN_A_REPOSITORY,
            (false, None) => MOST_FOLDERS_ELSEWHERE,
        };
        let mut listing = Listing::default();
        let mut ignored_folders = VecDeque::new();
        // Visit a folder and its subfolders last if it has many sibling folders. It is probably part of a data set, which could
        // use up the limit on visited folders.
        let mut waiting = BTreeMap::from([((0, top.clone()), start)]);
        while room > 0
            && let Some(((crowd, path), mut inherited)) = waiting.pop_first()
        {
            let folder = self.folder(&path);
            room = room
                .saturating_sub(1 + folder.size.min(MOST_COUNTED_ENTRIES) / ENTRIES_OF_A_FOLDER);
            if folder.has_git_files && path != *top {
                if !scope.is_asked && self.is_another_repository(&path) {
                    continue;
                }
                inherited.repository = Some(Arc::from(&*path));
            }
            listing.is_cut_short |= folder.is_cut_short();
            listing
                .unreadable
                .extend(folder.error.clone().map(|reason| (path.clone(), reason)));
            if folder.has_ignore_rules {
                inherited.rules.add_those_of(self.files, &path);
            }
            for file in folder
                .files
                .iter()
                .filter(|file| file.role != FileRole::Source)
            {
                match self.visibility(scope, &inherited, &file.path, false) {
                    Visibility::Shown | Visibility::Tracked => listing.files.push(file.clone()),
                    Visibility::Ignored if scope.is_asked => listing.ignored.push(file.clone()),
                    Visibility::Ignored | Visibility::Dotted => {}
                }
            }
            let crowd = crowd.max(folder.subfolders.len());
            for inner in &folder.subfolders {
                let is_ignored = match self.visibility(scope, &inherited, inner, true) {
                    Visibility::Shown => false,
                    Visibility::Tracked => true,
                    Visibility::Ignored if scope.is_asked => {
                        ignored_folders.push_back(inner.clone());
                        continue;
                    }
                    Visibility::Ignored | Visibility::Dotted => continue,
                };
                if scope.is_asked || !self.is_excluded_folder(inner) {
                    waiting.insert(
                        (crowd, inner.clone()),
                        Inherited {
                            is_ignored,
                            ..inherited.clone()
                        },
                    );
                }
            }
        }
        listing.is_cut_short |= !waiting.is_empty();
        self.add_ignored(&mut listing, ignored_folders);
        listing
    }

    fn visibility(
        &self,
        scope: &Scope,
        inherited: &Inherited,
        path: &Path,
        is_folder: bool,
    ) -> Visibility {
        let verdict = inherited.rules.verdict(path, is_folder);
        if is_dotted(path) && verdict != Some(false) {
            Visibility::Dotted
        } else if scope.takes_ignored || !inherited.is_ignored && verdict != Some(true) {
            Visibility::Shown
        } else if inherited
            .repository
            .as_ref()
            .is_some_and(|root| self.is_tracked(root, path))
        {
            Visibility::Tracked
        } else {
            Visibility::Ignored
        }
    }

    /// Whether git tracks the file, or any file below the folder.
    fn is_tracked(&self, repository: &Path, path: &Path) -> bool {
        let ask_git = || Arc::new(self.files.tracked_files(repository).into_iter().collect());
        let tracked = self.index.tracked.get(&repository.to_owned(), ask_git);
        let next = tracked.range(path.to_owned()..).next();
        next.is_some_and(|next| next.starts_with(path))
    }

    fn is_excluded_folder(&self, folder: &Path) -> bool {
        matches!(self.config_in(folder), Ok(Some(config)) if config.excludes_all_in(folder))
    }

    fn add_ignored(&self, listing: &mut Listing, mut waiting: VecDeque<PathBuf>) {
        let mut room = MOST_IGNORED_ENTRIES;
        while room > 0
            && let Some(path) = waiting.pop_front()
        {
            let folder = self.list_folder(&path, room);
            room -= folder.size;
            listing.ignored.extend(
                folder
                    .files
                    .into_iter()
                    .filter(|file| !is_dotted(&file.path)),
            );
            waiting.extend(
                folder
                    .subfolders
                    .into_iter()
                    .filter(|inner| !is_dotted(inner)),
            );
        }
        listing.may_hide_more = room == 0;
    }
}
