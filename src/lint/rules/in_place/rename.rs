//! The fix for an in-place layer: renames its top, and updates every later use of the old name.

use rustc_hash::{FxHashMap, FxHashSet};

use crate::base::finding::{Edit, Finding, Fix};
use crate::base::source::decode;
use crate::base::wording::quoted;
use crate::caffe::model::{Layer, Net, Phase, State, Text};
use crate::text::syntax::{ValueKind, literal};

/// The most names that one fix changes. A longer in-place chain is fixed from its end, over several rounds.
const MOST_EDITS: usize = 200;

struct Mention<'a> {
    layer: &'a Layer<'a>,
    name: &'a Text<'a>,
    is_top: bool,
}

pub struct Renamer<'a> {
    net: &'a Net<'a>,
    /// Every use of each blob name, in layer order. Built when the first fix is needed.
    mentions: Option<FxHashMap<&'a str, Vec<Mention<'a>>>>,
    /// The new names that earlier fixes have already used.
    given: FxHashSet<String>,
    /// The cached result of [`names_elsewhere`]: strings that might name a blob, but that a rename would not update.
    unbound: Option<FxHashSet<String>>,
}

impl<'a> Renamer<'a> {
    pub fn new(net: &'a Net<'a>) -> Self {
        Self {
            net,
            mentions: None,
            given: FxHashSet::default(),
            unbound: None,
        }
    }

    /// Returns the advice and the fix that rename a top, or `None` if that is not possible. The fix needs `--unsafe-fixes` if it
    /// changes values that trained weights might rely on, or if it renames an output of the net.
    fn own_top(
        &mut self,
        layer: &Layer,
        slot: usize,
        changes_values: bool,
    ) -> Option<(String, Fix)> {
        let mentions = self.mentions.get_or_insert_with(|| {
            let mut mentions: FxHashMap<_, Vec<_>> = FxHashMap::default();
            for layer in &self.net.layers {
                for (name, is_top) in layer
                    .bottoms
                    .iter()
                    .map(|name| (name, false))
                    .chain(layer.tops.iter().map(|name| (name, true)))
                {
                    mentions.entry(&*name.value).or_default().push(Mention {
                        layer,
                        name,
                        is_top,
                    });
                }
            }
            mentions
        });
        let top = &layer.tops[slot];
        let all = mentions.get(&*top.value)?;
        let later = &all
            [all.partition_point(|mention| mention.name.span.start() < layer.block.span().end())..];
        // If this layer is left out in some phase or stage, the later layers still need the old name there, so we cannot rename.
        let follows = |mention: &Mention| {
            let is_always_with_it = !layer.has_rules()
                || (&mention.layer.include, &mention.layer.exclude)
                    == (&layer.include, &layer.exclude);
            is_always_with_it
                && (!mention.is_top
                    || mention
                        .layer
                        .bottoms
                        .iter()
                        .any(|bottom| bottom.value == top.value))
        };
        if later.len() > MOST_EDITS || !later.iter().all(follows) {
            return None;
        }
        let stem = if layer.name.value.is_empty() {
            &top.value
        } else {
            &layer.name.value
        };
        let numbered = (2..100).map(|number| format!("{stem}_out{number}"));
        let name = [stem.to_string(), format!("{stem}_out")]
            .into_iter()
            .chain(numbered)
            .find(|name| {
                !mentions.contains_key(name.as_str()) && self.given.insert(name.clone())
            })?;
        let edits = std::iter::once(top)
            .chain(later.iter().map(|mention| mention.name))
            .map(|old| Edit::new(old.span, literal::quote(&name)));
        let is_hidden = self
            .unbound
            .get_or_insert_with(|| names_elsewhere(self.net))
            .contains(&*top.value);
        let fix = Fix::new(format!("Name the top {}", quoted(&name)), edits)
            .safe_if(!changes_values && !is_hidden && !may_be_output(layer, later));
        Some((
            format!(
                "Rename the top from {} to {}, and make the later layers read the new name.",
                quoted(&top.value),
                quoted(&name)
            ),
            fix,
        ))
    }

    /// Adds the rename fix to a finding, and a help text that gives the advice and then `consequence`.
    pub fn cure(
        &mut self,
        finding: Finding,
        consequence: &str,
        layer: &Layer,
        slot: usize,
        changes_values: bool,
    ) -> Finding {
        let (advice, fix) = self.own_top(layer, slot, changes_values).unzip();
        let advice = advice.unwrap_or_else(|| {
            "Give the top a new name, and make the later layers read the new name.".to_owned()
        });
        let flags = match fix.as_ref().map(|fix| fix.safe) {
            Some(true) => "Pass --fix to let caffelint make this change.",
            Some(false) => "Pass --fix --unsafe-fixes to let caffelint make this change.",
            None => "",
        };
        finding
            .help(format!("{advice} {consequence}"))
            .on_command_line(flags, None)
            .fix(fix)
    }
}

/// Whether the blob that the layer writes might be an output of the net in any phase or stage.
fn may_be_output(layer: &Layer, later: &[Mention]) -> bool {
    let readers = later
        .iter()
        .rev()
        .take_while(|mention| !mention.is_top)
        .map(|mention| mention.layer);
    let is_read_in = |phase: Phase| {
        readers.clone().any(|reader| {
            let mut rules = reader.include.iter().chain(&reader.exclude);
            let has_same_rules =
                (&reader.include, &reader.exclude) == (&layer.include, &layer.exclude);
            has_same_rules
                || rules.all(|rule| rule.is_only_a_phase()) && reader.is_in(&State::new(phase))
        })
    };
    // A top with a loss_weight is an output too.
    let writers = later.iter().filter(|mention| mention.is_top);
    let mut writers = writers.map(|mention| mention.layer).chain([layer]);
    writers.any(|writer| writer.block.has("loss_weight"))
        || !is_read_in(Phase::Train)
        || !is_read_in(Phase::Test)
}

/// Returns the strings that may name a blob but that a rename would not update, such as values of misspelt fields,
/// fork-specific fields or `exclude_blob`.
fn names_elsewhere(net: &Net) -> FxHashSet<String> {
    let document = net.block.document;
    let mut names = FxHashSet::default();
    for (field, declared) in document.tree.fields.iter().zip(&document.types) {
        if field.kind == ValueKind::Text
            && declared.is_none_or(|declared| declared.name.ends_with("_blob"))
        {
            names.insert(
                decode(&literal::string(
                    &document.source.bytes[field.value.range()],
                ))
                .into_owned(),
            );
        }
    }
    names
}
