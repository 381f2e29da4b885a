//! Renames a layer in every net of its model, since weights go by that name.

use serde_json::{Map, Value, json};

use super::requests::Query;
use crate::base::fault::FaultKind;
use crate::base::source::Source;
use crate::base::wording::quoted;
use crate::caffe::model::{Format, Net, Text};
use crate::project::{Model, ModelFile, Unpaired};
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

pub fn rename(query: &Query, model: &Model, old: &str, new: &str) -> Result<Value, String> {
    let all_nets = model.set.nets();
    let mut changes = Map::new();
    for (id, file) in model.set.files.iter().enumerate() {
        check_reach(file)?;
        let source = &file.document().source;
        let edits = edits(query, source, all_nets.of(id), old, new)?;
        let uri = if id == 0 {
            query.uri.clone()
        } else {
            query.workspace.uri_of(source)
        };
        if !edits.is_empty() {
            changes.insert(uri, edits.into());
        }
    }
    Ok(json!({ "changes": changes }))
}

/// A net that keeps the old name would silently lose its weights.
fn check_reach(file: &ModelFile) -> Result<(), String> {
    let document = file.document();
    let path = document.source.path.display();
    if let Some(lost) = file.lost_nets.first() {
        return Err(format!(
            "{path} names the net {}, which could not be read and would keep the old name",
            quoted(&lost.name)
        ));
    }
    if matches!(file.unpaired, Some(Unpaired::FolderTooLarge)) {
        return Err(format!(
            "the folder of {path} holds too much to find the model's other nets"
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

fn edits(
    query: &Query,
    source: &Source,
    nets: &[Net],
    old: &str,
    new: &str,
) -> Result<Vec<Value>, String> {
    let layers = nets.iter().flat_map(|net| &net.layers);
    let names: Vec<_> = layers
        .filter(|layer| layer.format != Format::NetInput)
        .map(|layer| &layer.name)
        .collect();
    let has = |wanted: &str| names.iter().any(|name| name.value == wanted);
    if old != new && has(old) && has(new) {
        return Err(format!(
            "{} already has a layer {}",
            source.path.display(),
            quoted(new)
        ));
    }
    let text = literal::quote(new);
    let renamed = names.iter().filter(|name| name.value == old);
    Ok(renamed
        .map(|name| {
            json!(
                query
                    .workspace
                    .client
                    .encoding
                    .edit(source, name.span, &text)
            )
        })
        .collect())
}
