//! The examples and models that came with a vendored Caffe, and that nobody has changed or uses.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use crate::base::digest::digest;
use crate::base::files::{self, Files};
use crate::base::panics::contained;
use crate::caffe::forks::SCHEMA;
use crate::project::{Finder, Input, Project};

const TABLE: &str = include_str!("../../../grammar/stock-files.tsv");

#[derive(Default)]
pub struct StockFiles {
    /// The files' names, by their folder's path from the top.
    by_folder: BTreeMap<String, BTreeSet<String>>,
}

impl StockFiles {
    pub fn among(project: &Project, inputs: &[Input], top: &Path) -> Self {
        Self::by_table(TABLE, project, inputs, top)
    }

    /// A stock file that shares a model with one of the user's is the user's too.
    fn by_table(table: &str, project: &Project, inputs: &[Input], top: &Path) -> Self {
        let identities = inputs.iter().map(|input| project.identity(&input.path));
        let unchanged: BTreeSet<_> = identities
            .filter(|identity| is_stock(table, project.files, top, identity))
            .collect();
        let finder = Finder::new(project, inputs);
        let mut stock = Self::default();
        for identity in &unchanged {
            let Ok(Ok(Some(set))) = contained(identity, || finder.take_set(identity)) else {
                continue;
            };
            let members = set.files.iter().map(|file| file.identity());
            if members.clone().all(|member| unchanged.contains(member)) {
                members.for_each(|member| stock.add(&files::relative(top, member)));
            }
        }
        stock
    }

    fn add(&mut self, path: &str) {
        if let Some((folder, name)) = path.rsplit_once('/') {
            let names = self.by_folder.entry(folder.to_owned()).or_default();
            names.insert(name.to_owned());
        }
    }

    pub fn count(&self) -> usize {
        self.by_folder.values().map(BTreeSet::len).sum()
    }

    /// One for each folder. They name each file, so that a net that is added beside them is checked.
    pub fn globs(&self) -> impl Iterator<Item = String> {
        self.by_folder.iter().map(|(folder, names)| {
            let stems = names.iter().map(|name| name.trim_end_matches(".prototxt"));
            let stems = Vec::from_iter(stems).join(",");
            match names.len() {
                1 => format!("/{}/{stems}.prototxt", literal(folder)),
                _ => format!("/{}/{{{stems}}}.prototxt", literal(folder)),
            }
        })
    }
}

/// Whether upstream has had this text at this place, in a Caffe below the top. A Caffe at the top is the user's fork.
fn is_stock(table: &str, files: &dyn Files, top: &Path, identity: &Path) -> bool {
    caffe_around(files, identity).is_some_and(|caffe| {
        caffe != top && caffe.starts_with(top) && is_listed(table, files, caffe, identity)
    })
}

/// Whether a file came with the Caffe around it, and nobody has changed it.
pub fn is_unchanged_example(files: &dyn Files, identity: &Path) -> bool {
    caffe_around(files, identity).is_some_and(|caffe| is_listed(TABLE, files, caffe, identity))
}

fn caffe_around<'p>(files: &dyn Files, identity: &'p Path) -> Option<&'p Path> {
    let mut folders = identity.ancestors().skip(1);
    folders.find(|folder| files.kind(&folder.join(SCHEMA)).is_ok())
}

fn is_listed(table: &str, files: &dyn Files, caffe: &Path, identity: &Path) -> bool {
    let place = files::relative(caffe, identity);
    let mut rows = table.lines().filter_map(|row| row.split_once('\t'));
    rows.find(|(file, _)| *file == place)
        .is_some_and(|(_, digests)| {
            files
                .bytes(identity)
                .is_ok_and(|bytes| digests.contains(&text_digest(&bytes)))
        })
}

/// Without white space, so that line endings do not count.
fn text_digest(bytes: &[u8]) -> String {
    let kept = bytes
        .iter()
        .copied()
        .filter(|byte| !byte.is_ascii_whitespace());
    format!("{:08x}", digest(kept))
}

/// The glob that matches only this text.
fn literal(text: &str) -> String {
    let mut glob = String::new();
    for character in text.chars() {
        if "\\*?[]{}".contains(character) {
            glob.push('\\');
        }
        glob.push(character);
    }
    glob
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::base::files::InMemory;
    use crate::project::set_up::{ChosenCard, config_text};
    use crate::project::settings::{Config, Settings};

    const NET: &str = "name: 'a'\nlayer { name: 'a' type: 'Input' top: 'a' }\n";
    const SOLVER: &str = "net: 'examples/a/net.prototxt'\nbase_lr: 0.1\n";
    const STOCK: [(&str, &str); 2] = [
        ("examples/a/net.prototxt", NET),
        ("examples/a/solver.prototxt", SOLVER),
    ];

    /// The files that the new configuration excludes, of a Caffe in `caffe` with these changes.
    fn excluded(caffe: &str, changes: &[(&str, &str)]) -> Vec<String> {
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
        let top = files.working_folder();
        let project = Project::new(&files, Settings::default(), &[]);
        let stock = StockFiles::by_table(&table, &project, &inputs, top);
        let text = config_text(&ChosenCard::default(), &stock, false);
        let config = Config::parse(text.as_bytes(), top, &[]).unwrap();
        assert!(!config.excludes(&top.join(path("examples/a/later.prototxt"))));
        let names = texts
            .keys()
            .filter(|name| config.excludes(&top.join(path(name))));
        names.map(|name| name.replace("examples/a/", "")).collect()
    }

    #[test]
    fn stock_files_are_excluded_and_those_beside_them_are_not() {
        let crlf = NET.replace('\n', "\r\n");
        let changes = [
            ("examples/a/net.prototxt", &*crlf),
            ("examples/a/mine.prototxt", "name: 'mine'"),
        ];
        for caffe in ["caffe", "third party/caffe [v1] {a,b}"] {
            assert_eq!(
                excluded(caffe, &changes),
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
            assert_eq!(excluded("caffe", &[change]), [""; 0], "{change:?}");
        }
    }

    #[test]
    fn a_fork_stays_checked() {
        assert_eq!(excluded("", &[]), [""; 0]);
    }

    #[test]
    fn the_tables_names_can_stand_in_a_glob() {
        for row in TABLE.lines().skip(1) {
            let (file, _) = row.split_once('\t').unwrap();
            assert!(
                file.ends_with(".prototxt") && !file.contains(',') && literal(file) == file,
                "{file}"
            );
        }
    }
}
