//! Decodes a request about an open document, and hands it to its handler.

use lsp_server::ErrorCode;
use serde::Serialize;
use serde_json::Value;

use super::params::{self, DocumentParams};
use super::protocol::RequestError;
use super::query::Query;
use super::workspace::Workspace;
use super::{actions, completion, formatting, hover, navigation, not_checked};
use crate::base::source::Span;
use crate::lint;
use crate::project::Model;

type Handler = fn(&Query) -> Result<Value, RequestError>;

pub fn encode(result: impl Serialize) -> Result<Value, RequestError> {
    serde_json::to_value(result).map_err(|error| RequestError::new(ErrorCode::InternalError, error))
}

/// Returns the handler for a request that needs a cursor position.
fn cursor_handler(method: &str) -> Option<Handler> {
    Some(match method.strip_prefix("textDocument/")? {
        "hover" => |query| encode(with_model(query, hover::hover)?),
        "definition" => |query| encode(with_model(query, navigation::definition)?),
        "references" => |query| encode(with_model(query, navigation::references)?),
        "prepareRename" => |query| encode(with_model(query, navigation::prepare_rename)?),
        "rename" => |query| encode(with_model(query, navigation::rename)??),
        "completion" => |query| encode(completion::complete(query)?),
        _ => return None,
    })
}

fn range_handler(method: &str) -> Option<Handler> {
    Some(match method.strip_prefix("textDocument/")? {
        "inlayHint" => |query| encode(with_model(query, hover::inlay_hints)?),
        "documentSymbol" => |query| encode(with_model(query, navigation::outline)?),
        "codeAction" => |query| encode(actions::actions(query)),
        "codeLens" => |query| encode(not_checked::lenses(query)),
        "formatting" => |query| encode(formatting::edits(query)),
        _ => return None,
    })
}

fn with_model<T>(
    query: &Query,
    handle: impl FnOnce(&Query, &Model) -> T,
) -> Result<T, RequestError> {
    let project = query.workspace.project();
    let set = query
        .workspace
        .documents
        .set_around(&project, &query.source)
        .map_err(RequestError::failed)?;
    let nets = set.nets();
    Ok(handle(query, &Model::new(&set, &nets)))
}

pub fn handle(workspace: &Workspace, method: &str, params: Value) -> Result<Value, RequestError> {
    let at_cursor = cursor_handler(method);
    let Some(handler) = at_cursor.or_else(|| range_handler(method)) else {
        return Err(RequestError::new(
            ErrorCode::MethodNotFound,
            format!("caffelint has no method {method}"),
        ));
    };
    let params: DocumentParams = params::decode(params).map_err(RequestError::invalid_params)?;
    let uri = params.text_document.uri;
    let Some(document) = workspace.documents.open.get(&uri) else {
        return Err(RequestError::invalid_params(format!("{uri} is not open")));
    };
    let source = document.source.clone();
    let encoding = workspace.client.encoding;
    let span = match (params.position, params.range) {
        (Some(position), _) => Span::at(encoding.offset(&source, position)),
        (None, _) if at_cursor.is_some() => {
            return Err(RequestError::invalid_params("missing field `position`"));
        }
        (None, Some(range)) => encoding.span(&source, range),
        (None, None) => Span::new(0, source.bytes.len()),
    };
    let query = Query {
        workspace,
        uri,
        source,
        span,
        new_name: params.new_name,
        context: params.context,
    };
    lint::contained(&query.source.path, || handler(&query))
        .map_err(|reason| RequestError::new(ErrorCode::InternalError, reason))?
}
