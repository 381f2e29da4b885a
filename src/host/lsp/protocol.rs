//! The LSP types that the server sends. The names follow the LSP specification.

use std::collections::BTreeMap;

use lsp_server::ErrorCode;
use serde::{Deserialize, Serialize, Serializer};

pub struct RequestError {
    pub code: ErrorCode,
    pub message: String,
}

impl RequestError {
    pub fn new(code: ErrorCode, message: impl ToString) -> Self {
        Self {
            code,
            message: message.to_string(),
        }
    }

    /// The request is valid, but cannot be done.
    pub fn failed(message: impl ToString) -> Self {
        Self::new(ErrorCode::RequestFailed, message)
    }

    pub fn invalid_params(message: impl ToString) -> Self {
        Self::new(ErrorCode::InvalidParams, message)
    }
}

#[derive(Clone, Copy)]
pub enum DiagnosticSeverity {
    Error = 1,
    Warning = 2,
    Information = 3,
}

#[derive(Clone, Copy)]
pub enum MessageType {
    Error = 1,
}

#[derive(Clone, Copy)]
pub enum CompletionItemKind {
    Field = 5,
    Value = 12,
    Keyword = 14,
    Snippet = 15,
    File = 17,
    Folder = 19,
    EnumMember = 20,
}

#[derive(Clone, Copy)]
pub enum InsertTextFormat {
    Snippet = 2,
}

#[derive(Clone, Copy)]
pub enum InlayHintKind {
    Type = 1,
}

#[derive(Clone, Copy)]
pub enum SymbolKind {
    Class = 5,
}

#[derive(Clone, Copy)]
pub enum TextDocumentSyncKind {
    Incremental = 2,
}

macro_rules! serialize_as_number {
    ($($name:ty),*) => {$(
        impl Serialize for $name {
            fn serialize<S: Serializer>(&self, serializer: S) -> Result<S::Ok, S::Error> {
                serializer.serialize_u8(*self as u8)
            }
        }
    )*};
}

serialize_as_number!(
    DiagnosticSeverity,
    MessageType,
    CompletionItemKind,
    InsertTextFormat,
    InlayHintKind,
    SymbolKind,
    TextDocumentSyncKind
);

#[derive(Clone, Copy, Serialize)]
#[serde(rename_all = "lowercase")]
pub enum MarkupKind {
    PlainText,
    Markdown,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Position {
    pub line: u32,
    pub character: u32,
}

#[derive(Clone, Copy, Serialize, Deserialize)]
pub struct Range {
    pub start: Position,
    pub end: Position,
}

#[derive(Clone, Serialize)]
pub struct Location {
    pub uri: String,
    pub range: Range,
}

#[derive(Serialize, Deserialize)]
#[serde(rename_all = "camelCase")]
pub struct TextEdit {
    pub range: Range,
    pub new_text: String,
}

/// The edits of each document, by URI.
#[derive(Default, Serialize, Deserialize)]
pub struct WorkspaceEdit {
    pub changes: BTreeMap<String, Vec<TextEdit>>,
}

/// The edits of a rename, in the form that the editor supports.
#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub enum RenameEdit {
    Changes(BTreeMap<String, Vec<TextEdit>>),
    /// Versioned edits, which the editor rejects if a document has changed since the request.
    DocumentChanges(Vec<TextDocumentEdit>),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct TextDocumentEdit {
    pub text_document: VersionedDocument,
    pub edits: Vec<TextEdit>,
}

#[derive(Serialize)]
pub struct VersionedDocument {
    pub uri: String,
    /// `None` for a file that is not open.
    pub version: Option<i64>,
}

#[derive(Serialize)]
pub struct ApplyWorkspaceEditParams {
    pub edit: WorkspaceEdit,
}

/// The parameters of `showMessage` and `logMessage`.
#[derive(Serialize)]
pub struct MessageParams {
    #[serde(rename = "type")]
    pub level: MessageType,
    pub message: String,
}

#[derive(Serialize)]
pub struct PublishDiagnosticsParams {
    pub uri: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub version: Option<i64>,
    pub diagnostics: Vec<Diagnostic>,
}

#[derive(Clone, Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Diagnostic {
    pub range: Range,
    pub severity: DiagnosticSeverity,
    pub code: &'static str,
    pub source: &'static str,
    pub message: String,
    pub related_information: Vec<RelatedInformation>,
}

#[derive(Clone, Serialize)]
pub struct RelatedInformation {
    pub location: Location,
    pub message: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CodeAction {
    pub title: String,
    pub kind: &'static str,
    pub diagnostics: Vec<Diagnostic>,
    pub is_preferred: bool,
    pub edit: WorkspaceEdit,
}

#[derive(Serialize)]
pub struct Command {
    pub title: String,
    pub command: &'static str,
    pub arguments: [WorkspaceEdit; 1],
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum CodeActions {
    Literals(Vec<CodeAction>),
    Commands(Vec<Command>),
}

#[derive(Serialize)]
pub struct MarkupContent {
    pub kind: MarkupKind,
    pub value: String,
}

#[derive(Serialize)]
pub struct Hover {
    pub contents: MarkupContent,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct InlayHint {
    pub position: Position,
    pub label: String,
    pub kind: InlayHintKind,
    pub padding_left: bool,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct CompletionItem {
    pub label: String,
    pub kind: CompletionItemKind,
    pub detail: String,
    pub filter_text: String,
    pub text_edit: TextEdit,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub insert_text_format: Option<InsertTextFormat>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub sort_text: Option<String>,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub documentation: Option<MarkupContent>,
}

#[derive(Serialize)]
pub struct PrepareRenameResult {
    pub range: Range,
    pub placeholder: String,
}

#[derive(Serialize)]
#[serde(untagged)]
pub enum Symbol {
    Nested(DocumentSymbol),
    Flat(SymbolInformation),
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct DocumentSymbol {
    pub name: String,
    pub detail: String,
    pub kind: SymbolKind,
    pub range: Range,
    pub selection_range: Range,
}

#[derive(Serialize)]
pub struct SymbolInformation {
    pub name: String,
    pub kind: SymbolKind,
    pub location: Location,
}
