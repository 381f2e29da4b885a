//! The report of `caffelint memory`, as JSON data for caffelint's web page.

use serde::Serialize;

use super::findings::Fix;
use crate::analysis::memory::{Mode, Verdict, savings};
use crate::base::gap::{Cause, Remedy};
use crate::base::wording::{bytes, listed};
use crate::lint::rules::batch_fix;
use crate::project::Model;
use crate::report::memory::Page;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    mode: Mode,
    batch_size: Option<i64>,
    total_bytes: Option<u64>,
    unknown: Option<Unknown>,
    parts: Vec<Amount>,
    card: &'static str,
    card_is_assumed: bool,
    cuda: String,
    current_toolkit: Option<Amount>,
    budget_bytes: Option<u64>,
    largest_batch: Option<i64>,
    verdict: Option<Verdict>,
    spare_bytes: Option<u64>,
    cure: Option<Cure>,
    crash: Option<String>,
    trial: Option<Trial>,
    heaviest: Vec<HeavyLayer>,
    savings: Vec<Amount>,
    remarks: Vec<String>,
}

#[derive(Serialize)]
struct Amount {
    name: String,
    bytes: u64,
}

#[derive(Serialize)]
struct Unknown {
    reason: String,
    remedy: Remedy,
}

#[derive(Serialize)]
struct Cure {
    steps: Vec<String>,
    conclusion: String,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct Trial {
    written_batch: i64,
    fix: Option<Fix>,
}

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
struct HeavyLayer {
    name: String,
    r#type: String,
    bytes: u64,
    is_whole: bool,
}

impl Memory {
    /// Estimates the model's GPU memory. Returns `None` if the model has no net to run.
    pub fn of(model: &Model) -> Option<Self> {
        let trainer = model.heaviest_trainer();
        let model = trainer.as_ref().unwrap_or(model);
        let page = Page::of(model)?;
        let (job, estimate) = (&page.job, &page.estimate);
        let heavy = |(name, kind, bytes, is_whole): (&str, &str, u64, bool)| HeavyLayer {
            name: name.to_owned(),
            r#type: kind.to_owned(),
            bytes,
            is_whole,
        };
        Some(Self {
            mode: job.mode,
            batch_size: job.nets[0].batch.map(|batch| batch.size),
            total_bytes: (!estimate.is_lower_bound()).then(|| estimate.total()),
            unknown: estimate.is_lower_bound().then(|| unknown(&page)),
            parts: page.parts().map(Amount::new).collect(),
            card: job.platform.card.title,
            card_is_assumed: job.platform.is_assumed,
            cuda: job.platform.cuda.to_string(),
            current_toolkit: estimate.current_total().map(Amount::new),
            budget_bytes: page.budget.as_ref().map(|budget| budget.free()),
            largest_batch: page.fit.map(|fit| fit.largest.unwrap_or(0)),
            verdict: page.verdict(),
            spare_bytes: page.spare(),
            cure: page.cure.as_ref().map(|cure| Cure {
                steps: cure.sentences(),
                conclusion: cure.conclusion(),
            }),
            crash: page.crash(),
            trial: trial(model, &page),
            heaviest: page.heaviest_layers().into_iter().map(heavy).collect(),
            savings: savings(job, estimate)
                .into_iter()
                .map(|saving| Amount::new((saving.change, saving.bytes)))
                .collect(),
            remarks: page
                .overhead_remarks()
                .into_iter()
                .chain(page.assumption_remarks())
                .collect(),
        })
    }
}

impl Amount {
    fn new((name, bytes): (impl ToString, u64)) -> Self {
        Self {
            name: name.to_string(),
            bytes,
        }
    }
}

/// Explains why the total is unknown, and adds the estimates for common image sizes if there are
/// any.
fn unknown(page: &Page) -> Unknown {
    let gap = page.job.nets.iter().flat_map(|net| net.gaps()).next();
    let cause = page
        .by_size
        .blocker
        .clone()
        .or(gap.map(|gap| gap.cause))
        .unwrap_or(Cause::Faulty);
    let totals = page
        .by_size
        .usual
        .iter()
        .map(|(side, total, _)| format!("{} at {side}×{side}", bytes(*total)));
    let usual = (totals.len() > 0).then(|| format!("The run needs {}.", listed(totals, "and")));
    let sentences = [Some(cause.reason()), usual]
        .into_iter()
        .flatten()
        .chain(page.image_size_answer());
    Unknown {
        reason: Vec::from_iter(sentences).join(" "),
        remedy: cause.remedy(),
    }
}

/// Returns `None` unless the user has set a batch size that differs from the one in the file.
fn trial<'a>(model: &Model<'a>, page: &Page<'a>) -> Option<Trial> {
    let net = &page.job.nets[0];
    let batch = net
        .batch
        .filter(|batch| batch.size != batch.written.value)?;
    model.settings.model.batch_size?;
    let fix = model
        .change_to_given_batch(&page.job)
        .and_then(|change| batch_fix(net, &change));
    Some(Trial {
        written_batch: batch.written.value,
        fix: fix.map(|fix| Fix::new(&net.net.block.document.source, &fix)),
    })
}
