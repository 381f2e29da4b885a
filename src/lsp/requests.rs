//! Decodes a request about an open text, and hands it to its feature.

use std::sync::Arc;

use lsp_server::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::{Position, Range};
use super::workspace::Workspace;
use super::{Refusal, actions, completion, hover, navigation};
use crate::lint;
use crate::model::{Layer, Text};
use crate::project::{Loaded, Model, Project};
use crate::source::{Source, Span};

#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
struct Params {
    text_document: Identifier,
    position: Option<Position>,
    range: Option<Range>,
    new_name: Option<String>,
    #[serde(default)]
    context: Value,
}

#[derive(Deserialize)]
struct Identifier {
    uri: String,
}

pub struct Query<'w> {
    pub workspace: &'w Workspace,
    pub uri: String,
    pub source: Arc<Source>,
    /// The request's range or position, or else the whole text.
    pub span: Span,
    pub new_name: Option<String>,
    pub context: Value,
}

/// A top or bottom in the text.
pub struct Mention<'a> {
    pub layer: &'a Layer<'a>,
    pub name: &'a Text<'a>,
    pub slot: usize,
    pub is_top: bool,
}

pub fn mentions<'a>(layer: &'a Layer<'a>) -> impl Iterator<Item = Mention<'a>> {
    let of = move |names: &'a [Text<'a>], is_top| {
        names.iter().enumerate().map(move |(slot, name)| Mention {
            layer,
            name,
            slot,
            is_top,
        })
    };
    of(&layer.bottoms, false).chain(of(&layer.tops, true))
}

impl Query<'_> {
    pub fn range(&self, span: Span) -> Range {
        self.workspace.encoding.range(&self.source, span)
    }

    pub fn changes<'e>(&self, edits: impl IntoIterator<Item = (Span, &'e str)>) -> Value {
        let edits: Vec<_> = edits
            .into_iter()
            .map(|(span, text)| self.workspace.encoding.edit(&self.source, span, text))
            .collect();
        json!({ "changes": { &self.uri: edits } })
    }

    /// The nets that are written in this text.
    pub fn own_nets<'a>(
        &self,
        model: &Model<'a>,
    ) -> impl Iterator<Item = &'a crate::model::Net<'a>> + use<'a> {
        model.nets_in(model.document())
    }

    pub fn mention<'a>(&self, model: &Model<'a>) -> Option<Mention<'a>> {
        self.own_nets(model)
            .flat_map(|net| &net.layers)
            .flat_map(mentions)
            .find(|mention| mention.name.span.touches(self.span.start()))
    }
}

pub fn load<'p>(project: &'p Project, source: Arc<Source>) -> Result<Loaded<'p>, Refusal> {
    Loaded::new(project, source, true).map_err(|reason| (ErrorCode::RequestFailed, reason))
}

type Feature = fn(&Query, &Model) -> Result<Value, Refusal>;

pub fn answer(workspace: &Workspace, method: &str, params: Value) -> Result<Value, Refusal> {
    let (feature, needs_position): (Option<Feature>, bool) =
        match method.strip_prefix("textDocument/").unwrap_or_default() {
            "hover" => (Some(|query, model| Ok(hover::hover(query, model))), true),
            "inlayHint" => (
                Some(|query, model| Ok(hover::inlay_hints(query, model))),
                false,
            ),
            "definition" => (
                Some(|query, model| Ok(navigation::definition(query, model))),
                true,
            ),
            "references" => (
                Some(|query, model| Ok(navigation::references(query, model))),
                true,
            ),
            "prepareRename" => (
                Some(|query, model| Ok(navigation::prepare_rename(query, model))),
                true,
            ),
            "rename" => (Some(navigation::rename), true),
            "documentSymbol" => (
                Some(|query, model| Ok(navigation::outline(query, model))),
                false,
            ),
            "completion" => (None, true),
            "codeAction" => (None, false),
            _ => {
                return Err((
                    ErrorCode::MethodNotFound,
                    format!("caffelint has no method {method}"),
                ));
            }
        };
    let invalid = |reason: String| (ErrorCode::InvalidParams, reason);
    let Params {
        text_document: Identifier { uri },
        position,
        range,
        new_name,
        context,
    } = serde_json::from_value(params).map_err(|error| invalid(error.to_string()))?;
    let source = workspace
        .source(&uri)
        .ok_or_else(|| invalid(format!("{uri} is not open")))?;
    let span = match (position, range) {
        (Some(position), _) => Span::at(workspace.encoding.offset(&source, position)),
        (None, _) if needs_position => return Err(invalid("missing field `position`".to_owned())),
        (None, Some(range)) => workspace.encoding.span(&source, range),
        (None, None) => Span::new(0, source.bytes.len()),
    };
    let query = Query {
        workspace,
        uri,
        source: source.clone(),
        span,
        new_name,
        context,
    };
    let answer = || match feature {
        Some(feature) => {
            let project = workspace.project();
            let loaded = load(&project, source)?;
            let nets = loaded.nets();
            feature(&query, &Model::new(&loaded, &nets))
        }
        None if needs_position => completion::complete(&query),
        None => Ok(actions::actions(&query)),
    };
    lint::contained(&query.source.path, answer)
        .map_err(|reason| (ErrorCode::InternalError, reason))?
}
