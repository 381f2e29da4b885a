//! Lints each open document together with its related solvers and nets (its model set). The result is cached until an
//! edit might change it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::{Path, PathBuf};
use std::rc::Rc;

use super::documents::{Documents, OpenDocument};
use crate::caffe::model::Kind;
use crate::lint::{self, FileReport, Filter};
use crate::project::settings::Config;
use crate::project::{Finder, ModelFile, ModelSet, Project};

/// How a file is connected to its related solvers and nets. Editing an unrelated file can change the lint result only
/// by changing these connections.
#[derive(PartialEq)]
struct Links {
    kind: Kind,
    named_nets: Vec<PathBuf>,
    /// For each named net that could not be loaded: the reason, or `None` if the file was not
    /// found.
    lost_nets: Vec<Option<String>>,
    /// For a deploy net: the path of its training net, and whether that match is certain.
    training_net: Option<(PathBuf, bool)>,
    is_unpaired: bool,
}

impl Links {
    fn of(set: &ModelSet, file: &ModelFile) -> Self {
        let identity = |id: usize| set.files[id].identity().to_owned();
        Self {
            kind: file.document().kind,
            named_nets: file
                .named_nets
                .iter()
                .map(|net| identity(net.file))
                .collect(),
            lost_nets: file
                .lost_nets
                .iter()
                .map(|net| net.cause.reason().map(str::to_owned))
                .collect(),
            training_net: file
                .training_net
                .map(|partner| (identity(partner.file), partner.is_sure)),
            is_unpaired: file.unpaired.is_some(),
        }
    }
}

#[derive(Default)]
pub struct CheckedSet {
    /// The related solvers and nets that were checked together, keyed by canonical path. Empty if they could not be
    /// loaded.
    members: BTreeMap<PathBuf, Links>,
    pub reports: Vec<FileReport>,
    pub errors: BTreeSet<String>,
}

impl CheckedSet {
    fn folders(&self) -> impl Iterator<Item = PathBuf> {
        self.members
            .keys()
            .filter_map(|member| Some(member.parent()?.to_owned()))
    }

    /// Returns true if the edits might have changed which files belong to this model. That happens if a file in the
    /// same folder was edited, or if a net is missing, since it could have been created in any folder.
    fn may_have_other_links(&self, edited_folders: &BTreeSet<PathBuf>) -> bool {
        self.members.is_empty()
            || self
                .members
                .values()
                .any(|links| !links.lost_nets.is_empty())
            || self
                .folders()
                .any(|folder| edited_folders.contains(&folder))
    }
}

#[derive(Default)]
pub struct Checks {
    /// The lint result for each open document, keyed by URI. Documents of the same model share one result.
    sets: BTreeMap<String, Rc<CheckedSet>>,
    /// The canonical paths of the files that were edited since the last update.
    edited: BTreeSet<PathBuf>,
    is_stale: bool,
}

impl Checks {
    pub fn is_stale(&self) -> bool {
        self.is_stale
    }

    pub fn invalidate(&mut self, identity: &Path) {
        self.edited.insert(identity.to_owned());
        self.is_stale = true;
    }

    pub fn invalidate_all(&mut self) {
        self.sets.clear();
        self.is_stale = true;
    }

    /// Returns the lint result of each group of related files, without duplicates.
    pub fn sets(&self) -> Vec<&CheckedSet> {
        let mut seen = BTreeSet::new();
        let distinct = self
            .sets
            .values()
            .filter(|set| seen.insert(Rc::as_ptr(set)));
        distinct.map(|set| &**set).collect()
    }

    pub fn update(&mut self, documents: &Documents, project: &Project, filter: &Filter) {
        self.is_stale = false;
        let edited = std::mem::take(&mut self.edited);
        let mut earlier = std::mem::take(&mut self.sets);
        let mut edited_folders: BTreeSet<PathBuf> = edited
            .iter()
            .filter_map(|file| Some(file.parent()?.to_owned()))
            .collect();
        earlier.retain(|_, set| {
            let is_outdated = edited.iter().any(|file| set.members.contains_key(file));
            if is_outdated {
                edited_folders.extend(set.folders());
            }
            !is_outdated
        });
        if edited.iter().any(|file| file.ends_with(Config::NAME)) {
            earlier.clear();
        }

        let mut run = Run {
            project,
            filter,
            finder: documents.finder(project),
            found: Vec::new(),
        };
        let checked = documents
            .open
            .iter()
            .filter(|(_, document)| document.is_checked(project));
        let (first, rest): (Vec<_>, Vec<_>) =
            checked.partition(|(_, document)| edited.contains(&document.identity));
        for (uri, document) in first {
            let set = run.check(document, None);
            edited_folders.extend(set.folders());
            // A file that is neither a net nor a solver could be the label map of any model, so check all models again.
            if set
                .members
                .get(&document.identity)
                .is_some_and(|links| links.kind == Kind::Other)
            {
                earlier.clear();
            }
            self.sets.insert(uri.clone(), set);
        }
        for (uri, document) in rest {
            let set = match earlier.remove(uri) {
                Some(set) if !set.may_have_other_links(&edited_folders) => set,
                set => run.check(document, set),
            };
            self.sets.insert(uri.clone(), set);
        }
    }
}

/// The state of one call to [`Checks::update`].
struct Run<'p> {
    project: &'p Project<'p>,
    filter: &'p Filter,
    finder: Finder<'p>,
    found: Vec<Rc<CheckedSet>>,
}

impl Run<'_> {
    /// Lints the document together with its related files. `earlier` is a previous result whose files were not edited.
    /// It is reused if the same files still belong together.
    fn check(
        &mut self,
        document: &OpenDocument,
        earlier: Option<Rc<CheckedSet>>,
    ) -> Rc<CheckedSet> {
        let is_its_set = |set: &&Rc<CheckedSet>| set.members.contains_key(&document.identity);
        if !document.is_shadowed
            && let Some(set) = self.found.iter().find(is_its_set)
        {
            return set.clone();
        }
        let checked = lint::contained(&document.source.path, || self.check_anew(document, earlier));
        let checked = checked.and_then(|checked| checked).unwrap_or_else(|error| {
            self.project.report_error(error);
            Rc::new(CheckedSet {
                errors: self.project.take_errors(),
                ..CheckedSet::default()
            })
        });
        if !document.is_shadowed {
            self.found.push(checked.clone());
        }
        checked
    }

    fn check_anew(
        &self,
        document: &OpenDocument,
        earlier: Option<Rc<CheckedSet>>,
    ) -> Result<Rc<CheckedSet>, String> {
        let found = if document.is_shadowed {
            None
        } else {
            self.finder.take_set(&document.identity)?
        };
        let set = found.map_or_else(
            || ModelSet::around(self.project, document.source.clone()),
            Ok,
        )?;
        let member = |file: &ModelFile| (file.identity().to_owned(), Links::of(&set, file));
        let members = set.files.iter().map(member).collect();
        if let Some(earlier) = earlier.filter(|earlier| earlier.members == members) {
            return Ok(earlier);
        }
        Ok(Rc::new(CheckedSet {
            members,
            reports: lint::check_set(&set, &set.nets(), Some(self.filter)),
            errors: self.project.take_errors(),
        }))
    }
}
