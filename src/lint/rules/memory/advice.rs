//! The cure for a run that does not fit: another engine, smaller batches or both, as words and as one fix.

use super::batch_advice::BatchAdvice;
use super::engine_advice::EngineChange;
use crate::analysis::memory::{Budget, Estimate, Job};
use crate::base::finding::Edit;
use crate::base::wording::bytes;
use crate::caffe::model::Document;
use crate::lint::rules::prelude::*;

pub type Edits<'a> = Vec<(&'a Document, Edit)>;

pub struct Advice<'a> {
    /// The net whose batch the finding points at.
    pub net: usize,
    pub text: String,
    /// `None` if nothing is known to make the run fit.
    cure: Option<Cure<'a>>,
}

struct Cure<'a> {
    label: String,
    title: String,
    /// `None` unless all of it can be written.
    edits: Option<Edits<'a>>,
}

impl<'a> Advice<'a> {
    pub fn new(job: &Job<'a>, estimate: &Estimate, budget: &Budget) -> Self {
        let Some(engine) = EngineChange::new(job, estimate, budget) else {
            let batches = BatchAdvice::new(job, estimate, budget);
            let cure = batches.size().map(|size| Cure {
                label: format!("{size} fits"),
                title: format!("Use batch size {size}"),
                edits: batches.edits(job),
            });
            return Self {
                net: batches.net,
                text: batches.text,
                cure,
            };
        };
        if budget.holds(&engine.estimate) {
            return Self::engine_alone(engine);
        }
        let batches = BatchAdvice::new(&engine.job, &engine.estimate, budget);
        let edits = engine.edits.zip(batches.edits(job));
        let cure = batches.size().map(|size| Cure {
            label: format!("{size} fits with engine: CAFFE"),
            title: format!("Use engine: CAFFE and batch size {size}"),
            edits: edits.map(|(engines, sizes)| [engines, sizes].concat()),
        });
        Self {
            net: batches.net,
            text: format!("{} That is not enough alone. {}", engine.text, batches.text),
            cure,
        }
    }

    fn engine_alone(engine: EngineChange<'a>) -> Self {
        let (verdict, label) = if engine.estimate.is_lower_bound() {
            ("may fit, though some sizes are unknown", "may fit")
        } else {
            ("fits with its batch as it is", "fits")
        };
        Self {
            net: 0,
            text: format!(
                "{} The run then needs {} {}, and {verdict}.",
                engine.text,
                engine.estimate.nearness(),
                bytes(engine.estimate.total())
            ),
            cure: Some(Cure {
                label: format!("{label} with engine: CAFFE"),
                title: "Use engine: CAFFE in the depthwise convolutions".to_owned(),
                edits: engine.edits,
            }),
        }
    }

    pub fn attach_fix(self, finding: Finding) -> Finding {
        let Some(cure) = self.cure else {
            return finding;
        };
        let fix = cure.edits.map(|edits| {
            let in_file = |(document, edit): (&'a Document, Edit)| (&document.source, edit);
            Fix::in_files(cure.title, edits.into_iter().map(in_file))
        });
        finding.label(cure.label).fix(fix)
    }
}
