//! Finds "stock" files: the examples and models that come with Caffe, if the user has not changed them and does not use them.

use std::collections::BTreeSet;
use std::path::{Path, PathBuf};

use crate::base::digest::digest;
use crate::base::files::Files;
use crate::base::panics::contained;
use crate::caffe::forks::SCHEMA;
use crate::project::{Finder, Input, Project};

const TABLE: &str = include_str!("../../../grammar/stock-files.tsv");

/// Removes Caffe's unchanged example files from `inputs`, and returns them.
///
/// This happens only if one of `folders` contains the whole Caffe source tree. So a request to check `examples/mnist` still
/// works.
pub fn skip_stock_files(
    project: &Project,
    inputs: &mut Vec<Input>,
    may_skip: impl Fn(&Input) -> bool,
    folders: &[PathBuf],
) -> Vec<Input> {
    let stock = stock_files(TABLE, project, inputs, may_skip, folders);
    let is_stock =
        |input: &mut Input| !stock.is_empty() && stock.contains(&project.identity(&input.path));
    inputs.extract_if(.., is_stock).collect()
}

/// Returns the canonical paths of Caffe's unchanged example files, except those that are linked to the user's own solvers or
/// nets.
fn stock_files(
    table: &str,
    project: &Project,
    inputs: &[Input],
    may_skip: impl Fn(&Input) -> bool,
    folders: &[PathBuf],
) -> BTreeSet<PathBuf> {
    let rows = rows_of(table);
    let is_unchanged = |identity: &PathBuf| {
        let caffe = caffe_of_example(&rows, project.files, identity);
        caffe.is_some_and(|caffe| folders.iter().any(|folder| caffe.starts_with(folder)))
    };
    let found = inputs.iter().filter(|input| may_skip(input));
    let unchanged: BTreeSet<_> = found
        .map(|input| project.identity(&input.path))
        .filter(is_unchanged)
        .collect();
    let mut stock = BTreeSet::new();
    if unchanged.is_empty() {
        return stock;
    }
    let finder = Finder::new(project, inputs);
    for identity in &unchanged {
        let Ok(Ok(Some(set))) = contained(identity, || finder.take_set(identity)) else {
            continue;
        };
        let members = set.files.iter().map(|file| file.identity());
        if members.clone().all(|member| unchanged.contains(member)) {
            stock.extend(members.map(Path::to_owned));
        }
    }
    stock
}

/// Parses the table of Caffe's example files into pairs: the path in the Caffe source tree, and the hashes of its known versions.
fn rows_of(table: &str) -> Vec<(&str, &str)> {
    table
        .lines()
        .filter_map(|row| row.split_once('\t'))
        .collect()
}

/// If the file is an unchanged example from upstream Caffe, returns the root of the Caffe source tree that contains it.
fn caffe_of_example(rows: &[(&str, &str)], files: &dyn Files, identity: &Path) -> Option<PathBuf> {
    let path = identity.to_string_lossy().replace('\\', "/");
    rows.iter().find_map(|(place, digests)| {
        let caffe = Path::new(
            path.strip_suffix(place)
                .filter(|caffe| caffe.ends_with('/'))?,
        );
        files.kind(&caffe.join(SCHEMA)).ok()?;
        let is_unchanged = digests.contains(&text_digest(&files.bytes(identity).ok()?));
        is_unchanged.then(|| caffe.to_owned())
    })
}

/// Hashes the text without its whitespace, so that line endings do not matter.
fn text_digest(bytes: &[u8]) -> String {
    let kept = bytes
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace());
    format!("{:08x}", digest(kept))
}

#[cfg(test)]
mod tests {
    use std::collections::BTreeMap;

    use super::*;
    use crate::base::files::InMemory;
    use crate::project::settings::Settings;

    const NET: &str = "name: 'a'\nlayer { name: 'a' type: 'Input' top: 'a' }\n";
    const SOLVER: &str = "net: 'examples/a/net.prototxt'\nbase_lr: 0.1\n";
    const STOCK: [(&str, &str); 2] = [
        ("examples/a/net.prototxt", NET),
        ("examples/a/solver.prototxt", SOLVER),
    ];

    /// Creates a Caffe source tree at `caffe`, applies `changes`, and returns the files that are skipped when `folder` is
    /// checked.
    fn skipped(folder: &str, caffe: &str, changes: &[(&str, &str)]) -> Vec<String> {
        let row =
            |(file, text): (&str, &str)| format!("{file}\t{}\n", text_digest(text.as_bytes()));
        let table = STOCK.map(row).concat();
        let texts = BTreeMap::from_iter(STOCK.iter().chain(changes).copied());
        let mut files = InMemory::default();
        let path = |name: &str| Path::new(caffe).join(name);
        files.set(&path(SCHEMA), Vec::new());
        for (name, text) in &texts {
            files.set(&path(name), text.as_bytes().into());
        }
        let inputs = Vec::from_iter(texts.keys().map(|name| Input {
            path: path(name),
            is_named: false,
        }));
        let project = Project::new(&files, Settings::default(), &[]);
        let stock = stock_files(&table, &project, &inputs, |_| true, &[folder.into()]);
        let name = |path: &PathBuf| path.file_name().unwrap().display().to_string();
        stock.iter().map(name).collect()
    }

    #[test]
    fn stock_files_are_skipped_and_those_beside_them_are_not() {
        let crlf = NET.replace('\n', "\r\n");
        let changes = [
            ("examples/a/net.prototxt", &*crlf),
            ("examples/a/mine.prototxt", "name: 'mine'"),
        ];
        for caffe in ["", "third party/caffe"] {
            assert_eq!(
                skipped("/", caffe, &changes),
                ["net.prototxt", "solver.prototxt"]
            );
        }
    }

    #[test]
    fn a_model_that_the_user_has_changed_or_added_to_stays_checked() {
        let net = NET.replace("'a'", "'b'");
        let solver = SOLVER.replace("0.1", "0.2");
        for change in [
            ("examples/a/net.prototxt", &*net),
            ("examples/a/solver.prototxt", &*solver),
            ("mine/solver.prototxt", SOLVER),
        ] {
            assert_eq!(skipped("/", "caffe", &[change]), [""; 0], "{change:?}");
        }
    }

    #[test]
    fn a_run_on_the_examples_own_folder_checks_them() {
        assert_eq!(skipped("/caffe/examples", "caffe", &[]), [""; 0]);
    }
}
