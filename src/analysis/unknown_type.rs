//! Layer types that the fork lacks. Caffe minds only those in the state that it loads.

use rustc_hash::FxHashMap;

use crate::fault::{Certainty, Fault, FaultKind};
use crate::finding::Fix;
use crate::forks::{Elsewhere, Fork, LAYER_TYPE, Origin};
use crate::model::{Format, Layer};
use crate::syntax::literal;
use crate::wording::{nearest, quoted};

#[derive(Default)]
pub(super) struct Reporter<'a> {
    /// Looking a name up is slow, and a fork's type may come a thousand times.
    verdicts: FxHashMap<&'a str, Verdict>,
}

struct Verdict {
    advice: String,
    certainty: Certainty,
    meant: Option<&'static str>,
}

impl<'a> Reporter<'a> {
    pub fn check(&mut self, layer: &'a Layer<'a>) -> Option<Fault> {
        let fork = layer.fork();
        let name = &*layer.kind.value;
        if fork.variant(name).is_some() || layer.format == Format::NetInput || is_reported(layer) {
            return None;
        }
        if name.is_empty() {
            let is_v0 = layer.format == Format::V1 && layer.block.has("layer");
            let help = "Caffe aborts while it loads the net. Add a type.";
            return (!is_v0).then(|| {
                layer
                    .finding(layer.kind.span, "has no type")
                    .help(help)
                    .of_kind(FaultKind::UnknownType)
            });
        }

        let Verdict {
            advice,
            certainty,
            meant,
        } = self
            .verdicts
            .entry(name)
            .or_insert_with(|| judge(fork, name));
        let mut finding = layer.finding(layer.kind.span, "");
        finding.message = format!(
            "layer {} has the type {}, which {} does not have",
            quoted(&layer.name.value),
            quoted(name),
            fork.dialect.title
        );
        if layer.format == Format::Current {
            finding.fix =
                meant.map(|meant| Fix::near_spelling(layer.kind.span, literal::quote(meant)));
        }
        let finding = match certainty {
            Certainty::Aborts => finding.help(format!("Caffe aborts while it loads the net. {advice}")),
            Certainty::Depends => finding
                .help(format!("A Caffe without it aborts; caffelint takes the layer's tops as unknown. {advice}"))
                .once_for(name),
        };
        Some(
            finding
                .of_kind(FaultKind::UnknownType)
                .with_certainty(*certainty),
        )
    }
}

/// A type that could not be read has a fault of the syntax or the schema.
fn is_reported(layer: &Layer) -> bool {
    let is_quoted = layer
        .block
        .document
        .source
        .text(layer.kind.span)
        .ends_with(['"', '\'']);
    layer.block.has_damage_in_own_fields() && (layer.kind.value.is_empty() || !is_quoted)
}

fn judge(fork: &Fork, name: &str) -> Verdict {
    const DECLARE_IT: &str = "If your Caffe has it, list it under layer-types in caffelint.toml.";
    let certainty = Certainty::of(fork.is_named());
    if let Some(elsewhere) = Elsewhere::find(LAYER_TYPE, name) {
        let advice = if fork.origin == Origin::Proto {
            DECLARE_IT.to_owned()
        } else {
            elsewhere.advice()
        };
        return Verdict {
            advice,
            certainty,
            meant: None,
        };
    }
    let Some(meant) = nearest(name, fork.dialect.layer_types.iter().copied()) else {
        return Verdict {
            advice: DECLARE_IT.to_owned(),
            certainty,
            meant: None,
        };
    };
    let is_sure = fork.is_named() || meant.is_slip && fork.is_guessed();
    Verdict {
        advice: format!("Did you mean {}?", quoted(meant.name)),
        certainty: Certainty::of(is_sure),
        meant: (is_sure && meant.is_unambiguous).then_some(meant.name),
    }
}
