//! Changes the class count of a model's nets by editing their text.
//!
//! `readers` finds the layers that read class scores. `tasks` groups those layers by their labels and chooses the
//! groups to change. `consumers` starts from the chosen layers, `trace` walks back to the heads that produce the
//! scores, and `forward` updates the other readers of the resized blobs. `leftovers` and `partners` report what the
//! user must still change.

mod consumers;
mod draft;
mod forward;
mod leftovers;
mod names;
mod nets;
mod partners;
mod readers;
mod targets;
mod tasks;
mod trace;
mod verify;

use std::collections::BTreeSet;
use std::sync::Arc;

use crate::base::files::Overlay;
use crate::base::source::Source;
use crate::base::wording::counted;
use crate::lint::fix::Changes;
use crate::project::Project;
use draft::{Draft, Heads};
use nets::NetFile;
use tasks::Chosen;
use trace::Trace;

/// The edited files, and the remarks to show to the user.
pub struct Outcome {
    pub changes: Changes,
    pub remarks: Vec<String>,
}

/// Computes the edits that give the nets in `sources` `count` classes. It writes nothing.
///
/// `project` reads the files in `saved`. `project_of` builds a second project, for checking the edited files. `layers`
/// are the names given with `--layer`.
pub fn set(
    project: &Project,
    saved: &Overlay,
    project_of: impl Fn(&Overlay) -> Project<'_>,
    sources: &[Arc<Source>],
    count: i64,
    layers: &[String],
) -> Result<Outcome, String> {
    let (drafts, mut named, left) = nets::with_files(project, sources, |files| {
        let named = tasks::resolve_names(files, layers)?;
        let drafts = draft_all(files, count, &named)?;
        tasks::check_choice(files, &drafts, &named)?;
        let left = leftovers::remarks(files, &drafts);
        Ok((drafts, named, left))
    })?;
    let mut outcome = names::apply(&drafts, count)?;
    let mut edited = saved.clone();
    for (path, change) in &outcome.changes {
        edited.set(path, change.after.clone());
    }
    let renamed = |name: &String| format!("{}{}", names::stem(name), names::suffix(count));
    named.extend(named.iter().map(renamed).collect::<Vec<_>>());
    verify::check_result(
        project,
        &project_of(&edited),
        sources,
        &drafts,
        count,
        &named,
    )?;
    outcome.remarks.extend(left);
    outcome
        .remarks
        .extend(partners::remarks(project, sources, &drafts, count));
    if drafts.iter().any(|draft| draft.has_background) {
        outcome.remarks.push(background_remark(count));
    }
    Ok(outcome)
}

/// Users often forget to count the background, and then have one class too few.
fn background_remark(count: i64) -> String {
    format!(
        "this detector counts the background as a class, so {count} means the background and {} of objects. For {} \
         of objects, run \
         `caffelint set-classes {}`",
        counted(count - 1, "class"),
        counted(count, "class"),
        count + 1
    )
}

/// Plans the edits in two passes. The first pass finds the layers that produce class scores. The second finds the same
/// layers in deploy nets that have no Softmax to identify them.
fn draft_all(
    files: &[NetFile],
    count: i64,
    named: &BTreeSet<String>,
) -> Result<Vec<Draft>, String> {
    let chosen = tasks::choose(files, named)?;
    let mut known = Heads::default();
    for (file, chosen) in files.iter().zip(&chosen) {
        known.extend(draft_file(file, chosen, count, &Heads::default(), &BTreeSet::new())?.heads);
    }
    files
        .iter()
        .zip(&chosen)
        .map(|(file, chosen)| draft_file(file, chosen, count, &known, named))
        .collect()
}

fn draft_file(
    file: &NetFile,
    chosen: &Chosen,
    count: i64,
    known: &Heads,
    named: &BTreeSet<String>,
) -> Result<Draft, String> {
    let mut draft = Draft::new(file.source.clone(), count);
    for state in &file.states {
        let faults = state.analysis.faults.iter();
        draft
            .faults
            .extend(faults.map(|fault| fault.finding.clone()));
        let readers: Vec<_> = state
            .readers
            .iter()
            .filter(|reader| chosen.has(reader))
            .collect();
        let mut trace = Trace::new(&state.analysis, &mut draft);
        consumers::follow(&mut trace, &readers, chosen.is_default)?;
        trace.follow_known(known, !readers.is_empty())?;
        trace.follow_named(named)?;
        forward::adapt_readers(&mut trace)?;
    }
    draft.check_untraced(file.net)?;
    Ok(draft)
}
