//! Completes a path, one component at a time, from the folders that Caffe may be started in.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::protocol::{CompletionItem, CompletionItemKind};
use super::query::Query;
use super::typing::Typing;
use crate::base::files::{FileKind, Locator};
use crate::base::source::{Span, decode};
use crate::project::Model;
use crate::text::syntax::literal;

/// The most entries to list from one folder, since a data folder may hold a million images.
const MOST_ENTRIES: usize = 2000;

pub fn items(query: &Query, model: &Model, typing: &Typing, field: &str) -> Vec<CompletionItem> {
    let bytes = &query.source.bytes;
    let Some(quote) = typing.quote else {
        let whole = |(name, kind): (String, _)| {
            let text = typing.spaced(&query.source, &literal::quote(&name));
            CompletionItem {
                filter_text: name.clone(),
                ..query.completion(&name, kind, typing.span, &text, "")
            }
        };
        return entries(model, field, "").into_iter().map(whole).collect();
    };
    let cursor = query.span.start();
    let is_between_paths = |byte: &u8| *byte == b',' && field == "weights";
    let ends_a_name = |byte: &u8| *byte == b'/' || is_between_paths(byte);
    let typed = &bytes[typing.span.start() + 1..cursor];
    let path = typed.rsplit(is_between_paths).next().unwrap_or_default();
    let before = path.rsplit(ends_a_name).next().unwrap_or_default();
    let rest = &bytes[cursor..typing.span.end() - usize::from(quote.is_closed)];
    let after = rest.split(ends_a_name).next().unwrap_or_default();
    let span = Span::new(cursor - before.len(), cursor + after.len());
    let folder = [
        &[quote.mark],
        &path[..path.len() - before.len()],
        &[quote.mark],
    ]
    .concat();
    let item = |(name, kind): (String, _)| {
        let quoted = literal::quote(&name);
        let mut text = quoted[1..quoted.len() - 1].to_owned();
        if quote.mark == b'\'' {
            text = text.replace('\'', "\\'");
        }
        if !quote.is_closed && matches!(kind, CompletionItemKind::File) {
            text.push(quote.mark.into());
        }
        query.completion(&name, kind, span, &text, "")
    };
    let entries = entries(model, field, &decode(&literal::string(&folder)));
    entries.into_iter().map(item).collect()
}

/// Returns the entries of `folder` to offer for `field`: its subfolders, and the files that the
/// field accepts.
fn entries(model: &Model, field: &str, folder: &str) -> BTreeMap<String, CompletionItemKind> {
    let project = model.project;
    let files = project.files;
    let takes_file = |path: &Path| match field.rsplit('_').next() {
        Some("net") => project.is_prototxt(path),
        Some("folder" | "dir" | "directory" | "prefix") => false,
        _ => true,
    };
    let mut entries = BTreeMap::new();
    for start in starts(model, folder) {
        let folder = files.identity(&start.join(folder));
        for listed in files.list(&folder, MOST_ENTRIES).unwrap_or_default() {
            let path = folder.join(&listed.name);
            let is_folder = listed.is_folder
                || listed.is_link && files.kind(&path).is_ok_and(|kind| kind == FileKind::Folder);
            let kind = if is_folder {
                CompletionItemKind::Folder
            } else if takes_file(&path) && path != model.file().identity() {
                CompletionItemKind::File
            } else {
                continue;
            };
            if let Some(name) = listed.name.to_str().filter(|name| !name.starts_with('.')) {
                entries.entry(name.to_owned()).or_insert(kind);
            }
        }
    }
    entries
}

/// Returns the folders from which a relative path in the prototxt could start. Once the user has typed a folder name,
/// all parent folders are included. Before that, only the likely ones are, such as the repository's root.
fn starts(model: &Model, folder: &str) -> Vec<PathBuf> {
    let files = model.project.files;
    let file = model.file().identity();
    let locator = Locator::new(files, model.settings.model.root.as_deref(), &[file])
        .regardless_of_working_folder(file);
    if locator.is_remote(folder) {
        return Vec::new();
    }
    let is_named = folder
        .split('/')
        .any(|name| !matches!(name, "" | "." | ".."));
    let is_likely =
        |start: &Path| start == Path::new(".") || files.kind(&start.join(".git")).is_ok();
    let starts = locator.starts().iter().enumerate();
    starts
        .filter(|(rank, start)| is_named || *rank == 0 || is_likely(start))
        .map(|(_, start)| start.clone())
        .collect()
}
