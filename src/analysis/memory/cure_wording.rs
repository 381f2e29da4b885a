//! Writes the advice that tells the user how to make a run fit.

use std::collections::BTreeMap;

use super::cure::{BatchChange, Cure, Outcome, Step};
use crate::base::help::Help;
use crate::base::wording::{bytes, counted, listed};
use crate::caffe::model::Phase;

impl Cure<'_> {
    /// Returns the advice text for each suggested change.
    pub fn sentences(&self) -> Vec<String> {
        let sentence = |step: &Step| match step {
            Step::OwnEngine { layers, saved } => format!(
                "Add engine: CAFFE to {}, which turns off cuDNN there and saves {}.",
                counted(*layers, "depthwise convolution"),
                bytes(*saved)
            ),
            Step::Batch(change) => change.sentence(),
        };
        self.steps.iter().map(sentence).collect()
    }

    /// Returns the end of the advice: the memory use after the suggested changes, or what else the user must do.
    pub fn conclusion(&self) -> String {
        let sentences = [self.result()].into_iter().chain(self.side_effect());
        Vec::from_iter(sentences).join(" ")
    }

    fn side_effect(&self) -> Option<String> {
        let fits = matches!(self.outcome, Outcome::Fits(_));
        (fits && self.batch_changes().any(|change| change.feeds_batch_norm)).then(|| {
            "BatchNorm will compute its statistics from fewer samples than before, \
                 even with a larger iter_size."
                .to_owned()
        })
    }

    fn result(&self) -> String {
        let has_steps = !self.steps.is_empty();
        let also = if has_steps { "Also use" } else { "Use" };
        match &self.outcome {
            Outcome::Fits(total) => format!("The run then needs about {}.", bytes(*total)),
            Outcome::MayFit(total) => format!(
                "The run then needs at least {}, and may fit, but the sizes of some blobs are unknown.",
                bytes(*total)
            ),
            Outcome::FitsOlderToolkit { older, newer } => format!(
                "The run {}fits with an older toolkit ({older}), but no batch size fits \
                 with a current one ({newer}).",
                if has_steps { "then " } else { "" }
            ),
            Outcome::UnknownSizes => {
                "Lower the batch size. caffelint cannot say by how much, because the \
                     sizes of some blobs are unknown."
                    .to_owned()
            }
            Outcome::FixedBatch(fit) if fit.is_reshapes_doing => format!(
                "{also} a smaller batch, and change the Reshape layers whose dimensions \
                     depend on the batch size. A Reshape works for any batch size if it uses \
                     dim: 0 (copy from the input) and dim: -1 (infer)."
            ),
            Outcome::FixedBatch(fit) => format!(
                "{also} a smaller batch. The batch size must match {}.",
                fit.tie()
            ),
            Outcome::NoBatchFits { fit, without_cudnn } => {
                let action = match without_cudnn {
                    Some(largest) => format!(
                        "a batch size of at most {largest}, in a Caffe built without cuDNN, which is slower"
                    ),
                    None => "smaller inputs, a smaller net or a larger card".to_owned(),
                };
                let tie = match fit.step {
                    1 => String::new(),
                    _ => format!(", and a smaller batch conflicts with {}", fit.tie()),
                };
                let build = if without_cudnn.is_some() {
                    " with cuDNN"
                } else {
                    ""
                };
                format!(
                    "{also} {action}. Even batch size {} does not fit{build}{tie}.",
                    fit.step
                )
            }
            Outcome::NoBatch => format!("{also} smaller inputs, a smaller net or a larger card."),
        }
    }

    /// Returns extra advice that names a flag, to be shown only on the command line.
    pub fn flag_advice(&self) -> Option<&'static str> {
        match &self.outcome {
            Outcome::FitsOlderToolkit { .. } => Some("Name your card with --gpu."),
            Outcome::UnknownSizes => Some(
                "Pass the unknown shapes with --shape. The `caffelint memory` report \
                     lists them in its last line.",
            ),
            Outcome::FixedBatch(fit) if !fit.is_reshapes_doing => {
                Some("Run `caffelint check --batch-size N` to see which size must change too.")
            }
            _ => None,
        }
    }

    /// Returns all the advice: the suggested changes, then their result.
    pub fn help(&self) -> Help {
        let mut help = Help::default();
        help.set_steps(self.sentences());
        if help.steps.is_empty() {
            help.advice = format!("{} {}", help.advice, self.result())
                .trim_start()
                .to_owned();
        } else {
            help.notes.push(self.result());
        }
        help.notes.extend(self.side_effect());
        help
    }

    /// Lists the new values, as in "engine: CAFFE, batch size 8 and test batch size 2".
    pub fn summary(&self) -> String {
        let value = |step: &Step| match step {
            Step::OwnEngine { .. } => "engine: CAFFE".to_owned(),
            Step::Batch(change) if change.net > 0 => format!("test batch size {}", change.to),
            Step::Batch(change) => format!("batch size {}", change.to),
        };
        listed(self.steps.iter().map(value), "and")
    }
}

impl BatchChange<'_> {
    fn sentence(&self) -> String {
        let Self { from, to, .. } = self;
        let kind = match self.phases[..] {
            [Phase::Train] => "training batch size",
            [Phase::Test] => "test batch size",
            _ => "batch size",
        };
        let purpose = match self.phases[..] {
            [Phase::Test] => "to test on as many samples as before",
            _ => "to keep the effective batch size",
        };
        let lowering = format!("Lower the {kind} from {from} to {to}");
        if self.phases.is_empty() {
            format!("{lowering}.")
        } else if self.repeats.is_empty() {
            format!(
                "{lowering}, and {} in your solver {purpose}.",
                self.by_hand()
            )
        } else {
            let mut files: BTreeMap<String, Vec<_>> = BTreeMap::new();
            for repeat in &self.repeats {
                let setting = format!("{}: {}", repeat.field(), self.new_count(Some(repeat)));
                files
                    .entry(setting)
                    .or_default()
                    .push(repeat.solver.block.document.source.path.display());
            }
            let settings = files
                .iter()
                .map(|(setting, paths)| format!("{setting} in {}", listed(paths, "and")));
            format!("{lowering}, and set {} {purpose}.", listed(settings, "and"))
        }
    }

    /// Returns advice for changing a solver whose current values are unknown.
    pub fn by_hand(&self) -> String {
        let factor = self.new_count(None);
        let change = |phase: &Phase| match phase {
            Phase::Train => {
                format!("multiply iter_size (default 1) by {factor}")
            }
            Phase::Test => format!("multiply test_iter by {factor}"),
        };
        listed(self.phases.iter().map(change), "and")
    }
}
