//! Changes the class count of a model's nets, as edits to their text.
//!
//! `consumers` finds the layers that take classes, and `trace` follows those back to the layers that make them, then
//! forward to whatever else reads the resized blobs.

mod consumers;
mod draft;
mod names;
mod trace;

use std::sync::Arc;

use rustc_hash::{FxHashMap, FxHashSet};

use crate::analysis::Analysis;
use crate::disk::Overlay;
use crate::fault::FaultKind;
use crate::files::label_map;
use crate::finding::{Finding, Severity};
use crate::lint::fix::{Change, Changes};
use crate::lint::{self, FileReport};
use crate::model::Kind;
use crate::project::{Loaded, Model, Project};
use crate::source::Source;
use crate::wording::counted;
use draft::{Draft, Heads};
use trace::Trace;

/// The new texts, and what the user should know of them.
pub struct Outcome {
    pub changes: Changes,
    pub remarks: Vec<String>,
}

/// `project` reads the files as they are, and `project_of` gives its like for other texts.
pub fn set(
    project: &Project,
    project_of: impl Fn(&Overlay) -> Project<'_>,
    sources: &[Arc<Source>],
    count: i64,
) -> Result<Outcome, String> {
    let drafts = draft_all(project, sources, count)?;
    if drafts.iter().all(|draft| draft.counts.is_empty()) {
        return Err("no net with classes is among the paths. Name the nets' own files".to_owned());
    }
    let mut outcome = names::apply(&drafts, count)?;
    let mut edited = Overlay::default();
    for (path, change) in &outcome.changes {
        edited.set(path, change.after.clone());
    }
    check_result(project, &project_of(&edited), sources, &drafts, count)?;
    for source in sources {
        let is_net = drafts.iter().any(|draft| draft.source.path == source.path);
        if !is_net
            && let Ok(mapped) = label_map::class_count(source)
            && mapped != count
        {
            outcome.remarks.push(format!(
                "{} is left as it is: edit this label map, which has {}",
                source.path.display(),
                counted(mapped, "class")
            ));
        }
    }
    Ok(outcome)
}

/// A deploy net may end in bare scores, so a first round learns from the other nets which layers make those.
fn draft_all(project: &Project, sources: &[Arc<Source>], count: i64) -> Result<Vec<Draft>, String> {
    let none = Heads::default();
    let mut known = Heads::default();
    for source in sources {
        if let Some(draft) = draft_file(project, source, count, &none)? {
            known.extend(draft.heads);
        }
    }
    let mut drafts = Vec::new();
    for source in sources {
        let Some(draft) = draft_file(project, source, count, &known)? else {
            continue;
        };
        if draft.counts.is_empty() && !draft.only_proposes {
            return Err(format!(
                "{}: no softmax, classification loss or detection layer shows which outputs are \
                 classes. Give its training net too, or leave the file out",
                source.path.display()
            ));
        }
        drafts.push(draft);
    }
    Ok(drafts)
}

/// `None` for a file that is no net.
fn draft_file(
    project: &Project,
    source: &Arc<Source>,
    count: i64,
    known: &Heads,
) -> Result<Option<Draft>, String> {
    let loaded = Loaded::new(project, source.clone(), false)?;
    let nets = loaded.nets();
    let document = loaded.first();
    if document.kind != Kind::Net {
        if nets.iter().any(|net| net.block.document.id == document.id) {
            let path = source.path.display();
            return Err(format!(
                "{path} holds a net inside a solver. Move the net to its own file"
            ));
        }
        return Ok(None);
    }
    if source.was_utf16 {
        let path = source.path.display();
        return Err(format!(
            "{path} is UTF-16, which Caffe cannot read. Convert it with --fix first"
        ));
    }
    let model = Model::new(&loaded, &nets);
    let mut draft = Draft::new(source.clone(), count);
    for analysis in &model.analyses {
        refuse_faulty(analysis, source)?;
        draft
            .faults
            .extend(analysis.faults.iter().map(|fault| fault.finding.clone()));
        let mut trace = Trace::new(analysis, &mut draft);
        consumers::follow(&mut trace)?;
        trace.follow_known(known)?;
        trace.forward()?;
    }
    draft.check_rest(&nets[0])?;
    Ok(Some(draft))
}

/// Sizes that disagree, or text that cannot be read, leave the present count in doubt.
fn refuse_faulty(analysis: &Analysis, source: &Source) -> Result<(), String> {
    let document = analysis.net.block.document;
    for fault in document.faults.iter().chain(&analysis.faults) {
        let is_telling = matches!(
            fault.kind,
            FaultKind::Syntax | FaultKind::Shape | FaultKind::DetectionHead
        );
        if is_telling && fault.aborts() {
            return Err(format!(
                "{}. Mend that first",
                described(source, &fault.finding)
            ));
        }
    }
    Ok(())
}

fn described(source: &Source, finding: &Finding) -> String {
    let line = source.position(finding.span.start()).line;
    format!("{}:{line}: {}", source.path.display(), finding.message)
}

/// The new texts must have no new error, and must show the new count when they are traced afresh.
fn check_result(
    before: &Project,
    after: &Project,
    sources: &[Arc<Source>],
    drafts: &[Draft],
    count: i64,
) -> Result<(), String> {
    let mut new_sources = Vec::new();
    for source in sources {
        new_sources.push(Arc::new(after.read(&source.path)?));
    }
    refuse_new_errors(&lint_all(before, sources)?, &lint_all(after, &new_sources)?)?;
    let again = draft_all(after, &new_sources, count)
        .map_err(|reason| format!("the result would not be sound: {reason}"))?;
    for (old, new) in drafts.iter().zip(&again) {
        // The settings may hide a rule, or a fork may soften it.
        let lines: FxHashSet<_> = old
            .faults
            .iter()
            .map(|fault| old.source.position(fault.span.start()).line)
            .collect();
        let is_new =
            |fault: &&Finding| !lines.contains(&new.source.position(fault.span.start()).line);
        if new.faults.len() > old.faults.len()
            && let Some(fault) = new.faults.iter().find(is_new)
        {
            return Err(format!(
                "the result would have a new fault: {}",
                described(&new.source, fault)
            ));
        }
        if let Some(span) = new.edits.keys().next() {
            let finding = Finding::new(*span, "it is not certain how this depends on the classes");
            return Err(described(&new.source, &finding));
        }
    }
    Ok(())
}

fn lint_all(project: &Project, sources: &[Arc<Source>]) -> Result<Vec<FileReport>, String> {
    let mut reports = Vec::new();
    for source in sources {
        reports.extend(lint::lint(project, source.clone(), false, None)?);
    }
    Ok(lint::merge(reports))
}

fn refuse_new_errors(before: &[FileReport], after: &[FileReport]) -> Result<(), String> {
    let errors =
        |reports| lint::located(reports).filter(|(_, found)| found.severity == Severity::Error);
    let mut excused: FxHashMap<_, usize> = FxHashMap::default();
    for (source, found) in errors(before) {
        *excused.entry((&source.path, found.rule.name)).or_default() += 1;
    }
    for (source, found) in errors(after) {
        match excused.get_mut(&(&source.path, found.rule.name)) {
            Some(left) if *left > 0 => *left -= 1,
            _ => {
                return Err(format!(
                    "the result would have a new error: {} ({}). Change that first",
                    described(source, &found.finding),
                    found.rule.name
                ));
            }
        }
    }
    Ok(())
}

fn change_of(source: &Source, after: Vec<u8>, edits: usize) -> Change {
    Change {
        before: source.bytes.to_vec(),
        after,
        fixes: edits,
        is_unfinished: false,
    }
}
