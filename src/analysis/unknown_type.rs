//! Layer types that the dialect lacks. Caffe minds only those in the state that it loads.

use rustc_hash::FxHashMap;

use crate::fault::{Fault, FaultKind};
use crate::finding::{Fix, Severity};
use crate::model::{Format, Layer};
use crate::schema::Origin;
use crate::schema::names::{self, Elsewhere, LAYER_TYPE};
use crate::syntax::literal;
use crate::wording::{Suggestion, nearest, quoted};

#[derive(Default)]
pub(super) struct Reporter<'a> {
    /// Looking a name up is slow, and a fork's type may come a thousand times.
    looked_up: FxHashMap<&'a str, (Option<String>, Option<Suggestion<'static>>)>,
}

impl<'a> Reporter<'a> {
    pub fn check(&mut self, layer: &'a Layer<'a>, own_types: &[String]) -> Option<Fault> {
        let (target, name) = (layer.block.document.target, &*layer.kind.value);
        let is_reported = layer.block.has_damage_in_own_fields()
            && (name.is_empty()
                || !layer
                    .block
                    .document
                    .source
                    .text(layer.kind.span)
                    .ends_with(['"', '\'']));
        if names::has_layer_type(target.dialect, name)
            || layer.format == Format::NetInput
            || own_types.iter().any(|own| own == name)
            || is_reported
        {
            return None;
        }
        if name.is_empty() {
            let is_v0 = layer.format == Format::V1 && layer.block.has("layer");
            let finding = layer
                .finding(layer.kind.span, "has no type")
                .help("Caffe aborts while it loads the net. Add a type.");
            return (!is_v0).then(|| finding.of_kind(FaultKind::UnknownType));
        }
        let (elsewhere, meant) = self.looked_up.entry(name).or_insert_with(|| {
            let types = names::LAYER_TYPES
                .iter()
                .filter(|known| known.is_in(target.dialect))
                .map(|known| known.name);
            (
                Elsewhere::find(LAYER_TYPE, name).map(|found| found.advice()),
                nearest(name, types),
            )
        });
        let is_slip = elsewhere.is_none() && meant.is_some_and(|meant| meant.is_slip);
        let advice = match (&elsewhere, meant.as_ref()) {
            (Some(advice), _) if target.origin != Origin::Proto => advice.clone(),
            (None, Some(meant)) => format!("Did you mean {}?", quoted(meant.name)),
            _ => "If your Caffe has it, list it under layer-types in caffelint.toml.".to_owned(),
        };
        let mut finding = layer.finding(layer.kind.span, "");
        finding.message = format!(
            "layer {} has the type {}, which {} does not have",
            quoted(&layer.name.value),
            quoted(name),
            target.dialect.title()
        );
        let is_sure = target.origin == Origin::Named || is_slip && target.origin == Origin::Guessed;
        let finding = match is_sure {
            true => finding.help(format!("Caffe aborts while it loads the net. {advice}")),
            false => finding
                .help(format!("A Caffe without it aborts; caffelint takes the layer's tops as unknown. {advice}"))
                .severity(Severity::Warning)
                .once_for(name),
        };
        let fix = meant.filter(|meant| {
            elsewhere.is_none()
                && meant.is_unambiguous
                && is_sure
                && layer.format == Format::Current
        });
        let fix = fix.map(|meant| Fix::near_spelling(layer.kind.span, literal::quote(meant.name)));
        Some(finding.fix(fix).of_kind(FaultKind::UnknownType))
    }
}
