//! Builds the error for a non-repeated field that has several values.

use super::{Explainer, REFUSES};
use crate::base::fault::{Certainty, Fault};
use crate::base::fork_need::Feature;
use crate::base::gap::Remedy;
use crate::caffe::forks::Origin;
use crate::caffe::forks::{Claim, Dialect};
use crate::text::schema::Root;
use crate::text::schema::{FieldType, Violation};

impl Explainer<'_> {
    /// Adds the help text and the certainty to the error for a field that is set twice. The error is uncertain if the
    /// file could be for a fork in which the field is `repeated`.
    pub(super) fn repeated(
        &self,
        mut fault: Fault,
        violation: &Violation,
        declared: &FieldType,
    ) -> Fault {
        let repeats = |dialect: &&Dialect| {
            dialect
                .schema()
                .field(declared.owner, declared.name)
                .is_some_and(|field| field.is_repeated)
        };
        if let Some(other) = Dialect::all().iter().find(repeats) {
            fault.finding.help.advice = format!(
                "Keep one value. In {}, the field takes only one, although {} and \
                     similar forks accept several.",
                self.fork.describe(),
                other.title
            );
            fault.certainty = self.fork.certainty(Claim::Schema);
        } else if !self.fork.is_sure_of(Claim::Schema) && self.may_repeat(violation, declared) {
            let help = "Keep one value, unless your fork accepts several. Any other version of \
                 Caffe refuses to parse the file.";
            fault.finding = fault
                .finding
                .help(help)
                .on_command_line(
                    "To check the file against your own fork, pass its caffe.proto with --proto.",
                    Some(Remedy::GiveSchema),
                )
                .once_for(declared.name);
            fault.certainty = Certainty::Depends;
        } else {
            fault.finding.help.advice = format!("{REFUSES} Keep one value.");
        }
        if !fault.aborts() && self.is_meant_as_a_list(violation) {
            fault.finding = fault
                .finding
                .needs(Feature::RepeatedField.named(declared.name, &[]));
        }
        fault
    }

    fn may_repeat(&self, violation: &Violation, declared: &FieldType) -> bool {
        // eric612/MobileNet-YOLO repeats `resize_param` to train at several sizes, and its files may show no other sign
        // of that fork.
        let is_resizing =
            declared.owner == "TransformationParameter" && declared.name == "resize_param";
        let is_a_setting = !declared.owner.ends_with("LayerParameter");
        // No known fork lets a numeric solver field have several values, and neither does the `caffe.proto` that was
        // found near this file.
        let is_shown_single = self.fork.origin == Origin::Beside && self.root == Root::Solver;
        is_resizing
            || self.is_for_a_fork && is_a_setting && !is_shown_single
            || violation.is_understood && self.is_meant_as_a_list(violation)
    }

    /// Whether the field is written as a list or appears more than twice. A field that appears just twice is more
    /// likely a mistake.
    fn is_meant_as_a_list(&self, violation: &Violation) -> bool {
        const MOST_SEARCHED: usize = 64;
        let name_of = |id| &self.source.bytes[self.tree.field(id).name.range()];
        let siblings = self.tree.children(violation.parent).take(MOST_SEARCHED);
        self.tree.field(violation.field).in_list
            || siblings
                .filter(|&id| name_of(id) == name_of(violation.field))
                .count()
                > 2
    }
}
