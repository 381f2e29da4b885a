//! Reads the trained weights that Caffe would load.

use std::io;
use std::path::PathBuf;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::artifacts::weights::{self, StoredBlob, StoredBlock};
use crate::artifacts::wire::Wire;
use crate::base::files::{Files, Locator};
use crate::base::source::Span;
use crate::caffe::model::Solver;
use crate::project::Launch;
use crate::project::settings::Settings;

pub const MOST_WEIGHTS_FILES: usize = 16;

pub struct WeightsFile {
    pub name: String,
    /// The file's path, or an empty path if the file was not found.
    pub path: PathBuf,
    /// Whether messages are allowed to quote the file's content. False if a solver or script names a file outside the repository.
    pub may_quote: bool,
    /// The span of the solver's `weights` field that names this file, if any.
    pub span: Option<Span>,
    /// The net definition that is stored in the file, as prototxt text. Empty if the file has none.
    pub net_text: String,
    /// Each distinct block of settings, with the first layer that has it.
    pub blocks: Vec<(StoredBlock, String)>,
    pub layers: io::Result<FxHashMap<String, Vec<StoredBlob>>>,
}

/// Reads the model's weights files. `--weights` replaces the solver's `weights`. As in Caffe, both accept a
/// comma-separated list.
pub fn read(
    files: &dyn Files,
    locator: &Locator,
    settings: &Settings,
    solver: Option<Solver>,
    launch: Option<&Launch>,
) -> Vec<WeightsFile> {
    let file = |name: &str, span, path: Option<PathBuf>| {
        let opened = path
            .as_ref()
            .ok_or(io::ErrorKind::NotFound.into())
            .and_then(|path| files.open(path));
        let layers = opened.and_then(|opened| weights::layers(Wire::new(opened)));
        let net_text = layers.as_deref().map(weights::net_text).unwrap_or_default();
        let mut seen = FxHashSet::default();
        let mut blocks = Vec::new();
        for layer in layers.iter().flatten() {
            let new = layer.blocks.iter().filter(|block| seen.insert(**block));
            blocks.extend(new.map(|block| (*block, layer.name.clone())));
        }
        let layers = layers.map(|layers| {
            layers
                .into_iter()
                .map(|layer| (layer.name, layer.blobs))
                .collect()
        });
        WeightsFile {
            name: name.to_owned(),
            may_quote: settings.model.weights.is_some()
                || path.as_ref().is_none_or(|path| locator.may_quote(path)),
            path: path.unwrap_or_default(),
            span,
            net_text,
            blocks,
            layers,
        }
    };
    if let Some(path) = &settings.model.weights {
        let list = path.to_string_lossy();
        if files.kind(path).is_ok() {
            return vec![file(&list, None, Some(path.clone()))];
        }
        let find = |name: &str| match files.kind(name.as_ref()) {
            Ok(_) => Some(name.into()),
            Err(_) => locator.find(name),
        };
        let names = list.split(',').map(str::trim).take(MOST_WEIGHTS_FILES);
        return names.map(|name| file(name, None, find(name))).collect();
    }
    let mut read = Vec::new();
    for list in solver
        .iter()
        .flat_map(|solver| solver.block.texts("weights"))
    {
        let names = list
            .value
            .split(',')
            .map(str::trim)
            .take(MOST_WEIGHTS_FILES - read.len());
        read.extend(names.map(|name| file(name, Some(list.span), locator.find(name))));
    }
    // The user did not name the script's weights files to caffelint, so use them only if all of them exist and can be read.
    let in_script = launch
        .and_then(Launch::weights)
        .filter(|_| solver.is_some() && settings.model.from_scratch != Some(true));
    if let Some(list) = in_script.filter(|_| read.is_empty()) {
        let names = list.split(',').take(MOST_WEIGHTS_FILES);
        read.extend(names.map(|name| file(name, None, locator.find(name))));
        if read.iter().any(|file| file.layers.is_err()) {
            read.clear();
        }
    }
    read
}

/// Returns the blobs that Caffe loads into a layer, and their file. A later file overrides an earlier one.
pub fn stored<'f>(
    files: &'f [WeightsFile],
    layer: &str,
) -> Option<(&'f WeightsFile, &'f [StoredBlob])> {
    let blobs_in =
        |file: &'f WeightsFile| Some((file, &file.layers.as_ref().ok()?.get(layer)?[..]));
    files.iter().rev().find_map(blobs_in)
}

/// Whether any of the files has the layer. Returns `None` if there are no files, or if one of them could not be read.
pub fn is_loaded(files: &[WeightsFile], layer: &str) -> Option<bool> {
    if files.is_empty() {
        return None;
    }
    let mut has = files.iter().map(|file| {
        file.layers
            .as_ref()
            .ok()
            .map(|layers| layers.contains_key(layer))
    });
    has.try_fold(false, |found, has| Some(found | has?))
}
