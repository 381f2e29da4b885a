//! Definitions, references, renaming and the outline.

use lsp_server::ErrorCode;
use serde_json::{Value, json};

use super::Refusal;
use super::hover::node_of;
use super::protocol::CLASS_SYMBOL;
use super::rename_layer;
use super::requests::{Mention, Query, mentions};
use crate::base::files::Files;
use crate::base::source::Span;
use crate::base::wording::quoted;
use crate::caffe::model::{Format, NetSource, Solver};
use crate::project::Model;
use crate::report::{file_reference, inert};
use crate::text::syntax::literal;

fn location(query: &Query, span: Span) -> Value {
    json!({ "uri": query.uri, "range": query.range(span) })
}

/// A bottom may have another maker in each state.
pub fn definition(query: &Query, model: &Model) -> Value {
    if let Some(Mention {
        layer,
        name,
        slot,
        is_top,
    }) = query.mention(model)
    {
        if is_top {
            return json!([location(query, name.span)]);
        }
        let made = model.analyses.iter().filter_map(|analysis| {
            let bottom = analysis.graph.node(node_of(analysis, layer)?).bottoms[slot];
            let version = &analysis.graph.versions[analysis.graph.unsplit(bottom)];
            version.producer.map(|_| version.span)
        });
        let spans: std::collections::BTreeSet<Span> = made.collect();
        return spans
            .into_iter()
            .map(|span| location(query, span))
            .collect();
    }
    let file = model
        .solver
        .map(Solver::nets)
        .unwrap_or_default()
        .into_iter()
        .find_map(|net| match net.source {
            NetSource::File(name) if name.span.touches(query.span.start()) => {
                model.locator.find(&name.value)
            }
            _ => None,
        });
    let Some(path) = file else {
        return Value::Null;
    };
    let uri = file_reference(&query.workspace.files.identity(&path));
    json!([{ "uri": uri, "range": query.range(Span::at(0)) }])
}

/// Every top and bottom of the net that the cursor's blob is in.
fn of_its_net<'a>(query: &Query, model: &Model<'a>) -> impl Iterator<Item = Mention<'a>> + use<'a> {
    let at = query.span.start();
    query
        .own_nets(model)
        .filter(move |net| net.block.span().touches(at))
        .flat_map(|net| &net.layers)
        .flat_map(mentions)
}

pub fn references(query: &Query, model: &Model) -> Value {
    let Some(own) = query.mention(model) else {
        return Value::Null;
    };
    let mut found: Vec<Mention> = of_its_net(query, model)
        .filter(|other| other.name.value == own.name.value)
        .collect();
    if query.context["includeDeclaration"] == false {
        found.retain(|other| {
            !other.is_top
                || other
                    .layer
                    .bottoms
                    .iter()
                    .any(|bottom| bottom.value == own.name.value)
        });
    }
    found
        .iter()
        .map(|other| location(query, other.name.span))
        .collect()
}

pub fn prepare_rename(query: &Query, model: &Model) -> Value {
    let blob = query.mention(model).map(|own| own.name);
    let name = blob.or_else(|| rename_layer::name_at(query, model));
    name.map(|name| json!({ "range": query.range(name.span), "placeholder": name.value }))
        .into()
}

pub fn rename(query: &Query, model: &Model) -> Result<Value, Refusal> {
    let refuse = |reason: String| (ErrorCode::RequestFailed, reason);

    let name = query
        .new_name
        .as_deref()
        .map(|name| name.trim_matches('"'))
        .filter(|name| !name.is_empty())
        .ok_or_else(|| refuse("the new name is empty".into()))?;
    if let Some(old) = rename_layer::name_at(query, model) {
        return rename_layer::rename(query, model, &old.value, name).map_err(refuse);
    }
    let own = query
        .mention(model)
        .ok_or_else(|| refuse("only a layer's name, a top or a bottom can be renamed".into()))?;
    if name != own.name.value && of_its_net(query, model).any(|other| other.name.value == name) {
        return Err(refuse(format!(
            "the net already has a blob {}",
            quoted(name)
        )));
    }
    let text = literal::quote(name);
    Ok(query.changes(
        of_its_net(query, model)
            .filter(|other| other.name.value == own.name.value)
            .map(|other| (other.name.span, &*text)),
    ))
}

pub fn outline(query: &Query, model: &Model) -> Value {
    let layers = query.own_nets(model).flat_map(|net| &net.layers);
    let symbol = |layer: &crate::caffe::model::Layer| {
        let whole = if layer.format == Format::NetInput {
            layer.name.span
        } else {
            layer.block.span()
        };
        let heading = if whole.touches(layer.name.span.start()) {
            layer.name.span
        } else {
            whole
        };
        let name = if layer.name.value.trim().is_empty() {
            "(unnamed)"
        } else {
            &layer.name.value
        };
        if !query.workspace.client.takes_nested_symbols {
            return json!({ "name": inert(name), "kind": CLASS_SYMBOL, "location": location(query, whole) });
        }
        json!({
            "name": inert(name),
            "detail": inert(&layer.kind.value),
            "kind": CLASS_SYMBOL,
            "range": query.range(whole),
            "selectionRange": query.range(heading),
        })
    };
    layers.map(symbol).collect()
}
