//! The protocol features that the editor supports.

use super::params::ClientCapabilities;
use super::positions::Encoding;
use super::protocol::{MarkupContent, MarkupKind};
use crate::report::{markdown, spelled_out};

#[derive(Clone, Copy)]
pub struct Client {
    pub encoding: Encoding,
    pub hover_markup: Markup,
    pub completion_markup: Markup,
    pub takes_snippets: bool,
    pub takes_nested_symbols: bool,
    pub takes_action_literals: bool,
    pub takes_versioned_edits: bool,
    pub applies_edits: bool,
    pub refreshes_hints: bool,
    pub refreshes_lenses: bool,
    pub watches_files: bool,
}

impl Client {
    pub fn new(capabilities: &ClientCapabilities) -> Self {
        let ClientCapabilities {
            general,
            text_document,
            workspace,
        } = capabilities;
        let takes_utf8 = general
            .position_encodings
            .iter()
            .any(|name| name == "utf-8");
        Self {
            encoding: if takes_utf8 {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            hover_markup: Markup::among(&text_document.hover.content_format),
            completion_markup: Markup::among(
                &text_document
                    .completion
                    .completion_item
                    .documentation_format,
            ),
            takes_snippets: text_document.completion.completion_item.snippet_support,
            takes_nested_symbols: text_document
                .document_symbol
                .hierarchical_document_symbol_support,
            takes_action_literals: text_document
                .code_action
                .code_action_literal_support
                .is_some(),
            takes_versioned_edits: workspace.workspace_edit.document_changes,
            applies_edits: workspace.apply_edit,
            refreshes_hints: workspace.inlay_hint.refresh_support,
            refreshes_lenses: workspace.code_lens.refresh_support,
            watches_files: workspace.did_change_watched_files.dynamic_registration,
        }
    }
}

#[derive(Clone, Copy)]
pub enum Markup {
    Plain,
    Markdown,
}

impl Markup {
    fn among(offered: &[String]) -> Self {
        if offered.iter().any(|name| name == "markdown") {
            Self::Markdown
        } else {
            Self::Plain
        }
    }

    /// Escapes text so that the editor shows it literally.
    pub fn text(self, text: &str) -> String {
        match self {
            Self::Plain => spelled_out(text).into_owned(),
            Self::Markdown => markdown(text),
        }
    }

    pub fn bold(self, text: &str) -> String {
        match self {
            Self::Plain => self.text(text),
            Self::Markdown => format!("**{}**", self.text(text)),
        }
    }

    pub fn content(self, value: String) -> MarkupContent {
        let kind = match self {
            Self::Plain => MarkupKind::PlainText,
            Self::Markdown => MarkupKind::Markdown,
        };
        MarkupContent { kind, value }
    }
}
