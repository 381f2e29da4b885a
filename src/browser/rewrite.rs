//! The requests that change texts: `fmt` and `check --fix`.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::workspace::Workspace;
use crate::base::files::Overlay;
use crate::caffe::model::Kind;
use crate::lint::{self, Filter};
use crate::project::ModelSet;
use crate::text::format;
use crate::triage::has_glog_line;

pub fn format(workspace: &Workspace, path: &Path) -> Result<Value, String> {
    let source = workspace.project().read(path)?;
    as_text(path, format::formatted(path, &source.bytes)?).map(Value::String)
}

pub fn fix_all(
    workspace: &Workspace,
    active: Option<&Path>,
    allows_unsafe: bool,
) -> Result<Value, String> {
    let project = workspace.project();
    let is_model = |path: &&Path| {
        let source = project
            .read(path)
            .ok()
            .filter(|source| !has_glog_line(&source.bytes));
        let set = source.and_then(|source| ModelSet::alone(&project, Arc::new(source)).ok());
        set.is_some_and(|set| set.first().kind != Kind::Other)
    };
    let inputs = workspace.inputs(&project, active.filter(is_model));
    let check = |files: &Overlay| {
        let project = lint::project(files, workspace.settings.clone());
        lint::check(&project, &inputs, &Filter::default(), false).reports
    };
    let files = Overlay::on(workspace.files.clone());
    let may_change = |path: &Path| workspace.is_text(path) && !project.is_excluded(path);
    let changes = lint::fix::settle(&files, &check(&files), allows_unsafe, may_change, check);
    let mut count = 0;
    let mut changed = Vec::new();
    for (path, change) in changes {
        if !change.has_new_syntax_error() {
            count += change.fixes;
            changed.push(
                json!({ "path": path.to_string_lossy(), "content": as_text(&path, change.after)? }),
            );
        }
    }
    Ok(json!({ "files": changed, "count": count }))
}

fn as_text(path: &Path, bytes: Vec<u8>) -> Result<String, String> {
    String::from_utf8(bytes)
        .map_err(|_| format!("{} is left unchanged: it is not UTF-8", path.display()))
}
