//! Renames a layer in every net of its model, because Caffe matches weights to layers by name.

use std::collections::BTreeSet;
use std::path::Path;

use memchr::memmem;

use super::protocol::WorkspaceEdit;
use super::query::Query;
use crate::base::fault::FaultKind;
use crate::base::files::folder_of;
use crate::base::source::Span;
use crate::base::wording::quoted;
use crate::caffe::model::{Format, Kind, Net, Text};
use crate::project::{Finder, MOST_NETS, Model, ModelFile, ModelSet, Unpaired};
use crate::text::syntax::literal;

pub fn name_at<'a>(query: &Query, model: &Model<'a>) -> Option<&'a Text<'a>> {
    let mut layers = query.own_nets(model).flat_map(|net| &net.layers);
    let layer = layers.find(|layer| {
        layer.format != Format::NetInput
            && !layer.name.value.is_empty()
            && layer.name.span.touches(query.span.start())
    })?;
    Some(&layer.name)
}

pub fn rename(query: &Query, model: &Model, old: &str, new: &str) -> Result<WorkspaceEdit, String> {
    let documents = &query.workspace.documents;
    let all_nets = model.set.nets();
    let text = literal::quote(new);
    let mut rename = WorkspaceEdit::default();
    for (id, file) in model.set.files.iter().enumerate() {
        check_reach(file)?;
        let source = &file.document().source;
        let path = source.path.display();
        // Refuse the rename if the new name is already taken, even in a net without the old name. Caffe would load the
        // same weights into both layers.
        if old != new && !places_of(all_nets.of(id), new).is_empty() {
            return Err(format!("{path} already has a layer {}", quoted(new)));
        }
        let places = places_of(all_nets.of(id), old);
        if places.is_empty() {
            continue;
        }
        let uri = if id == 0 {
            Some(query.uri.clone())
        } else {
            documents.uri_to_edit(source)
        };
        let uri =
            uri.ok_or_else(|| format!("{path} is not plain UTF-8, and would keep the old name"))?;
        let edits = places
            .into_iter()
            .map(|span| documents.encoding.edit(source, span, &text));
        rename.changes.insert(uri, edits.collect());
    }
    check_neighbours(model.set, old)?;
    Ok(rename)
}

/// Returns the span of each layer name that equals `name`.
fn places_of(nets: &[Net], name: &str) -> Vec<Span> {
    let layers = nets.iter().flat_map(|net| &net.layers);
    layers
        .filter(|layer| layer.format != Format::NetInput && layer.name.value == name)
        .map(|layer| layer.name.span)
        .collect()
}

/// Fails if the rename might miss a net of this file's model. A net that keeps the old name would
/// silently lose the layer's weights.
fn check_reach(file: &ModelFile) -> Result<(), String> {
    let document = file.document();
    let path = document.source.path.display();
    if let Some(lost) = file.lost_nets.first() {
        return Err(format!(
            "{path} names the net {}, which could not be read and would keep the old name",
            quoted(&lost.name)
        ));
    }
    if file
        .solver()
        .is_some_and(|solver| solver.nets().len() > MOST_NETS)
    {
        return Err(format!(
            "{path} has too many nets to rename the layer in all of them"
        ));
    }
    if file.may_lack_a_solver {
        return Err(format!(
            "the project of {path} is too large to search for its solver's other nets"
        ));
    }
    if matches!(file.unpaired, Some(Unpaired::FolderTooLarge)) {
        return Err(format!(
            "the folder of {path} is too large to search for the model's other nets"
        ));
    }
    if document.source.was_utf16
        || document.faults.iter().any(|fault| {
            fault.aborts() && matches!(fault.kind, FaultKind::Syntax | FaultKind::Brace)
        })
    {
        return Err(format!(
            "part of {path} cannot be read, and could keep the old name"
        ));
    }
    Ok(())
}

/// Fails if another file in the same folder uses the old layer name and might belong to this model. The rename would
/// not change that file.
fn check_neighbours(set: &ModelSet, old: &str) -> Result<(), String> {
    let project = set.project;
    let finder = Finder::new(project, &[]);
    let has_old_name = |path: &Path| {
        let bytes = project.files.bytes(path).unwrap_or_default();
        let is_quoted_in =
            |quote: char| memmem::find(&bytes, format!("{quote}{old}{quote}").as_bytes()).is_some();
        is_quoted_in('"') || is_quoted_in('\'')
    };
    let folders: BTreeSet<_> = set
        .files
        .iter()
        .map(|file| folder_of(file.identity()))
        .collect();
    for folder in folders {
        for path in project.prototxts_in(&folder).iter() {
            if !contains(set, path)
                && has_old_name(path)
                && let Ok(Some(other)) = finder.take_set(path)
                && may_belong_to(&other, set)
            {
                return Err(format!(
                    "{} may be part of the model, and would keep the old name",
                    path.display()
                ));
            }
        }
    }
    Ok(())
}

fn contains(set: &ModelSet, identity: &Path) -> bool {
    set.files.iter().any(|file| file.identity() == identity)
}

/// Returns true if the files in `other` might belong to the same model as those in `set`. The normal search for related
/// files misses nets with syntax errors, nets written inside a solver, and very long solvers.
fn may_belong_to(other: &ModelSet, set: &ModelSet) -> bool {
    let is_lone_net = |set: &ModelSet| set.files.len() == 1 && set.first().kind == Kind::Net;
    let has_inline_net = |set: &ModelSet| {
        let nets = set.nets();
        let mut files = set.files.iter().enumerate();
        files.any(|(id, file)| file.solver().is_some() && !nets.of(id).is_empty())
    };
    let is_unparsable = other.first().faults.iter().any(|fault| fault.aborts());
    is_lone_net(other) && (is_unparsable || has_inline_net(set))
        || is_lone_net(set) && has_inline_net(other)
        || other
            .files
            .iter()
            .any(|file| contains(set, file.identity()))
}
