use std::borrow::Cow;
use std::cell::OnceCell;
use std::path::{Path, PathBuf};

use super::{Block, State, StateRule, Text, legacy};
use crate::base::finding::Finding;
use crate::base::source::{Span, Spanned};
use crate::base::wording::{clipped, quoted};
use crate::caffe::forks::{Claim, Fork, Stability};
use crate::text::syntax::ValueKind;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Current,
    V1,
    /// The net's `input` fields, which Caffe turns into an Input layer.
    NetInput,
}

/// A `param` block, or the equivalent fields of a V1 layer.
#[derive(Clone, Default)]
pub struct ParamSpec<'a> {
    pub span: Span,
    pub shared_name: Option<Text<'a>>,
    pub is_permissive: bool,
    pub lr_mult: Option<Spanned<f32>>,
    pub decay_mult: Option<Spanned<f32>>,
}

pub struct Layer<'a> {
    pub block: Block<'a>,
    pub format: Format,
    pub name: Text<'a>,
    /// The layer's type, as the current format spells it. Empty if the type is missing or unreadable.
    pub kind: Text<'a>,
    pub bottoms: Box<[Text<'a>]>,
    pub tops: Box<[Text<'a>]>,
    pub params: Box<[ParamSpec<'a>]>,
    pub loss_weights: Box<[Spanned<f32>]>,
    pub propagate_down: Box<[Spanned<bool>]>,
    pub include: Box<[StateRule]>,
    pub exclude: Box<[StateRule]>,
    /// True if part of the layer could not be read. Its settings are then not checked, and its top shapes are unknown.
    pub is_opaque: bool,
    /// Caches the index of the layer's type in the registry, because every pass looks it up.
    pub known_type: OnceCell<Option<u16>>,
}

impl<'a> ParamSpec<'a> {
    fn new(param: Block<'a>) -> Self {
        Self {
            span: param.head(),
            shared_name: param.text("name").filter(|name| !name.value.is_empty()),
            is_permissive: param
                .choice("share_mode")
                .is_some_and(|mode| mode.value == "PERMISSIVE"),
            lr_mult: param.float("lr_mult"),
            decay_mult: param.float("decay_mult"),
        }
    }
}

/// Pushes an item, reserving room for only one at first. Most of a layer's lists have one item, and `Vec` would
/// allocate four.
fn push<T>(list: &mut Vec<T>, item: Option<T>) {
    let Some(item) = item else { return };
    if list.is_empty() {
        list.reserve_exact(1);
    }
    list.push(item);
}

impl<'a> Layer<'a> {
    /// Returns the span of the layer's text. The layer that represents a net's `input` fields has no block, so its span
    /// covers those fields.
    pub fn span(&self) -> Span {
        match self.tops.first().zip(self.tops.last()) {
            Some((first, last)) if self.format == Format::NetInput => first.span.to(last.span),
            _ => self.block.span(),
        }
    }

    pub(super) fn new(block: Block<'a>) -> Self {
        let mut name = None;
        let mut kind = None;
        let mut bottoms = Vec::new();
        let mut tops = Vec::new();
        let mut params = Vec::new();
        let mut has_rare_fields = false;
        for (id, field, declared) in block.fields() {
            match declared.name {
                "name" => name = name.or_else(|| block.text_of(field)),
                "type" => kind = kind.or_else(|| block.text_of(field)),
                "bottom" => push(&mut bottoms, block.text_of(field)),
                "top" => push(&mut tops, block.text_of(field)),
                "param" if field.kind == ValueKind::Block => {
                    push(&mut params, Some(ParamSpec::new(block.child(id))))
                }
                "loss_weight" | "propagate_down" | "include" | "exclude" => has_rare_fields = true,
                _ => {}
            }
        }
        let or_empty = |text: Option<Text<'a>>| {
            text.unwrap_or(Spanned {
                value: Cow::Borrowed(""),
                span: block.head(),
            })
        };
        let mut layer = Self {
            block,
            format: Format::Current,
            name: or_empty(name),
            kind: or_empty(kind),
            bottoms: bottoms.into(),
            tops: tops.into(),
            params: params.into(),
            loss_weights: Box::default(),
            propagate_down: Box::default(),
            include: Box::default(),
            exclude: Box::default(),
            is_opaque: block.is_damaged(),
            known_type: OnceCell::new(),
        };
        if has_rare_fields {
            layer.loss_weights = block.floats("loss_weight").collect();
            layer.propagate_down = block.flags("propagate_down").collect();
            layer.include = block.blocks("include").map(StateRule::new).collect();
            layer.exclude = block.blocks("exclude").map(StateRule::new).collect();
        }
        layer
    }

    pub fn is(&self, kind: &str) -> bool {
        self.kind.value == kind
    }

    pub fn is_in(&self, state: &State) -> bool {
        match self.include[..] {
            [] => !self.exclude.iter().any(|rule| rule.is_met_by(state)),
            _ => self.include.iter().any(|rule| rule.is_met_by(state)),
        }
    }

    pub fn has_rules(&self) -> bool {
        !self.include.is_empty() || !self.exclude.is_empty()
    }

    /// Returns a settings block such as `convolution_param`. If the block is absent, findings about it point at the
    /// layer's type.
    pub fn settings(&self, name: &str) -> Block<'a> {
        self.block.block_or(name, self.kind.span)
    }

    pub fn settings_blocks(&self) -> impl Iterator<Item = Block<'a>> + use<'a> {
        let block = self.block;
        let fields = block
            .fields()
            .filter(|(_, field, _)| field.kind == ValueKind::Block);
        fields.map(move |(id, ..)| block.child(id))
    }

    /// Returns the block that holds a transform field such as `crop_size`. That is `transform_param`, but V1 also
    /// allows the field in the data layer's own settings.
    pub fn transform(&self, field: &str) -> Block<'a> {
        if self.format == Format::V1 {
            let mut old_places = legacy::TRANSFORMING.iter().map(|name| self.settings(name));
            if let Some(block) = old_places.find(|block| block.has(field)) {
                return block;
            }
        }
        self.settings("transform_param")
    }

    pub fn fork(&self) -> &'a Fork {
        &self.block.document.fork
    }

    /// Whether this layer type certainly behaves in the user's Caffe as caffelint expects. `stability` says how often
    /// forks change the behaviour in question.
    pub fn is_sure_of(&self, stability: Stability) -> bool {
        self.fork()
            .is_sure_of(Claim::Layer(stability, &self.kind.value))
    }

    /// If the user's Caffe has changed `LayerSetUp` or `Reshape` for this standard layer type, returns the changed file.
    pub fn changed_source(&self) -> Option<&'a Path> {
        let set_ups = &self.fork().changes().set_ups;
        set_ups.get(&*self.kind.value).map(PathBuf::as_path)
    }

    pub fn lr_mult(&self, weight: usize) -> f32 {
        self.params
            .get(weight)
            .and_then(|spec| spec.lr_mult)
            .map_or(1.0, |given| given.value)
    }

    pub fn has_loss_weight_on(&self, top: usize) -> bool {
        let weight = self.loss_weights.get(top);
        weight.is_some_and(|weight| weight.value != 0.0)
    }

    /// Returns the layer's name for messages, such as `Convolution "conv1"`.
    pub fn title(&self) -> String {
        match (self.format, &*self.kind.value, &*self.name.value) {
            (Format::NetInput, ..) => "the net's input".to_owned(),
            (_, "", name) => format!("layer {}", quoted(name)),
            (_, kind, "") => format!("an unnamed {} layer", clipped(kind, 60)),
            (_, "Python", name) => format!("Python layer {}", quoted(name)),
            (_, kind, name) => format!("{} {}", clipped(kind, 60), quoted(name)),
        }
    }

    /// Creates a finding with the message `layer "NAME" has the type "TYPE", which` followed by `clause`.
    pub fn type_finding(&self, clause: impl AsRef<str>) -> Finding {
        let (name, kind) = (quoted(&self.name.value), quoted(&self.kind.value));
        let message = format!(
            "layer {name} has the type {kind}, which {}",
            clause.as_ref()
        );
        self.finding_with_message(self.kind.span, message)
    }

    /// Creates a finding whose message is the layer's title followed by `predicate`.
    pub fn finding(&self, span: Span, predicate: impl AsRef<str>) -> Finding {
        self.finding_with_message(span, format!("{} {}", self.title(), predicate.as_ref()))
    }

    /// Creates a finding about this layer whose message does not start with the layer's title.
    pub fn finding_with_message(&self, span: Span, message: String) -> Finding {
        Finding {
            layer: Some(self.name.value.to_string()),
            ..Finding::new(span, message)
        }
    }
}
