//! Reports layer types that the targeted Caffe version does not have. Caffe checks only the layers in the loaded phase
//! and stages.

use rustc_hash::FxHashMap;

use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::finding::Fix;
use crate::base::fork_need::Feature;
use crate::base::gap::Remedy;
use crate::base::wording::{nearest, quoted};
use crate::caffe::forks::{
    Claim, Dialect, Elsewhere, LAYER_TYPE, Origin, known_layer_types, synonyms,
};
use crate::caffe::layers::LayerType;
use crate::caffe::model::{Format, Layer, is_block_of};
use crate::text::syntax::literal;

#[derive(Default)]
pub(super) struct Reporter<'a> {
    /// Cached by type name, because the lookup is slow and a type may appear in a thousand layers.
    verdicts: FxHashMap<&'a str, Verdict>,
}

struct Verdict {
    advice: String,
    /// Extra advice that is shown only on the command line.
    flag_advice: String,
    /// The type that the advice suggests, even if the suggestion is uncertain.
    suggested: Option<&'static str>,
    certainty: Certainty,
    meant: Option<&'static str>,
    /// True if the name is more likely a typo than a fork's type.
    may_be_a_slip: bool,
    known_in: Vec<&'static str>,
}

impl<'a> Reporter<'a> {
    pub fn check(&mut self, layer: &'a Layer<'a>) -> Option<Fault> {
        let fork = layer.fork();
        let name = &*layer.kind.value;
        // A V1 type is an enum value, which the schema check has already validated.
        let is_enum_value = layer.format == Format::V1
            && !name.is_empty()
            && !fork.is_sure_of(Claim::UnknownLayerType { is_slip: false });
        if fork.has_layer_type(name)
            || is_enum_value
            || layer.format == Format::NetInput
            || is_reported(layer)
        {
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

        if let Some(known) = LayerType::of(layer) {
            return of_another_fork(layer, known);
        }

        let Verdict {
            advice,
            flag_advice,
            suggested,
            certainty,
            meant,
            may_be_a_slip,
            known_in,
        } = self
            .verdicts
            .entry(name)
            .or_insert_with(|| judge(layer, name));
        let mut finding = layer.type_finding(format!("{} does not have", fork.title()));
        if layer.format == Format::Current {
            finding.fix =
                meant.map(|meant| Fix::near_spelling(layer.kind.span, literal::quote(meant)));
            finding = finding.suggesting(layer.kind.span, suggested.map(literal::quote));
        }
        let finding = match certainty {
            Certainty::Aborts => {
                finding.help(format!("Caffe aborts while it loads the net. {advice}"))
            }
            Certainty::Depends => finding
                .help(format!(
                    "Caffe aborts, unless you use a fork that has this type. {advice}"
                ))
                .once_for(name),
        };
        let finding = if *certainty == Certainty::Depends && !*may_be_a_slip {
            finding.needs(Feature::LayerType.named(name, known_in))
        } else {
            finding
        };
        Some(
            finding
                .on_command_line(flag_advice, Some(Remedy::GiveSchema))
                .of_kind(FaultKind::UnknownType)
                .with_certainty(*certainty),
        )
    }
}

/// Reports a layer type that only another Caffe fork has. Returns `None` if the targeted fork has the type's settings block.
fn of_another_fork(layer: &Layer, known: &LayerType) -> Option<Fault> {
    let fork = layer.fork();
    let name = known.name();
    let has_settings = |settings: &&str| fork.schema.has_field("LayerParameter", settings);
    let is_stock = |settings: &&str| {
        Dialect::stock()
            .schema()
            .has_field("LayerParameter", settings)
    };
    if fork.is_sure_of(Claim::Ancestry)
        && known
            .settings
            .first()
            .is_some_and(|own| has_settings(own) && (!is_stock(own) || known.fork.is_none()))
    {
        return None;
    }
    let mut known_in = Vec::from_iter(known.fork);
    known_in.extend(
        Elsewhere::find(LAYER_TYPE, name)
            .iter()
            .flat_map(Elsewhere::repositories),
    );
    let finding = layer
        .type_finding(format!("{} does not have", fork.title()))
        .needs(Feature::LayerType.named(name, &known_in));
    Some(
        finding
            .of_kind(FaultKind::OtherForks)
            .with_certainty(Certainty::Depends),
    )
}

/// Returns true if the type could not be read. That is already reported as a syntax or schema error.
fn is_reported(layer: &Layer) -> bool {
    let is_quoted = layer
        .block
        .document
        .source
        .text(layer.kind.span)
        .ends_with(['"', '\'']);
    layer.block.has_damage_in_own_fields() && (layer.kind.value.is_empty() || !is_quoted)
}

fn judge(layer: &Layer, name: &str) -> Verdict {
    const DECLARE_IT: &str =
        "If your Caffe has this type, describe it under own-layers in caffelint.toml.";
    let fork = layer.fork();
    let certainty = fork.certainty(Claim::UnknownLayerType { is_slip: false });
    let of_a_fork = |advice: String| Verdict {
        advice,
        flag_advice: String::new(),
        suggested: None,
        certainty,
        meant: None,
        may_be_a_slip: false,
        known_in: Vec::new(),
    };
    if let Some(meant) = synonyms::of_layer_type(name) {
        let is_sure = fork.is_sure_of(Claim::NoSynonyms);
        return Verdict {
            certainty: Certainty::of(is_sure),
            meant: is_sure.then_some(meant),
            suggested: Some(meant),
            may_be_a_slip: true,
            ..of_a_fork(format!("Caffe's name for this type is {}.", quoted(meant)))
        };
    }
    if let Some(elsewhere) = Elsewhere::find(LAYER_TYPE, name) {
        let (advice, flag_advice) = if matches!(fork.origin, Origin::Proto | Origin::Beside) {
            (DECLARE_IT.to_owned(), String::new())
        } else {
            (elsewhere.advice(), elsewhere.flag_advice())
        };
        return Verdict {
            flag_advice,
            known_in: elsewhere.repositories(),
            ..of_a_fork(advice)
        };
    }
    if known_layer_types().contains_key(name) {
        let advice = if certainty == Certainty::Aborts {
            "Other forks have this type."
        } else {
            "Different forks use this name for different layers."
        };
        return of_a_fork(format!("{advice} {DECLARE_IT}"));
    }
    // If the layer has a settings block named after its type, the type is not a typo.
    let has_own_block = layer
        .block
        .unknown_fields()
        .iter()
        .any(|field| is_block_of(field.name, name));
    let meant = nearest(name, fork.dialect.layer_types.iter().copied());
    let Some(meant) = meant.filter(|meant| !has_own_block || meant.name.eq_ignore_ascii_case(name))
    else {
        return of_a_fork(DECLARE_IT.to_owned());
    };
    let is_sure = fork.is_sure_of(Claim::UnknownLayerType {
        is_slip: meant.is_slip,
    });
    Verdict {
        advice: format!("Did you mean {}?", quoted(meant.name)),
        flag_advice: String::new(),
        suggested: Some(meant.name),
        certainty: Certainty::of(is_sure),
        meant: (is_sure && meant.is_unambiguous).then_some(meant.name),
        may_be_a_slip: meant.is_slip || !fork.has_several_signs(),
        known_in: Vec::new(),
    }
}
