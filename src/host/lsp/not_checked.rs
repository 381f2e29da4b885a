//! Shows the skipped checks as LSP code lenses (text above a line), so that they are not mixed with the diagnostics.

use serde::Serialize;

use super::protocol::Range;
use super::query::Query;
use crate::base::gap::{Cause, Remedy};
use crate::base::source::Span;
use crate::lint::{FileReport, NotChecked};
use crate::report::spelled_out;

#[derive(Serialize)]
pub struct CodeLens {
    range: Range,
    command: Caption,
}

/// An LSP command with an empty name, which editors show as plain text.
#[derive(Serialize)]
struct Caption {
    title: String,
    command: &'static str,
}

/// Tells the user how to enable a skipped check. The advice names a `caffelint.toml` setting or a comment, because an
/// editor has no command-line flags.
fn as_setting(remedy: &Remedy) -> String {
    let advice = match remedy {
        Remedy::GiveShape(wanted) => {
            return format!(
                "Add the comment \"# caffelint: shape {}={}\" with the real sizes.",
                wanted.blob, wanted.sizes
            );
        }
        Remedy::NameCard => "Set gpu or vram in caffelint.toml.",
        Remedy::GiveRoot => "Set root in caffelint.toml to the folder that Caffe is started in.",
        Remedy::GiveWeights => "Set weights or from-scratch in caffelint.toml.",
        Remedy::ChooseState => "Set phase, stage and level in caffelint.toml.",
        other => return crate::report::not_checked::as_flag(other),
    };
    advice.to_owned()
}

/// Returns a code lens for each skipped check. One that concerns the whole file is shown above the first line.
pub fn lenses(query: &Query) -> Vec<CodeLens> {
    let (project, path) = (query.workspace.project(), &query.source.path);
    let excluded = project
        .is_excluded(path)
        .then(|| FileReport::passed_over(&project, path.clone(), Cause::Excluded));
    let Some(report) = excluded
        .as_ref()
        .or(query.workspace.reports.get(&query.uri))
    else {
        return Vec::new();
    };
    let lens = |NotChecked { gap, .. }: &NotChecked| {
        let advice = match gap.cause.remedy() {
            Remedy::CheckByHand => gap.cause.reason(),
            remedy => as_setting(&remedy),
        };
        let title = format!("Not checked: {}. {advice}", gap.cause.subject());
        CodeLens {
            range: query.range(gap.span.unwrap_or(Span::at(0))),
            command: Caption {
                title: spelled_out(&title).into_owned(),
                command: "",
            },
        }
    };
    report.not_checked.iter().map(lens).collect()
}
