//! Checks whether a fork has changed the `LayerSetUp` or `Reshape` code of standard layers, compared with upstream Caffe.

use std::path::Path;
use std::sync::LazyLock;

use super::outline::{Function, Outline};
use super::sources::text_of;
use crate::base::digest::digest;
use crate::base::files::{self, Files};
use crate::base::memo::Memo;
use crate::caffe::forks::Changes;

/// The methods that check a layer's settings and size its blobs, including their names in older versions of Caffe.
const SET_UP: [&str; 7] = [
    "DataLayerSetUp",
    "FurtherSetUp",
    "InferBlobShape",
    "LayerSetUp",
    "Reshape",
    "SetUp",
    "compute_output_shape",
];
/// Phrases that show that a backward pass refuses to compute a gradient.
const REFUSALS: [&str; 3] = ["LOG(FATAL)", "NOT_IMPLEMENTED", "CHECK(!propagate_down"];
const BLOB: &str = "blob.cpp";

/// A row of `grammar/upstream-set-ups.tsv`.
struct StockSource {
    /// The path relative to `src/caffe`.
    path: &'static str,
    types: Vec<&'static str>,
    digests: &'static str,
}

static STOCK_SOURCES: LazyLock<Vec<StockSource>> = LazyLock::new(|| {
    let rows = include_str!("../../../../grammar/upstream-set-ups.tsv").lines();
    let read = |row: &'static str| {
        let mut cells = row.split('\t');
        Some(StockSource {
            path: cells.next()?,
            types: cells.next()?.split(' ').collect(),
            digests: cells.next()?,
        })
    };
    rows.skip(1).filter_map(read).collect()
});

/// What was found in a fork's copy of a standard source file. Both fields are false if the fork lacks the file.
#[derive(Clone, Copy)]
struct Reading {
    has_own_set_up: bool,
    /// True if the file has a backward pass that never refuses to compute a gradient.
    gives_every_gradient: bool,
}

/// Caches the comparison with upstream Caffe for each standard source file in one Caffe source tree.
#[derive(Default)]
pub struct Comparison {
    readings: Memo<&'static str, Reading>,
}

impl Comparison {
    pub fn changes(&self, files: &dyn Files, root: &Path, types: &[String]) -> Changes {
        let mut changes = Changes::default();
        for source in STOCK_SOURCES.iter() {
            let is_used = |name: &&&str| types.iter().any(|used| used == **name);
            let used: Vec<&str> = source.types.iter().filter(is_used).copied().collect();
            if used.is_empty() && source.path != BLOB {
                continue;
            }
            let path = root.join("src/caffe").join(source.path);
            let reading = self
                .readings
                .get(&source.path, || source.read(&text_of(files, &path)));
            if reading.gives_every_gradient {
                changes.with_every_gradient.extend(&used);
            }
            if reading.has_own_set_up {
                let shown = files::shortened(files.working_folder(), &path);
                if source.path == BLOB {
                    changes.blob = Some(shown.clone());
                }
                changes
                    .set_ups
                    .extend(used.into_iter().map(|name| (name, shown.clone())));
            }
        }
        changes
    }
}

impl StockSource {
    fn read(&self, text: &str) -> Reading {
        let functions = Outline::of(text).functions;
        let mut set_ups = bodies(&functions, &SET_UP);
        let mut backward = bodies(&functions, &["Backward_cpu"]);
        let refuses = |body: &str| REFUSALS.iter().any(|refusal| body.contains(refusal));
        Reading {
            has_own_set_up: set_ups.any(|body| !self.has(body)),
            gives_every_gradient: backward.next().is_some_and(|body| !refuses(body)),
        }
    }

    fn has(&self, body: &str) -> bool {
        let wanted = format!("{:08x}", digest(body.bytes()));
        self.digests.split(' ').any(|known| known == wanted)
    }
}

fn bodies<'f>(functions: &'f [Function], names: &'f [&str]) -> impl Iterator<Item = &'f str> {
    functions
        .iter()
        .filter(|function| function.owner.is_some() && names.contains(&function.name.as_str()))
        .filter_map(|function| function.body.as_deref())
}
