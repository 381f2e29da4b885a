//! Says what each misfit is, how sure that is, and what was probably meant.

use rustc_hash::FxHashMap;

use super::bind::{Misfit, MisfitKind, integer_range};
use super::names::Elsewhere;
use super::{Binding, Dialect, FieldKind, FieldType, MessageId, Origin, Target};
use crate::fault::{Fault, FaultKind};
use crate::finding::{Finding, Fix, Severity};
use crate::source::Source;
use crate::syntax::{Field, MAX_FAULTS, Tree, ValueKind, literal};
use crate::wording::{clipped, listed, nearest, quoted};

const REFUSES: &str = "Caffe refuses to parse the file.";

pub fn explain(source: &Source, tree: &Tree, binding: &Binding, target: Target) -> Vec<Fault> {
    let is_a_forks = |misfit: &Misfit| match misfit.kind {
        MisfitKind::UnknownName(owner) => Elsewhere::find(
            &target.schema.messages[owner].name,
            &source.text(tree.field(misfit.field).name),
        )
        .is_some(),
        _ => false,
    };
    let has_duplicates = binding
        .misfits
        .iter()
        .any(|misfit| matches!(misfit.kind, MisfitKind::Duplicate { .. }));
    let is_for_a_fork = target.origin == Origin::Guessed
        && has_duplicates
        && binding.misfits.iter().any(is_a_forks);
    let explainer = Explainer {
        source,
        tree,
        binding,
        target,
        is_for_a_fork,
    };
    // Looking for a near name is slow, and a fork's field may come in every layer.
    let mut unknown: FxHashMap<(MessageId, &[u8]), Fault> = FxHashMap::default();
    let mut faults = Vec::new();
    for misfit in binding.misfits.iter().take(MAX_FAULTS) {
        let field = tree.field(misfit.field);
        let start = field.name.start();
        let misnested = tree
            .misnested
            .get(tree.misnested.partition_point(|span| span.end() <= start));
        if misnested.is_some_and(|span| span.start() <= start) {
            continue;
        }
        faults.extend(match (misfit.kind, binding.types[misfit.field as usize]) {
            (MisfitKind::UnknownName(owner), _) => {
                let key = (owner, &source.bytes[field.name.range()]);
                let mut fault = unknown
                    .entry(key)
                    .or_insert_with(|| explainer.unknown_field(misfit, owner))
                    .clone();
                fault.finding.span = field.name;
                fault
                    .finding
                    .fix
                    .iter_mut()
                    .flat_map(|fix| &mut fix.edits)
                    .for_each(|edit| edit.span = field.name);
                Some(fault)
            }
            (kind, declared) => {
                declared.map(|declared| explainer.known_field(kind, field, declared))
            }
        });
    }
    faults
}

struct Explainer<'a> {
    source: &'a Source,
    tree: &'a Tree,
    binding: &'a Binding,
    target: Target,
    /// It has a field of a fork that is not built in, which may repeat others.
    is_for_a_fork: bool,
}

impl Explainer<'_> {
    fn known_field(&self, kind: MisfitKind, field: &Field, declared: &FieldType) -> Fault {
        let name = &declared.name;
        match (kind, declared.kind) {
            (MisfitKind::UnknownEnumValue, FieldKind::Enum(id)) => {
                self.unknown_enum_value(field, declared, id)
            }
            (MisfitKind::NotRepeated, _) => self
                .unless_a_fork_repeats(
                    Finding::new(field.span(), format!("{name} takes one value, not a list")),
                    declared,
                )
                .of_kind(FaultKind::ValueType),
            (MisfitKind::Duplicate { first }, _) => {
                let finding = Finding::new(field.name, format!("{name} is given twice"))
                    .label("given again here")
                    .related(self.tree.field(first).name, "first given here");
                self.unless_a_fork_repeats(finding, declared)
                    .of_kind(FaultKind::DuplicateField)
            }
            (MisfitKind::Lacks(lacking), _) => {
                Finding::new(field.name, format!("{name} needs {}", lacking.name))
                    .help(format!("{REFUSES} The field is required."))
                    .of_kind(FaultKind::MissingField)
            }
            _ => self.wrong_value(field, declared),
        }
    }

    /// A file can mix what only different dialects allow, and then its fork is simply not a built-in one.
    fn unless_a_fork_repeats(&self, finding: Finding, declared: &FieldType) -> Finding {
        let owner = &self.target.schema.messages[declared.owner].name;
        let repeats = |dialect: &Dialect| {
            let field = dialect
                .schema()
                .message(owner)
                .and_then(|message| message.field(declared.name.as_bytes()));
            field.is_some_and(|field| field.is_repeated)
        };
        // eric612/MobileNet-YOLO trains at several sizes, with no field of its own to show it.
        let is_repeated_in_a_fork = self.target.origin == Origin::Guessed
            && (owner.as_str(), declared.name.as_str())
                == ("TransformationParameter", "resize_param");
        match Dialect::ALL.into_iter().find(repeats) {
            Some(other) => {
                let help = format!(
                    "Only {} and its like take several values; {} takes one.",
                    other.title(),
                    self.target.describe()
                );
                finding.help(help).severity(if self.target.origin == Origin::Guessed {
                    Severity::Warning
                } else {
                    Severity::Error
                })
            }
            None if self.is_for_a_fork && !owner.ends_with("LayerParameter") || is_repeated_in_a_fork => finding
                .help(
                    "The file seems to be for a fork that takes several. Pass its caffe.proto with --proto to be sure.",
                )
                .severity(Severity::Warning)
                .once_for(&declared.name),
            None => finding.help(format!("{REFUSES} Keep one value.")),
        }
    }

    fn unknown_field(&self, misfit: &Misfit, owner: MessageId) -> Fault {
        let field = self.tree.field(misfit.field);
        let message = &self.target.schema.messages[owner];
        let name = self.source.text(field.name);
        let place = match misfit
            .parent
            .and_then(|parent| self.binding.types[parent as usize])
        {
            Some(parent) => parent.name.as_str(),
            None if owner == self.target.schema.net => "a net",
            None => "a solver",
        };
        let finding = Finding::new(
            field.name,
            format!("{place} has no field {}", quoted(&name)),
        );
        let finding = match Elsewhere::find(&message.name, &name) {
            Some(elsewhere) => self.foreign(finding, &name, &elsewhere.advice()),
            None => match (
                self.proper_place(&name, owner),
                nearest(&name, message.field_names()),
            ) {
                (_, Some(meant)) if meant.is_slip => finding
                    .help(format!("{REFUSES} Did you mean {}?", quoted(meant.name)))
                    .fix(
                        meant
                            .is_unambiguous
                            .then(|| Fix::near_spelling(field.name, meant.name)),
                    ),
                (Some(advice), _) => finding.help(format!("{REFUSES} {advice}")),
                (None, Some(meant)) => self.foreign(
                    finding,
                    &name,
                    &format!("Did you mean {}?", quoted(meant.name)),
                ),
                (None, None) if self.target.origin == Origin::Proto => finding.help(REFUSES),
                (None, None) => self.foreign(
                    finding,
                    &name,
                    "If your fork adds it, pass that fork's caffe.proto with --proto.",
                ),
            },
        };
        finding.of_kind(FaultKind::UnknownField)
    }

    /// A name that some other Caffe may well have.
    fn foreign(&self, finding: Finding, name: &str, advice: &str) -> Finding {
        let finding = Finding {
            message: format!("{} in {}", finding.message, self.target.describe()),
            ..finding
        };
        match self.target.origin {
            Origin::Guessed => {
                let help = format!("A Caffe without it refuses to parse the file. {advice}");
                finding
                    .help(help)
                    .severity(Severity::Warning)
                    .once_for(name)
            }
            _ => finding.help(format!("{REFUSES} {advice}")),
        }
    }

    /// Where a field of this name does belong.
    fn proper_place(&self, name: &str, owner: MessageId) -> Option<String> {
        let schema = self.target.schema;
        let owner_name = schema.messages[owner].name.as_str();
        match (owner_name, name) {
            ("LayerParameter", "blobs_lr") => {
                return Some("That is V1's spelling; layer takes param { lr_mult: … }.".into());
            }
            ("LayerParameter", "weight_decay") => {
                return Some("That is V1's spelling; layer takes param { decay_mult: … }.".into());
            }
            (_, "layer" | "layers") if owner != schema.solver => {
                return Some(
                    "A layer belongs at the top of the net: is a closing brace missing above?"
                        .into(),
                );
            }
            ("V1LayerParameter", _) if schema.has_field("LayerParameter", name) => {
                return Some(
                    "The V1 format (layers) is older than this field. Convert the net to layer blocks.".into(),
                );
            }
            _ => {}
        }
        let has_it = |id: MessageId| schema.messages[id].field(name.as_bytes()).is_some();
        let holds_it =
            |field: &&FieldType| matches!(field.kind, FieldKind::Message(id) if has_it(id));
        let is_current = |field: &&FieldType| {
            !["layers", "blobs", "datum"].contains(&field.name.as_str())
                && !schema.messages[field.owner].name.starts_with("V1")
        };
        let mut places: Vec<&str> = schema
            .fields()
            .filter(holds_it)
            .filter(is_current)
            .map(|field| field.name.as_str())
            .collect();
        places.retain(|place| !place.ends_with("net_param"));
        places.extend(
            [(schema.net, "a net"), (schema.solver, "a solver")]
                .iter()
                .filter(|root| has_it(root.0))
                .map(|root| root.1),
        );
        places.sort_unstable();
        places.dedup();
        (!places.is_empty()).then(|| format!("It belongs in {}.", listed(places, "or")))
    }

    fn unknown_enum_value(&self, field: &Field, declared: &FieldType, id: usize) -> Fault {
        let known = &self.target.schema.enums[id];
        let value = self.source.text(field.value);
        let finding = Finding::new(
            field.value,
            format!("{} has no value {}", declared.name, clipped(&value, 60)),
        );
        let choices = format!("It takes {}.", listed(known.names(), "or"));
        let finding = match (
            Elsewhere::find(&known.name, &value),
            nearest(&value, known.names()),
        ) {
            (Some(elsewhere), _) => self.foreign(finding, &value, &elsewhere.advice()),
            _ if field.kind == ValueKind::Number => finding.help(format!("{REFUSES} {choices}")),
            (None, Some(meant)) if meant.is_slip => {
                let is_same_word = meant.name.eq_ignore_ascii_case(&value);
                let fix = Fix::near_spelling(field.value, meant.name).safe_if(is_same_word);
                finding
                    .help(format!("{REFUSES} Did you mean {}?", meant.name))
                    .fix(meant.is_unambiguous.then_some(fix))
            }
            (None, Some(meant)) => {
                self.foreign(finding, &value, &format!("Did you mean {}?", meant.name))
            }
            (None, None) => self.foreign(finding, &value, &choices),
        };
        finding.of_kind(FaultKind::UnknownEnumValue)
    }

    fn wrong_value(&self, field: &Field, declared: &FieldType) -> Fault {
        let name = &declared.name;
        let found = match field.kind {
            ValueKind::Block => "a block".to_owned(),
            _ => clipped(&self.source.text(field.value), 60),
        };
        let is_numeric =
            declared.kind == FieldKind::Float || integer_range(declared.kind).is_some();
        if is_numeric
            && field.kind == ValueKind::Word
            && literal::boolean(found.as_bytes()).is_none()
        {
            return Finding::new(
                field.value,
                format!("{name} takes a number, and {found} looks like a template's placeholder"),
            )
            .help("Caffe cannot parse it. Put the number in, or lint the generated file and exclude the template.")
            .of_kind(FaultKind::Placeholder);
        }
        let wanted = match declared.kind {
            FieldKind::Float => "a decimal number".to_owned(),
            FieldKind::Bool => "true or false".to_owned(),
            FieldKind::Text => "a string in quotes".to_owned(),
            FieldKind::Message(_) => "a block in braces".to_owned(),
            FieldKind::Enum(_) => "a name without quotes".to_owned(),
            kind => match (
                integer_range(kind),
                literal::integer(&self.source.bytes[field.value.range()]),
            ) {
                (Some((least, most)), Some(_)) => format!("a whole number from {least} to {most}"),
                _ => "a whole number".to_owned(),
            },
        };
        let span = if field.kind == ValueKind::Block {
            field.name
        } else {
            field.value
        };
        let respelled = self.respelled(field, declared);
        let owner = self.target.schema.messages[declared.owner].name.as_str();
        let advice = match (owner, name.as_str(), &respelled) {
            ("V1LayerParameter", "type" | "param", _) => {
                " This is how layer blocks are written, but the block is a V1 layers.".to_owned()
            }
            ("LayerParameter", "type", _) if found == found.to_uppercase() => {
                " Capitals without quotes are for V1's layers blocks.".to_owned()
            }
            (_, _, Some(text)) => format!(" Write {}.", clipped(text, 60)),
            _ => String::new(),
        };
        let fix = respelled.map(|text| {
            let title = format!("Write {}", clipped(&text, 60));
            let is_safe =
                declared.kind != FieldKind::Text || has_one_meaning(&found, &text, name == "type");
            Fix::replace(field.value, text, title).safe_if(is_safe)
        });
        Finding::new(span, format!("{name} takes {wanted}, not {found}"))
            .help(format!("{REFUSES}{advice}"))
            .fix(fix)
            .of_kind(FaultKind::ValueType)
    }

    /// The same value, written as its type wants.
    fn respelled(&self, field: &Field, declared: &FieldType) -> Option<String> {
        let raw = &self.source.bytes[field.value.range()];
        let bare = if field.kind == ValueKind::Text {
            literal::string(raw)
        } else {
            raw.into()
        };
        let text = str::from_utf8(&bare)
            .ok()
            .filter(|text| field.kind != ValueKind::Block && !text.contains(char::is_whitespace))?;
        let schema = self.target.schema;
        let owner = schema.messages[declared.owner].name.as_str();
        match declared.kind {
            FieldKind::Text if owner == "LayerParameter" && declared.name == "type" => {
                let types = super::names::LAYER_TYPES
                    .iter()
                    .filter(|known| known.is_in(self.target.dialect));
                nearest(text, types.map(|known| known.name))
                    .filter(|meant| meant.is_unambiguous)
                    .map(|meant| literal::quote(meant.name))
            }
            FieldKind::Text => (field.kind == ValueKind::Word).then(|| literal::quote(text)),
            FieldKind::Bool => ["true", "false"]
                .into_iter()
                .find(|word| word.eq_ignore_ascii_case(text))
                .map(str::to_owned),
            FieldKind::Enum(id) if !owner.starts_with("V1") => schema.enums[id]
                .names()
                .find(|name| name.eq_ignore_ascii_case(text))
                .map(str::to_owned),
            FieldKind::Float => literal::float(&bare)
                .filter(|value| value.is_finite())
                .map(|_| text.to_owned()),
            kind => {
                let (least, most) = integer_range(kind)?;
                let whole = literal::float(&bare)
                    .filter(|value| value.fract() == 0.0 && value.abs() < 1e15)?
                    as i128;
                (least..=most).contains(&whole).then(|| whole.to_string())
            }
        }
    }
}

/// Whether a bare word can only mean this string. One in capitals is a type as V1 spells it, or may be a placeholder.
fn has_one_meaning(word: &str, string: &str, is_type: bool) -> bool {
    let text = string.trim_matches('"');
    if word.chars().any(char::is_lowercase) {
        return word == text;
    }
    is_type && word.replace('_', "").eq_ignore_ascii_case(text)
}
