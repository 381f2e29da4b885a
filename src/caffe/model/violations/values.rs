//! Builds the errors for values that have the wrong type for their field.

use super::{Explainer, REFUSES};
use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::{Finding, Fix};
use crate::base::wording::{clipped, nearest};
use crate::text::schema::{FieldKind, FieldType};
use crate::text::syntax::{Field, ValueKind, literal};

const LONGEST_VALUE: usize = 60;
/// An `f64` represents every integer up to this value exactly.
const LARGEST_EXACT: f64 = 1e15;

impl Explainer<'_> {
    pub(super) fn wrong_value(&self, field: &Field, declared: &FieldType) -> Fault {
        let name = declared.name;
        let found = match field.kind {
            ValueKind::Block => "a block".to_owned(),
            _ => clipped(&self.source.text(field.value), LONGEST_VALUE),
        };
        let is_numeric =
            matches!(declared.kind, FieldKind::Float) || declared.kind.integer_range().is_some();
        if is_numeric
            && field.kind == ValueKind::Word
            && literal::boolean(found.as_bytes()).is_none()
        {
            let message = format!(
                "{name} needs a number, but has the word {found}, which looks like a template placeholder"
            );
            return Finding::new(field.value, message)
                .help(
                    "Caffe cannot parse a placeholder. Replace it with a number. If a script \
                     does that for you, run caffelint on the file that the script generates.",
                )
                .of_kind(FaultKind::Placeholder);
        }

        let respelled = self.respelled(field, declared);
        let advice = match (declared.owner, name, &respelled) {
            ("V1LayerParameter", "type" | "param", _) => {
                " Rename this `layers` block to `layer`. A `layers` block uses the old \
                     V1 format, which writes this field differently."
                    .to_owned()
            }
            ("LayerParameter", "type", _) if found == found.to_uppercase() => {
                " Write the type in quotes, as in type: \"ReLU\". Only old V1 `layers` \
                     blocks use capitals without quotes."
                    .to_owned()
            }
            (_, _, Some(text)) if found.contains('.') && may_be_another_number(&found) => format!(
                " Write {} if the dot is a decimal point, or {} if it separates \
      thousands.",
                clipped(text, LONGEST_VALUE),
                found.replace('.', "")
            ),
            (_, _, Some(text)) => format!(" Write {}.", clipped(text, LONGEST_VALUE)),
            _ => String::new(),
        };
        let fix = respelled.map(|text| {
            let title = format!("Write {}", clipped(&text, LONGEST_VALUE));
            let is_safe = match declared.kind {
                FieldKind::Text => has_one_meaning(&found, &text, name == "type"),
                FieldKind::Float => true,
                _ => !may_be_another_number(found.trim_matches(['"', '\''])),
            };
            Fix::replace(field.value, text, title).safe_if(is_safe)
        });
        let span = if field.kind == ValueKind::Block {
            field.name
        } else {
            field.value
        };
        Finding::new(
            span,
            format!(
                "the field \"{name}\" takes {}, not {found}",
                self.wanted(field, declared.kind)
            ),
        )
        .help(format!("{REFUSES}{advice}"))
        .fix(fix)
        .of_kind(FaultKind::ValueType)
    }

    fn wanted(&self, field: &Field, kind: FieldKind) -> String {
        let is_whole = literal::integer(&self.source.bytes[field.value.range()]).is_some();
        match (kind, kind.integer_range()) {
            (FieldKind::Float, _) => "a decimal number".to_owned(),
            (FieldKind::Bool, _) => "true or false".to_owned(),
            (FieldKind::Text, _) => "a string in quotes".to_owned(),
            (FieldKind::Message(_), _) => "a block in braces".to_owned(),
            (FieldKind::Enum(_), _) => "a name without quotes".to_owned(),
            (_, Some((least, most))) if is_whole => {
                format!("a whole number from {least} to {most}")
            }
            _ => "a whole number".to_owned(),
        }
    }

    /// Returns the same value rewritten for the field's type, such as `3` for `"3"`. Returns `None` if that is
    /// impossible.
    fn respelled(&self, field: &Field, declared: &FieldType) -> Option<String> {
        let raw = &self.source.bytes[field.value.range()];
        let bare = if field.kind == ValueKind::Text {
            literal::string(raw)
        } else {
            raw.into()
        };
        let text = str::from_utf8(&bare).ok()?;
        if field.kind == ValueKind::Block || text.contains(char::is_whitespace) {
            return None;
        }
        let is_same_word = |word: &&str| word.eq_ignore_ascii_case(text);
        match declared.kind {
            FieldKind::Text if declared.owner == "LayerParameter" && declared.name == "type" => {
                let meant = nearest(text, self.fork.dialect.layer_types.iter().copied())?;
                meant.is_unambiguous.then(|| literal::quote(meant.name))
            }
            FieldKind::Text => (field.kind == ValueKind::Word).then(|| literal::quote(text)),
            FieldKind::Bool => ["true", "false"]
                .into_iter()
                .find(is_same_word)
                .map(str::to_owned),
            FieldKind::Enum(values) if !declared.owner.starts_with("V1") => {
                values.names().find(is_same_word).map(str::to_owned)
            }
            FieldKind::Float => literal::float(&bare)?.is_finite().then(|| text.to_owned()),
            kind => {
                let (least, most) = kind.integer_range()?;
                let number = literal::float(&bare)?;
                let is_whole = number.fract() == 0.0 && number.abs() < LARGEST_EXACT;
                let whole = number as i128;
                (is_whole && (least..=most).contains(&whole)).then(|| whole.to_string())
            }
        }
    }
}

/// Whether the unquoted `word` can safely be replaced with the quoted `string`. A word in capitals could be a template
/// placeholder, unless it is a V1 layer type.
fn has_one_meaning(word: &str, string: &str, is_type: bool) -> bool {
    let text = string.trim_matches('"');
    if word.chars().any(char::is_lowercase) {
        return word == text;
    }
    is_type && word.replace('_', "").eq_ignore_ascii_case(text)
}

/// Whether a number is ambiguous. In much of Europe, `100.000` means a hundred thousand. `"010"` may mean ten, but
/// Caffe would read 010 as eight (octal).
fn may_be_another_number(written: &str) -> bool {
    let has_thousands = written
        .split_once('.')
        .is_some_and(|(whole, fraction)| fraction.len() == 3 && whole != "0");
    let digits = written.trim_start_matches('-').as_bytes();
    has_thousands || matches!(digits, [b'0', b'0'..=b'9', ..])
}
