//! Handles the web page's two requests that rewrite files: formatting (like `fmt`) and fixing (like `check --fix`).

use std::path::{Path, PathBuf};

use serde::Serialize;

use super::contents::Contents;
use super::workspace::Workspace;
use crate::base::files::Overlay;
use crate::lint::{self, Filter};
use crate::text::format;

#[derive(Default, Serialize)]
pub struct Fixed {
    files: Vec<ChangedFile>,
    count: usize,
}

#[derive(Serialize)]
struct ChangedFile {
    path: PathBuf,
    content: String,
}

pub fn format(workspace: &Workspace, path: &Path) -> Result<String, String> {
    let source = workspace.project().read(path)?;
    as_text(path, format::formatted(path, &source.bytes)?)
}

pub fn fix_all(
    workspace: &Workspace,
    active: Option<&Path>,
    allows_unsafe: bool,
) -> Result<Fixed, String> {
    let project = workspace.project();
    let active = match active {
        Some(path) => Some((path, Contents::of(&project, path)?)),
        None => None,
    };
    let inputs = workspace.inputs(&project, active);
    let check = |files: &Overlay| {
        let project = lint::project(files, workspace.settings.clone());
        lint::check(&project, &inputs, &Filter::default(), false).reports
    };
    let files = Overlay::on(workspace.files.clone());
    let may_change = |path: &Path| workspace.is_text(path) && !project.is_excluded(path);
    let mut fixed = Fixed::default();
    let relint = |files: &Overlay, _: Option<&_>| check(files);
    let settled = lint::fix::settle(&files, &check(&files), allows_unsafe, may_change, relint);
    for transaction in settled.transactions {
        if let Some(path) = transaction.file_with_new_syntax_error() {
            return Err(format!(
                "nothing was changed: the fixes would give {} a new syntax error",
                path.display()
            ));
        }
        fixed.count += transaction.fixes.len();
        for (path, change) in transaction.changes {
            let content = as_text(&path, change.after)?;
            fixed.files.push(ChangedFile { path, content });
        }
    }
    Ok(fixed)
}

fn as_text(path: &Path, bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes)
        .map_err(|_| format!("{} is left unchanged: it is not UTF-8", path.display()))
}
