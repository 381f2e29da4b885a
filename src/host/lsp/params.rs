//! The request parameters that the server reads. The names follow the LSP specification.

use serde::Deserialize;
use serde::de::{DeserializeOwned, IgnoredAny};
use serde_json::Value;

use super::protocol::{Position, Range, WorkspaceEdit};

/// Decodes parameters, and treats `null` members as absent, because some editors send them that
/// way.
pub fn decode<T: DeserializeOwned>(mut params: Value) -> serde_json::Result<T> {
    drop_nulls(&mut params);
    serde_json::from_value(params)
}

fn drop_nulls(value: &mut Value) {
    match value {
        Value::Object(members) => {
            members.retain(|_, member| !member.is_null());
            members.values_mut().for_each(drop_nulls);
        }
        Value::Array(items) => items.iter_mut().for_each(drop_nulls),
        _ => {}
    }
}

/// The parameters of `didOpen`, `didChange` and `didClose`.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct SyncParams {
    pub text_document: TextDocument,
    #[serde(default)]
    pub content_changes: Vec<ContentChange>,
}

#[derive(Deserialize)]
pub struct TextDocument {
    pub uri: String,
    pub version: Option<i64>,
    pub text: Option<String>,
}

#[derive(Deserialize)]
pub struct ContentChange {
    pub range: Option<Range>,
    pub text: String,
}

/// The parameters of any request about a document.
#[derive(Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentParams {
    pub text_document: TextDocument,
    pub position: Option<Position>,
    pub range: Option<Range>,
    pub new_name: Option<String>,
    #[serde(default)]
    pub context: RequestContext,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RequestContext {
    /// The kinds of code action that are wanted.
    pub only: Option<Vec<String>>,
    pub include_declaration: Option<bool>,
}

#[derive(Deserialize)]
pub struct ExecuteCommandParams {
    pub command: String,
    pub arguments: [WorkspaceEdit; 1],
}

#[derive(Default, Deserialize)]
#[serde(default)]
pub struct InitializeParams {
    pub capabilities: ClientCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct ClientCapabilities {
    pub general: GeneralCapabilities,
    pub text_document: DocumentCapabilities,
    pub workspace: WorkspaceCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct GeneralCapabilities {
    pub position_encodings: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct DocumentCapabilities {
    pub hover: HoverCapabilities,
    pub completion: CompletionCapabilities,
    pub document_symbol: SymbolCapabilities,
    pub code_action: CodeActionCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct HoverCapabilities {
    pub content_format: Vec<String>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompletionCapabilities {
    pub completion_item: CompletionItemCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CompletionItemCapabilities {
    pub documentation_format: Vec<String>,
    pub snippet_support: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct SymbolCapabilities {
    pub hierarchical_document_symbol_support: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct CodeActionCapabilities {
    pub code_action_literal_support: Option<IgnoredAny>,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WorkspaceCapabilities {
    pub apply_edit: bool,
    pub workspace_edit: EditCapabilities,
    pub inlay_hint: RefreshCapabilities,
    pub code_lens: RefreshCapabilities,
    pub did_change_watched_files: WatchCapabilities,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct EditCapabilities {
    pub document_changes: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct RefreshCapabilities {
    pub refresh_support: bool,
}

#[derive(Default, Deserialize)]
#[serde(default, rename_all = "camelCase")]
pub struct WatchCapabilities {
    pub dynamic_registration: bool,
}

#[derive(Deserialize)]
pub struct FileEvents {
    pub changes: Vec<FileEvent>,
}

/// A file or folder that was written, created or deleted.
#[derive(Deserialize)]
pub struct FileEvent {
    pub uri: String,
}
