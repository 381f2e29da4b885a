//! Renames a layer in a net and in the nets that it is paired with, since weights go by that name.

use std::collections::BTreeSet;
use std::path::PathBuf;

use serde_json::{Map, Value, json};

use super::requests::Query;
use crate::model::{Format, Text};
use crate::project::Model;
use crate::syntax::literal;
use crate::wording::quoted;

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
    let mut changes = Map::new();
    changes.insert(query.uri.clone(), edits(query, model, old, new)?.into());
    for path in relatives(model) {
        let in_partner = |partner: &Model| {
            let uri = query.workspace.uri_of(&partner.document().source);
            edits(query, partner, old, new).map(|edits| (uri, edits))
        };
        if let Some((uri, edits)) = model.project.with_model(&path, in_partner).transpose()?
            && !edits.is_empty()
        {
            changes.insert(uri, edits.into());
        }
    }
    Ok(json!({ "changes": changes }))
}

/// The training net and all of its deploy nets, but for the file itself.
fn relatives(model: &Model) -> BTreeSet<PathBuf> {
    let project = model.project;
    let own = &model.document().source.path;
    let training = project.training_partner(own).unwrap_or(own.clone());
    let mut paths = project.deploy_partners(&training);
    paths.push(training);
    let mut paths: BTreeSet<_> = paths
        .iter()
        .map(|path| project.files.identity(path))
        .collect();
    paths.remove(&project.files.identity(own));
    paths
}

fn edits(query: &Query, model: &Model, old: &str, new: &str) -> Result<Vec<Value>, String> {
    let source = &model.document().source;
    let layers = model.nets_in(model.document()).flat_map(|net| &net.layers);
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
