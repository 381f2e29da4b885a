//! What the editor has said that it can take.

use serde_json::{Value, json};

use super::positions::Encoding;
use crate::report::{markdown, spelled_out};

#[derive(Clone, Copy)]
pub struct Client {
    pub encoding: Encoding,
    pub hover_markup: Markup,
    pub completion_markup: Markup,
    pub takes_nested_symbols: bool,
    pub takes_action_literals: bool,
    pub applies_edits: bool,
    pub refreshes_hints: bool,
    pub watches_files: bool,
}

impl Client {
    pub fn new(capabilities: &Value) -> Self {
        let text = &capabilities["textDocument"];
        let workspace = &capabilities["workspace"];
        let takes_utf8 = lists(&capabilities["general"]["positionEncodings"], "utf-8");
        Self {
            encoding: if takes_utf8 {
                Encoding::Utf8
            } else {
                Encoding::Utf16
            },
            hover_markup: Markup::among(&text["hover"]["contentFormat"]),
            completion_markup: Markup::among(
                &text["completion"]["completionItem"]["documentationFormat"],
            ),
            takes_nested_symbols: text["documentSymbol"]["hierarchicalDocumentSymbolSupport"]
                == true,
            takes_action_literals: text["codeAction"]["codeActionLiteralSupport"].is_object(),
            applies_edits: workspace["applyEdit"] == true,
            refreshes_hints: workspace["inlayHint"]["refreshSupport"] == true,
            watches_files: workspace["didChangeWatchedFiles"]["dynamicRegistration"] == true,
        }
    }
}

fn lists(offered: &Value, word: &str) -> bool {
    offered
        .as_array()
        .is_some_and(|words| words.iter().any(|known| known == word))
}

#[derive(Clone, Copy)]
pub enum Markup {
    Plain,
    Markdown,
}

impl Markup {
    fn among(offered: &Value) -> Self {
        if lists(offered, "markdown") {
            Self::Markdown
        } else {
            Self::Plain
        }
    }

    /// Text that is to be shown as it is.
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

    pub fn content(self, page: &str) -> Value {
        let kind = match self {
            Self::Plain => "plaintext",
            Self::Markdown => "markdown",
        };
        json!({ "kind": kind, "value": page })
    }
}
