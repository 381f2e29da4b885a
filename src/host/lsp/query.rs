//! A request about an open document, with helpers that find what is at the cursor.

use std::sync::Arc;

use super::params::RequestContext;
use super::protocol::{CompletionItem, CompletionItemKind, Range, WorkspaceEdit};
use super::workspace::Workspace;
use crate::analysis::shapes::Analysis;
use crate::base::source::{Source, Span};
use crate::caffe::graph::NodeId;
use crate::caffe::model::{Layer, Net, Text};
use crate::project::Model;
use crate::report::inert;

pub struct Query<'w> {
    pub workspace: &'w Workspace,
    pub uri: String,
    pub source: Arc<Source>,
    /// The request's range or position, or else the whole text.
    pub span: Span,
    pub new_name: Option<String>,
    pub context: RequestContext,
}

/// A top or bottom in the text.
pub struct BlobUse<'a> {
    pub layer: &'a Layer<'a>,
    pub name: &'a Text<'a>,
    pub slot: usize,
    pub is_top: bool,
}

pub fn blob_uses<'a>(layer: &'a Layer<'a>) -> impl Iterator<Item = BlobUse<'a>> {
    let of = move |names: &'a [Text<'a>], is_top| {
        names.iter().enumerate().map(move |(slot, name)| BlobUse {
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

    /// Returns a workspace edit that changes only this document.
    pub fn edit<'e>(&self, edits: impl IntoIterator<Item = (Span, &'e str)>) -> WorkspaceEdit {
        let encoding = self.workspace.client.encoding;
        let edits = edits
            .into_iter()
            .map(|(span, text)| encoding.edit(&self.source, span, text));
        WorkspaceEdit {
            changes: [(self.uri.clone(), edits.collect())].into(),
        }
    }

    /// Returns a completion item that replaces `span` with `text`.
    pub fn completion(
        &self,
        label: &str,
        kind: CompletionItemKind,
        span: Span,
        text: &str,
        detail: &str,
    ) -> CompletionItem {
        CompletionItem {
            label: inert(label).to_string(),
            kind,
            detail: inert(detail).to_string(),
            filter_text: text.to_owned(),
            text_edit: self
                .workspace
                .client
                .encoding
                .edit(&self.source, span, text),
            insert_text_format: None,
            sort_text: None,
            documentation: None,
        }
    }

    /// Returns the nets that are defined in this document.
    pub fn own_nets<'a>(&self, model: &Model<'a>) -> impl Iterator<Item = &'a Net<'a>> + use<'a> {
        model.nets_in(model.document())
    }

    pub fn blob_at_cursor<'a>(&self, model: &Model<'a>) -> Option<BlobUse<'a>> {
        self.own_nets(model)
            .flat_map(|net| &net.layers)
            .flat_map(blob_uses)
            .find(|blob| blob.name.span.touches(self.span.start()))
    }
}

pub fn node_of(analysis: &Analysis, layer: &Layer) -> Option<NodeId> {
    let is_same = |other: &Layer| {
        other.block.document.id == layer.block.document.id
            && other.block.span() == layer.block.span()
    };
    analysis
        .layers()
        .find(|(_, other)| is_same(other))
        .map(|(id, _)| id)
}
