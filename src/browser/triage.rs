//! `caffelint triage --plot` on a pasted log.

use std::path::Path;
use std::sync::Arc;

use serde_json::{Value, json};

use super::workspace::{PLAIN_TEXT, Workspace};
use crate::base::source::Source;
use crate::lint;
use crate::report::{self, PageFormat, chart};
use crate::triage::{Evidence, Linted, diagnose};

pub fn run(workspace: &Workspace, log: &str, model: Option<&Path>) -> Result<Value, String> {
    let evidence = Evidence::gather(log.as_bytes()).map_err(|error| error.to_string())?;
    let mut settings = workspace.settings.clone();
    evidence.complete(&mut settings.model);
    let project = lint::project(&workspace.files, settings.clone());
    let printed = |text: String| Arc::new(Source::new("log", text.into()));
    let sources = match model {
        Some(path) => vec![Arc::new(project.read(path)?)],
        None => evidence
            .printed
            .prototxts()
            .into_iter()
            .map(printed)
            .collect(),
    };
    let found = diagnose(&evidence, &settings.model, &Linted::of(&project, sources)?);
    let mut text = Vec::new();
    report::triage::write(
        &mut text,
        &found,
        &evidence.curves,
        PageFormat::Pretty,
        PLAIN_TEXT,
    )
    .map_err(|error| error.to_string())?;
    Ok(json!({
        "causes": Value::from_iter(found.iter().map(|one| json!(one.cause.name))),
        "text": String::from_utf8_lossy(&text),
        "curves": chart::svg::draw(&evidence.curves, &found),
    }))
}
