//! Decodes a request about an open text, and hands it to its feature.

use std::sync::Arc;

use lsp_server::ErrorCode;
use serde::Deserialize;
use serde_json::{Value, json};

use super::protocol::{Position, Range};
use super::workspace::Workspace;
use super::{Refusal, actions, completion, formatting, hover, navigation};
use crate::base::source::{Source, Span};
use crate::caffe::model::{Layer, Text};
use crate::lint;
use crate::project::{Model, ModelSet, Project};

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
        self.workspace.client.encoding.range(&self.source, span)
    }

    pub fn changes<'e>(&self, edits: impl IntoIterator<Item = (Span, &'e str)>) -> Value {
        let edits: Vec<_> = edits
            .into_iter()
            .map(|(span, text)| {
                self.workspace
                    .client
                    .encoding
                    .edit(&self.source, span, text)
            })
            .collect();
        json!({ "changes": { &self.uri: edits } })
    }

    /// The nets that are written in this text.
    pub fn own_nets<'a>(
        &self,
        model: &Model<'a>,
    ) -> impl Iterator<Item = &'a crate::caffe::model::Net<'a>> + use<'a> {
        model.nets_in(model.document())
    }

    pub fn mention<'a>(&self, model: &Model<'a>) -> Option<Mention<'a>> {
        self.own_nets(model)
            .flat_map(|net| &net.layers)
            .flat_map(mentions)
            .find(|mention| mention.name.span.touches(self.span.start()))
    }
}

pub fn load<'p>(project: &'p Project, source: Arc<Source>) -> Result<ModelSet<'p>, Refusal> {
    ModelSet::around(project, source).map_err(|reason| (ErrorCode::RequestFailed, reason))
}

enum Feature {
    /// It needs the analysis of the text as it is.
    OfModel(fn(&Query, &Model) -> Value),
    OfText(fn(&Query) -> Value),
    Completion,
    Rename,
}

/// With whether its request must have a position.
fn feature_of(method: &str) -> Option<(Feature, bool)> {
    Some(match method.strip_prefix("textDocument/")? {
        "hover" => (Feature::OfModel(hover::hover), true),
        "inlayHint" => (Feature::OfModel(hover::inlay_hints), false),
        "definition" => (Feature::OfModel(navigation::definition), true),
        "references" => (Feature::OfModel(navigation::references), true),
        "prepareRename" => (Feature::OfModel(navigation::prepare_rename), true),
        "rename" => (Feature::Rename, true),
        "documentSymbol" => (Feature::OfModel(navigation::outline), false),
        "completion" => (Feature::Completion, true),
        "codeAction" => (Feature::OfText(actions::actions), false),
        "formatting" => (Feature::OfText(formatting::edits), false),
        _ => return None,
    })
}

fn with_model<T>(query: &Query, look: impl FnOnce(&Query, &Model) -> T) -> Result<T, Refusal> {
    let project = query.workspace.project();
    let set = load(&project, query.source.clone())?;
    let nets = set.nets();
    Ok(look(query, &Model::new(&set, &nets)))
}

pub fn answer(workspace: &Workspace, method: &str, params: Value) -> Result<Value, Refusal> {
    let Some((feature, needs_position)) = feature_of(method) else {
        return Err((
            ErrorCode::MethodNotFound,
            format!("caffelint has no method {method}"),
        ));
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
    let encoding = workspace.client.encoding;
    let span = match (position, range) {
        (Some(position), _) => Span::at(encoding.offset(&source, position)),
        (None, _) if needs_position => return Err(invalid("missing field `position`".to_owned())),
        (None, Some(range)) => encoding.span(&source, range),
        (None, None) => Span::new(0, source.bytes.len()),
    };
    let query = Query {
        workspace,
        uri,
        source,
        span,
        new_name,
        context,
    };
    let answer = || match feature {
        Feature::OfModel(answer) => with_model(&query, answer),
        Feature::OfText(answer) => Ok(answer(&query)),
        Feature::Completion => completion::complete(&query),
        Feature::Rename => with_model(&query, navigation::rename)?,
    };
    lint::contained(&query.source.path, answer)
        .map_err(|reason| (ErrorCode::InternalError, reason))?
}
