//! One of two layers whose settings are being compared.

use super::fields::{self, Setting, Settings, names_in};
use super::layer_at;
use crate::analysis::shapes::Analysis;
use crate::base::shape::Shape;
use crate::base::source::Span;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::plan::Plan;
use crate::caffe::model::{Format, Layer};

/// Layer fields that the settings comparison skips. Other code compares them, such as the checks of layer connections.
pub const STRUCTURE: [&str; 9] = [
    "name",
    "type",
    "bottom",
    "top",
    "include",
    "exclude",
    "blobs_lr",
    "weight_decay",
    "blob_share_mode",
];
const PARAM_FIELDS: [&str; 4] = ["name", "share_mode", "lr_mult", "decay_mult"];

pub fn written_settings(layer: &Layer) -> Settings {
    if layer.format == Format::NetInput {
        let mut settings = fields::read(layer.block, &["layer", "layers"]);
        settings
            .retain(|path, _| matches!(names_in(path).next(), Some("input_dim" | "input_shape")));
        return settings;
    }
    let mut settings = fields::read(layer.block, &STRUCTURE);
    // Keep only the fork-specific fields of a `param` block. The standard fields are read from `Layer`.
    settings.retain(|path, _| {
        let mut names = names_in(path);
        names.next() != Some("param")
            || names
                .next()
                .is_some_and(|name| !PARAM_FIELDS.contains(&name))
    });
    settings
}

pub struct Side<'s, 'a> {
    pub net: &'s Analysis<'a>,
    pub id: NodeId,
    pub layer: &'s Layer<'s>,
    pub plan: &'s Plan,
    pub settings: Settings,
}

impl<'s, 'a> Side<'s, 'a> {
    pub fn new(net: &'s Analysis<'a>, id: NodeId) -> Self {
        let layer = layer_at(net, id);
        Self {
            net,
            id,
            layer,
            plan: &net.plans[id],
            settings: written_settings(layer),
        }
    }

    /// Returns true if caffelint knows how the layer interprets its settings.
    pub fn is_known(&self) -> bool {
        self.plan.is_known && !self.plan.is_approximate
    }

    pub fn input(&self) -> Shape {
        self.net.bottom_shape(self.id, 0)
    }

    pub fn output(&self) -> Shape {
        self.net.top_shape(self.id, 0)
    }

    pub fn get(&self, path: &str) -> Option<&str> {
        self.settings.get(path).map(|setting| &*setting.text)
    }

    /// Returns the span of the first of these fields that is present, or else the span of the layer's name.
    pub fn place(&self, paths: &[impl AsRef<str>]) -> Span {
        let given = paths
            .iter()
            .find_map(|path| self.settings.get(path.as_ref()));
        given.map_or(self.layer.name.span, |setting| setting.span)
    }

    /// Replaces a setting's written value with the value that Caffe effectively uses.
    pub fn set(&mut self, path: &str, text: impl ToString) {
        self.set_at(path, text, self.place(&[path]));
    }

    pub fn set_at(&mut self, path: &str, text: impl ToString, span: Span) {
        let setting = Setting {
            text: text.to_string(),
            span,
            declared: None,
            is_written: false,
            is_filler: false,
        };
        self.settings.insert(path.to_owned(), setting);
    }

    /// Removes a field, or a block with its contents. Unknown fields stay, because they could have any effect.
    pub fn remove(&mut self, path: &str) {
        self.settings.retain(|own, setting| {
            let rest = own.strip_prefix(path);
            let is_named = rest.is_some_and(|rest| rest.is_empty() || rest.starts_with(['.', '[']));
            !is_named || setting.is_written && setting.declared.is_none()
        });
    }

    /// Renames a field, unless the new name is already present.
    pub fn rename(&mut self, old: &str, new: &str) {
        if !self.settings.contains_key(new)
            && let Some(setting) = self.settings.remove(old)
        {
            self.settings.insert(new.to_owned(), setting);
        }
    }
}

/// Returns true if two shapes are fully known and equal.
pub fn are_equal(left: &Shape, right: &Shape) -> bool {
    left == right && left.count().get().is_some()
}
