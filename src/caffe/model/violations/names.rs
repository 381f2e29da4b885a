//! Builds the errors for fields and enum values that the schema lacks.

use super::{Explainer, REFUSES};
use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::finding::{Finding, Fix};
use crate::base::fork_need::{Feature, ForkNeed};
use crate::base::gap::Remedy;
use crate::base::source::Span;
use crate::base::wording::{Suggestion, clipped, listed, nearest, quoted};
use crate::caffe::forks::{Claim, Elsewhere, Origin, synonyms};
use crate::caffe::model::is_block_of;
use crate::text::schema::{EnumType, FieldType, MessageType, Violation};
use crate::text::syntax::ValueKind;

/// The message and advice for an unknown name. They are reused for every occurrence of the name.
pub(super) struct UnknownName {
    name: String,
    place: Place,
    message: String,
    advice: String,
    /// Extra advice that is shown only on the command line.
    flag_advice: String,
    /// The name that the advice suggests, even if it is too uncertain for a fix.
    suggested: Option<&'static str>,
    certainty: Certainty,
    meant: Option<&'static str>,
    /// True if `meant` is the only possible correction, so that the fix does not need --unsafe-fixes.
    is_safe: bool,
    /// True if another known fork has this name, and caffelint has interpreted it as that fork does.
    is_understood: bool,
    /// True if the name probably comes from a fork and is not a typo.
    is_a_forks: bool,
    known_in: Vec<&'static str>,
}

/// Where an unknown name is written.
enum Place {
    /// The name is a field of a layer, a net or a solver.
    Field,
    /// The name is a field in this settings block.
    FieldIn(&'static str),
    /// The name is a value of this field.
    ValueOf(&'static str),
    /// The name is the type of an old V1 layer.
    LayerType,
}

const MAY_REFUSE: &str = "Caffe refuses to parse the file, unless your fork defines this name.";

/// Enums to which forks add values. A new value is often one letter away from a standard value, such as SUB and SUM.
const OPEN_ENUMS: [&str; 2] = ["EltwiseOp", "LayerType"];

impl UnknownName {
    fn refused(name: &str, message: String, advice: &str) -> Self {
        Self {
            name: name.to_owned(),
            place: Place::Field,
            message,
            advice: advice.to_owned(),
            flag_advice: String::new(),
            suggested: None,
            certainty: Certainty::Aborts,
            meant: None,
            is_safe: false,
            is_understood: false,
            is_a_forks: false,
            known_in: Vec::new(),
        }
    }

    fn meaning(self, meant: Suggestion<'static>) -> Self {
        Self {
            meant: meant.is_unambiguous.then_some(meant.name),
            ..self.suggesting(meant)
        }
    }

    fn suggesting(self, meant: Suggestion<'static>) -> Self {
        Self {
            suggested: Some(meant.name),
            ..self
        }
    }

    fn asking_for_the_schema(self, flag_advice: &str) -> Self {
        Self {
            flag_advice: flag_advice.to_owned(),
            ..self
        }
    }

    fn of_a_fork_if(self, is_a_forks: bool) -> Self {
        Self {
            is_a_forks: is_a_forks && self.certainty == Certainty::Depends,
            ..self
        }
    }

    pub fn for_value_of(mut self, field: &FieldType) -> Self {
        self.place = match (field.owner, field.name) {
            ("V1LayerParameter", "type") => Place::LayerType,
            (_, name) => Place::ValueOf(name),
        };
        self
    }

    fn need(&self) -> ForkNeed {
        let name = clipped(&self.name, 60);
        let (feature, name) = match self.place {
            Place::Field => (Feature::Field, name),
            Place::FieldIn(block) => (Feature::Field, format!("{block}.{name}")),
            Place::ValueOf(field) => (Feature::Other, format!("the setting `{field}: {name}`")),
            Place::LayerType => (Feature::LayerType, name),
        };
        feature.named(name, &self.known_in)
    }

    pub fn at(&self, span: Span, kind: FaultKind) -> Fault {
        if self.is_a_forks {
            let kind = if self.is_understood {
                FaultKind::OtherForks
            } else {
                kind
            };
            return Finding::new(span, &self.message)
                .needs(self.need())
                .of_kind(kind)
                .with_certainty(Certainty::Depends);
        }
        let fix = self
            .meant
            .map(|meant| Fix::near_spelling(span, meant).safe_if(self.is_safe));
        let finding = Finding::new(span, &self.message)
            .fix(fix)
            .suggesting(span, self.suggested);
        let finding = match self.certainty {
            Certainty::Aborts => finding.help(format!("{REFUSES} {}", self.advice).trim_end()),
            Certainty::Depends if self.advice.is_empty() => finding
                .help(format!(
                    "{MAY_REFUSE} If your fork does not define it, correct or remove the name."
                ))
                .once_for(&self.name),
            Certainty::Depends => finding
                .help(format!("{MAY_REFUSE} {}", self.advice))
                .once_for(&self.name),
        };
        finding
            .on_command_line(&self.flag_advice, Some(Remedy::GiveSchema))
            .of_kind(kind)
            .with_certainty(self.certainty)
    }
}

impl Explainer<'_> {
    pub(super) fn unknown_field(&self, violation: &Violation, owner: &MessageType) -> UnknownName {
        let name = self.source.text(self.tree.field(violation.field).name);
        let parent = violation
            .parent
            .and_then(|parent| self.binding.types[parent as usize]);
        let (holder, place) = match parent {
            Some(parent) if matches!(parent.name, "layer" | "layers") => ("a layer", Place::Field),
            Some(parent) => (parent.name, Place::FieldIn(parent.name)),
            None if self.is_solver(owner) => ("the solver", Place::Field),
            None => ("the net", Place::Field),
        };
        let message = format!("{} is not a field of {holder}", quoted(&name));
        UnknownName {
            place,
            ..self.judge_field(violation, owner, message)
        }
    }

    fn judge_field(
        &self,
        violation: &Violation,
        owner: &MessageType,
        message: String,
    ) -> UnknownName {
        let name = self.source.text(self.tree.field(violation.field).name);
        if violation.is_understood && !self.fork.is_sure_of(Claim::Schema) {
            return self.understood(owner.name, &name, message);
        }
        if let Some(elsewhere) = Elsewhere::find(owner.name, &name) {
            return self.known_elsewhere(&name, message, &elsewhere);
        }
        let has_other_signs = self.has_other_signs(&name);
        let is_block = self.tree.field(violation.field).kind == ValueKind::Block;
        let suggestion = |meant: Suggestion| format!("Did you mean {}?", quoted(meant.name));
        let foreign_type = self.foreign_type(violation);
        let is_own_block = is_block && foreign_type.is_some_and(|kind| is_block_of(&name, kind));
        let is_in_forks_block = violation
            .parent
            .and_then(|parent| self.binding.types[parent as usize])
            .is_some_and(|parent| !self.fork.schema.has_field(parent.owner, parent.name));
        const PASS_PROTO: &str = "If your fork has this field, pass its caffe.proto with --proto.";
        match (
            self.proper_place(&name, owner),
            nearest(&name, owner.field_names()),
        ) {
            _ if is_own_block => self
                .foreign(&name, message, "")
                .asking_for_the_schema(PASS_PROTO)
                .of_a_fork_if(true),
            // This settings block comes from another fork. The user's copy of that fork might have more fields than the
            // copy that caffelint knows.
            (_, Some(meant)) if is_in_forks_block => UnknownName {
                certainty: self.fork.certainty(Claim::Schema),
                ..UnknownName::refused(&name, message, &suggestion(meant)).meaning(meant)
            },
            (_, Some(meant)) if meant.is_slip => {
                UnknownName::refused(&name, message, &suggestion(meant)).meaning(meant)
            }
            // A fork's own layer type may read a field that BVLC Caffe has in a different block.
            (Some(_), _)
                if foreign_type.is_some()
                    && violation.parent.is_some()
                    && owner.name != "LayerParameter" =>
            {
                self.foreign(&name, message, "")
                    .asking_for_the_schema(PASS_PROTO)
                    .of_a_fork_if(true)
            }
            (Some(advice), _) if has_other_signs => {
                self.foreign(&name, message, &advice).asking_for_the_schema(
                    "If your fork accepts the field here, pass its caffe.proto with --proto.",
                )
            }
            (Some(advice), _) => UnknownName::refused(&name, message, &advice),
            (None, Some(meant)) => self
                .foreign(&name, message, &suggestion(meant))
                .suggesting(meant)
                .of_a_fork_if(has_other_signs),
            (None, None) if self.fork.origin == Origin::Proto => {
                UnknownName::refused(&name, message, "Remove the field.")
            }
            (None, None) => self
                .foreign(&name, message, "")
                .asking_for_the_schema(PASS_PROTO)
                .of_a_fork_if(has_other_signs || is_block),
        }
    }

    pub(super) fn unknown_enum_value(
        &self,
        violation: &Violation,
        declared: &FieldType,
        known: &EnumType,
    ) -> UnknownName {
        let field = self.tree.field(violation.field);
        let value = self.source.text(field.value);
        let message = format!(
            "the field \"{}\" does not accept the value {}",
            declared.name,
            clipped(&value, 60)
        );
        if violation.is_understood && !self.fork.is_sure_of(Claim::Schema) {
            return self.understood(&known.name, &value, message);
        }
        if let Some(elsewhere) = Elsewhere::find(&known.name, &value) {
            return self.known_elsewhere(&value, message, &elsewhere);
        }
        let choices = format!("Use {}.", listed(known.names(), "or"));
        if field.kind == ValueKind::Number {
            return UnknownName::refused(&value, message, &choices);
        }
        let has_other_signs = self.has_other_signs(&value);
        let synonym = synonyms::of_enum_value(&known.name, &value).map(|name| Suggestion {
            name,
            is_slip: !has_other_signs,
            is_unambiguous: true,
        });
        let Some(meant) = synonym.or_else(|| nearest(&value, known.names())) else {
            return self
                .foreign(&value, message, &choices)
                .of_a_fork_if(has_other_signs);
        };
        let advice = format!("Did you mean {}?", meant.name);
        let may_be_added = self.fork.is_guessed()
            && known
                .name
                .rsplit('.')
                .next()
                .is_some_and(|name| OPEN_ENUMS.contains(&name));
        if !meant.is_slip && (has_other_signs || may_be_added) {
            return self
                .foreign(&value, message, &advice)
                .suggesting(meant)
                .of_a_fork_if(has_other_signs && synonym.is_none());
        }
        let is_safe = meant.name.eq_ignore_ascii_case(&value);
        UnknownName {
            is_safe,
            ..UnknownName::refused(&value, message, &advice).meaning(meant)
        }
    }

    fn understood(&self, owner: &str, name: &str, message: String) -> UnknownName {
        let known_in = Elsewhere::find(owner, name).map(|found| found.repositories());
        UnknownName {
            is_understood: true,
            is_a_forks: true,
            known_in: known_in.unwrap_or_default(),
            ..self.foreign(name, message, "")
        }
    }

    fn known_elsewhere(&self, name: &str, message: String, elsewhere: &Elsewhere) -> UnknownName {
        UnknownName {
            known_in: elsewhere.repositories(),
            ..self
                .foreign(name, message, &elsewhere.advice())
                .asking_for_the_schema(&elsewhere.flag_advice())
                .of_a_fork_if(true)
        }
    }

    /// Whether an unknown field is unlikely to be a mistake. That is so if a known fork has it, or if it is neither
    /// misplaced nor similar to a known name.
    pub(super) fn is_no_slip(&self, name: &str, owner: &MessageType) -> bool {
        Elsewhere::find(owner.name, name).is_some()
            || nearest(name, owner.field_names()).is_none()
                && self.proper_place(name, owner).is_none()
    }

    /// Builds the error for a name that another fork might have. The error is certain only if the user has named the
    /// Caffe version or caffelint has read its `caffe.proto`.
    fn foreign(&self, name: &str, message: String, advice: &str) -> UnknownName {
        let message = format!("{message} in {}", self.fork.describe());
        UnknownName {
            certainty: self.fork.certainty(Claim::Schema),
            ..UnknownName::refused(name, message, advice)
        }
    }

    /// Returns advice on where a field with this name belongs, or `None` if no other block has such a field.
    fn proper_place(&self, name: &str, owner: &MessageType) -> Option<String> {
        let advice = match (owner.name, name) {
            ("LayerParameter", "blobs_lr") => {
                "This field belongs to the old V1 format. In a `layer` block, write param { lr_mult: … }."
            }
            ("LayerParameter", "weight_decay") => {
                "This field belongs to the old V1 format. In a `layer` block, write param { decay_mult: … }."
            }
            (_, "layer" | "layers") if !self.is_solver(owner) => {
                "A layer belongs at the top level of the net. Look for a missing closing brace above it."
            }
            ("V1LayerParameter", _) if self.fork.schema.has_field("LayerParameter", name) => {
                "Convert the net to `layer` blocks. The old V1 format (`layers`) does not have this field."
            }
            _ => {
                let places = self.blocks_with(name);
                return (!places.is_empty())
                    .then(|| format!("Move the field to {}.", listed(places, "or")));
            }
        };
        Some(advice.to_owned())
    }

    fn blocks_with(&self, name: &str) -> Vec<&'static str> {
        let schema = self.fork.schema;
        let mut places = Vec::new();
        for holder in schema.fields() {
            let is_current = !["layers", "blobs", "datum"].contains(&holder.name)
                && !holder.owner.starts_with("V1");
            let holds_it = holder
                .message()
                .is_some_and(|message| message.field(name).is_some());
            if holds_it && is_current && !holder.name.ends_with("net_param") {
                places.push(holder.name);
            }
        }
        for (root, place) in [(schema.net, "a net"), (schema.solver, "a solver")] {
            if root.field(name).is_some() {
                places.push(place);
            }
        }
        places.sort_unstable();
        places.dedup();
        places
    }
}
