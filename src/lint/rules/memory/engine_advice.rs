//! Taking the depthwise convolutions from cuDNN, which can save more than any batch does.

use super::advice::Edits;
use crate::analysis::memory::{Budget, Estimate, Job};
use crate::base::wording::bytes;
use crate::lint::rules::prelude::*;

pub struct EngineChange<'a> {
    /// The job once it is made.
    pub job: Job<'a>,
    pub estimate: Estimate,
    pub text: String,
    pub edits: Option<Edits<'a>>,
}

impl<'a> EngineChange<'a> {
    /// `None` unless it makes the run fit, or saves a twentieth of the card.
    pub fn new(job: &Job<'a>, estimate: &Estimate, budget: &Budget) -> Option<Self> {
        let lighter = job.without_depthwise_cudnn()?;
        let then = lighter.estimate();
        let saved = estimate.total().checked_sub(then.total())?;
        if !budget.holds(&then) && saved < budget.size / 20 {
            return None;
        }
        let most = job.nets.iter().map(|net| depthwise(net).count()).max()?;
        let each_net = if job.nets.len() > 1 {
            ", in training and in tests"
        } else {
            ""
        };
        let text = format!(
            "Add engine: CAFFE to the {}{each_net}: that saves {}.",
            counted(most, "depthwise convolution"),
            bytes(saved)
        );
        Some(Self {
            job: lighter,
            estimate: then,
            text,
            edits: edits(job),
        })
    }
}

fn depthwise<'a>(net: &Analysis<'a>) -> impl Iterator<Item = &'a Layer<'a>> {
    net.layers()
        .filter(|&(id, _)| net.plans[id].traffic.cudnn.is_depthwise())
        .map(|(_, layer)| layer)
}

fn edits<'a>(job: &Job<'a>) -> Option<Edits<'a>> {
    let mut edits = Edits::new();
    for layer in job.nets.iter().flat_map(|net| depthwise(net)) {
        edits.push((
            layer.block.document,
            use_own_engine(layer)?.into_edits().pop()?,
        ));
    }
    Some(edits)
}

pub fn use_own_engine(layer: &Layer) -> Option<Fix> {
    let settings = layer.settings("convolution_param");
    match settings.choice("engine") {
        Some(given) => Some(Fix::replace(given.span, "CAFFE", "Use engine: CAFFE").safe_if(false)),
        None => settings.insertion("engine", "CAFFE"),
    }
}
