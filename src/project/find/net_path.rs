//! Which file a solver's `net:` means. People move a model's folder, and leave the path as it was.

use std::path::{Path, PathBuf};

use crate::base::files::{Files, Locator, folder_of};
use crate::project::Project;

/// A path that leads nowhere, and what lies beside the solver instead.
#[derive(Clone)]
pub enum Misdirected {
    /// A file of that name. The path's folder is not on this machine, so it may be right on another.
    Moved,
    /// A file of that name, while the path's folder is here and lacks it.
    WrongFolder,
    /// A file of nearly that name, where the path leads or beside the solver.
    Misspelt(String),
}

/// For a path that leads nowhere: a file of that name beside the solver, and what that says about the path.
pub(super) fn beside_the_solver(
    files: &dyn Files,
    locator: &Locator,
    solver: &Path,
    name: &str,
) -> Option<(PathBuf, Option<Misdirected>)> {
    let (folder, file_name) = split(name);
    let beside = solver.with_file_name(file_name);
    if file_name.is_empty() || beside == solver || files.kind(&beside).is_err() {
        return None;
    }
    let has_folder = !Path::new(folder).has_root()
        && !folder.starts_with("..")
        && locator.find(folder).is_some();
    Some((
        beside,
        Some(if has_folder {
            Misdirected::WrongFolder
        } else {
            Misdirected::Moved
        }),
    ))
}

/// For a path that `beside_the_solver` does not find. `is_net` is asked of a file with a near name.
pub(super) fn near_miss(
    project: &Project,
    locator: &Locator,
    solver: &Path,
    name: &str,
    is_net: impl Fn(&Path) -> bool,
) -> Option<Misdirected> {
    const MOST_EDITS: usize = 3;
    let (folder, wanted) = split(name);
    let folder = locator.find(folder).unwrap_or_else(|| folder_of(solver));
    let edits = |other: &str| strsim::osa_distance(&other.to_lowercase(), &wanted.to_lowercase());
    // train_2 is another model than train_1, and a short name is near to many.
    let digits = |name: &str| name.matches(char::is_numeric).collect::<String>();
    let most_edits = (wanted.split('.').next()?.len() / 4).clamp(1, MOST_EDITS);
    let prototxts = project.prototxts_in(&project.identity(&folder));
    let mut names = Vec::from_iter(
        prototxts
            .iter()
            .filter_map(|path| Some(path.file_name()?.to_str()?.to_owned())),
    );
    names.retain(|other| {
        other.len().abs_diff(wanted.len()) <= most_edits
            && edits(other) <= most_edits
            && digits(other) == digits(wanted)
    });
    names.sort_by_key(|other| edits(other));
    names
        .into_iter()
        .find(|other| is_net(&folder.join(other)))
        .map(Misdirected::Misspelt)
}

/// The folder and the file's name, of a path from any system.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once(['/', '\\']).unwrap_or(("", name))
}
