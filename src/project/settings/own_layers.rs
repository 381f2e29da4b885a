//! Parses the `own-layers` and `own-fields` settings of `caffelint.toml`.

use std::collections::BTreeMap;
use std::path::Path;

use toml::Spanned;

use super::reading::{FromToml, Refusal, Toml, deserialize};
use crate::base::wording::{did_you_mean, quoted};
use crate::caffe::forks::{Variant, known_layer_types};
use crate::caffe::layers::LayerType;
use crate::text::schema::union;

pub(super) const KINDS: [(&str, Variant); 2] = [
    ("keeps-shape", Variant::KeepsShape),
    ("loss", Variant::Loss),
];

/// The name of a layer type or Python class, and how it behaves.
#[derive(Clone)]
pub struct OwnLayer(pub String, pub Variant);

/// The name of the block that contains a field, and the field's name.
#[derive(Clone)]
pub struct OwnField(pub String, pub String);

impl FromToml for Vec<OwnLayer> {
    fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
        let table: BTreeMap<String, Spanned<String>> = deserialize(value)?;
        let mut layers = Vec::new();
        for (name, kind) in table {
            let variant = variant(kind.get_ref()).map_err(|reason| (kind.span().start, reason))?;
            layers.push(OwnLayer(name, variant));
        }
        Ok(layers)
    }
}

fn variant(kind: &str) -> Result<Variant, String> {
    if let Some((_, variant)) = KINDS
        .iter()
        .find(|(word, _)| word.eq_ignore_ascii_case(kind))
    {
        return Ok(*variant);
    }
    if let Some(known) = LayerType::with_key(kind) {
        return Ok(Variant::Known(known.key()));
    }
    let meanings = LayerType::keys_of(kind);
    if !meanings.is_empty() {
        return Err(format!(
            "{} has several meanings: name one of {}",
            quoted(kind),
            meanings.join(", ")
        ));
    }
    let words = KINDS
        .iter()
        .map(|(word, _)| *word)
        .chain(known_layer_types().keys().copied());
    Err(format!(
        "{} is not keeps-shape, loss or a layer type that caffelint knows.{}",
        quoted(kind),
        did_you_mean(kind, words)
    ))
}

impl FromToml for Vec<OwnField> {
    fn from_toml(value: &Toml, _: &Path) -> Result<Self, Refusal> {
        let paths: Vec<Spanned<String>> = deserialize(value)?;
        let mut fields = Vec::new();
        for path in paths {
            let Some((holder, name)) = path.get_ref().split_once('.') else {
                let reason = "write a field with its block, as in convolution_param.my_field, layer.my_param or solver.my_rate";
                return Err((path.span().start, reason.to_owned()));
            };
            let holder = if holder == "net" { union::NET } else { holder };
            fields.push(OwnField(holder.to_owned(), name.to_owned()));
        }
        Ok(fields)
    }
}
