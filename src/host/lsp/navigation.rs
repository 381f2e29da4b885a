//! Definitions, references, renaming and the outline.

use super::protocol::{
    DocumentSymbol, Location, PrepareRenameResult, RenameEdit, RequestError, Symbol,
    SymbolInformation, SymbolKind, TextDocumentEdit, VersionedDocument, WorkspaceEdit,
};
use super::query::{BlobUse, Query, blob_uses, node_of};
use super::rename_layer;
use crate::base::source::Span;
use crate::base::wording::quoted;
use crate::caffe::model::{Format, NetSource, Solver};
use crate::project::Model;
use crate::report::inert;
use crate::text::syntax::literal;

fn location(query: &Query, span: Span) -> Location {
    Location {
        uri: query.uri.clone(),
        range: query.range(span),
    }
}

/// Handles "go to definition" for a blob name or a net's path. A bottom can have several definitions, because a
/// different layer can produce it in each phase or stage.
pub fn definition(query: &Query, model: &Model) -> Option<Vec<Location>> {
    if let Some(BlobUse {
        layer,
        name,
        slot,
        is_top,
    }) = query.blob_at_cursor(model)
    {
        if is_top {
            return Some(vec![location(query, name.span)]);
        }
        let made = model.analyses.iter().filter_map(|analysis| {
            let bottom = analysis.graph.node(node_of(analysis, layer)?).bottoms[slot];
            let version = &analysis.graph.versions[analysis.graph.unsplit(bottom)];
            version.producer.map(|_| version.span)
        });
        let spans: std::collections::BTreeSet<Span> = made.collect();
        return Some(
            spans
                .into_iter()
                .map(|span| location(query, span))
                .collect(),
        );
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
    let uri = query.workspace.documents.uri_of(&file?);
    Some(vec![Location {
        uri,
        range: query.range(Span::at(0)),
    }])
}

/// Returns every top and bottom of the net that contains the cursor.
fn of_its_net<'a>(query: &Query, model: &Model<'a>) -> impl Iterator<Item = BlobUse<'a>> + use<'a> {
    let at = query.span.start();
    query
        .own_nets(model)
        .filter(move |net| net.block.span().touches(at))
        .flat_map(|net| &net.layers)
        .flat_map(blob_uses)
}

pub fn references(query: &Query, model: &Model) -> Option<Vec<Location>> {
    let own = query.blob_at_cursor(model)?;
    let mut found: Vec<BlobUse> = of_its_net(query, model)
        .filter(|other| other.name.value == own.name.value)
        .collect();
    if query.context.include_declaration == Some(false) {
        found.retain(|other| {
            !other.is_top
                || other
                    .layer
                    .bottoms
                    .iter()
                    .any(|bottom| bottom.value == own.name.value)
        });
    }
    Some(
        found
            .iter()
            .map(|other| location(query, other.name.span))
            .collect(),
    )
}

pub fn prepare_rename(query: &Query, model: &Model) -> Option<PrepareRenameResult> {
    let blob = query.blob_at_cursor(model).map(|own| own.name);
    let name = blob.or_else(|| rename_layer::name_at(query, model))?;
    Some(PrepareRenameResult {
        range: query.range(name.span),
        placeholder: name.value.to_string(),
    })
}

pub fn rename(query: &Query, model: &Model) -> Result<RenameEdit, RequestError> {
    let WorkspaceEdit { changes } = rename_at_cursor(query, model)?;
    if !query.workspace.client.takes_versioned_edits {
        return Ok(RenameEdit::Changes(changes));
    }
    let with_version = |(uri, edits)| {
        let version = query
            .workspace
            .documents
            .open
            .get(&uri)
            .map(|open| open.version);
        TextDocumentEdit {
            text_document: VersionedDocument { uri, version },
            edits,
        }
    };
    Ok(RenameEdit::DocumentChanges(
        changes.into_iter().map(with_version).collect(),
    ))
}

fn rename_at_cursor(query: &Query, model: &Model) -> Result<WorkspaceEdit, RequestError> {
    let name = query
        .new_name
        .as_deref()
        .map(|name| name.trim_matches('"'))
        .filter(|name| !name.is_empty())
        .ok_or_else(|| RequestError::failed("the new name is empty"))?;
    if let Some(old) = rename_layer::name_at(query, model) {
        return rename_layer::rename(query, model, &old.value, name).map_err(RequestError::failed);
    }
    let own = query.blob_at_cursor(model).ok_or_else(|| {
        RequestError::failed("only a layer's name, a top or a bottom can be renamed")
    })?;
    if name != own.name.value && of_its_net(query, model).any(|other| other.name.value == name) {
        return Err(RequestError::failed(format!(
            "the net already has a blob {}",
            quoted(name)
        )));
    }
    let text = literal::quote(name);
    Ok(query.edit(
        of_its_net(query, model)
            .filter(|other| other.name.value == own.name.value)
            .map(|other| (other.name.span, &*text)),
    ))
}

pub fn outline(query: &Query, model: &Model) -> Vec<Symbol> {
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
            return Symbol::Flat(SymbolInformation {
                name: inert(name).to_string(),
                kind: SymbolKind::Class,
                location: location(query, whole),
            });
        }
        Symbol::Nested(DocumentSymbol {
            name: inert(name).to_string(),
            detail: inert(&layer.kind.value).to_string(),
            kind: SymbolKind::Class,
            range: query.range(whole),
            selection_range: query.range(heading),
        })
    };
    layers.map(symbol).collect()
}
