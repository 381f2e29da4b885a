//! Several values for a field that takes one.

use super::{Explainer, REFUSES};
use crate::fault::{Certainty, Fault};
use crate::forks::Dialect;
use crate::schema::FieldType;

impl Explainer<'_> {
    /// A file can mix what only different dialects allow, and then its fork is simply not a built-in one.
    pub(super) fn repeated(&self, mut fault: Fault, declared: &FieldType) -> Fault {
        let repeats = |dialect: &&Dialect| {
            dialect
                .schema()
                .field(declared.owner, declared.name)
                .is_some_and(|field| field.is_repeated)
        };
        if let Some(other) = Dialect::all().iter().find(repeats) {
            fault.finding.help = format!(
                "Only {} and its like take several values; {} takes one.",
                other.title,
                self.fork.describe()
            );
            fault.certainty = Certainty::of(!self.fork.is_guessed());
        } else if self.may_repeat(declared) {
            let help = "The file seems to be for a fork that takes several. Pass its caffe.proto with --proto to be sure.";
            fault.finding = fault.finding.help(help).once_for(declared.name);
            fault.certainty = Certainty::Depends;
        } else {
            fault.finding.help = format!("{REFUSES} Keep one value.");
        }
        fault
    }

    fn may_repeat(&self, declared: &FieldType) -> bool {
        // eric612/MobileNet-YOLO trains at several sizes, with no field of its own to show it.
        let is_resizing =
            declared.owner == "TransformationParameter" && declared.name == "resize_param";
        self.is_for_a_fork && !declared.owner.ends_with("LayerParameter")
            || is_resizing && self.fork.is_guessed()
    }
}
