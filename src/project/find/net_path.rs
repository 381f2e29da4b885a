//! Guesses which file a solver's `net:` means when the path does not exist. People often move a model's folder without
//! updating the path.

use std::path::{Path, PathBuf};

use crate::base::files::{Files, Locator, folder_of};
use crate::project::Project;

/// The file that was found in place of a net path that does not exist.
#[derive(Clone)]
pub enum Misdirected {
    /// A file with the same name is beside the solver. The path's folder does not exist here, so the path may be right
    /// on another machine.
    Moved,
    /// A file with the same name is beside the solver. The path's folder exists, but does not contain the file.
    WrongFolder,
    /// A file with a similar name is in the path's folder or beside the solver.
    Misspelt(String),
}

/// For a path that does not exist, returns the file with the same name beside the solver, and how the path is wrong.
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

/// Looks for a net with a similar file name, when `beside_the_solver` finds nothing. `is_net` is called for each
/// candidate.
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
    // Digits must match, because train_2 is not a typo of train_1. Short names allow fewer edits, because they resemble
    // many names.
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

/// Splits a Unix or Windows path into its folder and its file name.
fn split(name: &str) -> (&str, &str) {
    name.rsplit_once(['/', '\\']).unwrap_or(("", name))
}
