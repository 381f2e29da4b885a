//! `caffelint triage --plot` on a pasted log.

use std::path::Path;
use std::sync::Arc;

use serde::Serialize;

use super::plain_text;
use super::workspace::Workspace;
use crate::lint;
use crate::report::{self, PageFormat, chart};
use crate::triage::{Curves, Evidence, Verdict};

#[derive(Serialize)]
pub struct Triaged {
    causes: Vec<String>,
    text: String,
    curves: Option<String>,
}

pub fn run(workspace: &Workspace, log: &str, model: Option<&Path>) -> Result<Triaged, String> {
    let evidence = Evidence::gather(log.as_bytes())
        .map_err(|error| format!("cannot read the log: {error}"))?;
    let mut settings = workspace.settings.clone();
    evidence.complete(&mut settings.model);
    let project = lint::project(&workspace.files, settings.clone());
    let model = model
        .map(|path| project.read(path).map(Arc::new))
        .transpose()?;
    let verdict = Verdict::of(&evidence, "log".as_ref(), model, &project, &settings.model)?;
    let found = &verdict.findings;
    // The page draws the curves, so the text goes without its chart.
    let mut text = plain_text(|out, terminal| {
        report::triage::write(
            out,
            &verdict,
            &Curves::default(),
            PageFormat::Pretty,
            terminal,
        )
    });
    let left_out = verdict.left_out.iter().cloned();
    for remark in left_out.chain(project.take_errors()) {
        text += &format!("\nnote: {}\n", report::inert(&remark));
    }
    Ok(Triaged {
        causes: found.iter().map(|one| one.cause.name.clone()).collect(),
        text,
        curves: chart::svg::draw(&evidence.curves, found),
    })
}
