//! What `caffelint memory` says of a model, as figures and as its text.

use serde::Serialize;

use super::plain_text;
use crate::analysis::memory::{Mode, Verdict};
use crate::project::Model;
use crate::report::PageFormat;
use crate::report::memory::Page;

#[derive(Serialize)]
#[serde(rename_all = "camelCase")]
pub struct Memory {
    mode: Mode,
    batch_size: Option<i64>,
    total_bytes: Option<u64>,
    parts: Vec<Part>,
    card: &'static str,
    card_is_assumed: bool,
    cuda: String,
    budget_bytes: Option<u64>,
    largest_batch: Option<i64>,
    verdict: Option<Verdict>,
    spare_bytes: Option<u64>,
    cure: Option<Cure>,
    crash: Option<String>,
    text: String,
}

#[derive(Serialize)]
struct Cure {
    steps: Vec<String>,
    conclusion: String,
}

#[derive(Serialize)]
struct Part {
    name: &'static str,
    bytes: u64,
}

impl Memory {
    /// `None` if the model runs no net.
    pub fn of(model: &Model) -> Option<Self> {
        let trainer = model.heaviest_trainer();
        let model = trainer.as_ref().unwrap_or(model);
        let page = Page::of(model)?;
        let job = &page.job;
        Some(Self {
            mode: job.mode,
            batch_size: job.nets[0].batch.map(|batch| batch.size),
            total_bytes: (!page.estimate.is_lower_bound()).then(|| page.estimate.total()),
            parts: page
                .parts()
                .map(|(name, bytes)| Part { name, bytes })
                .collect(),
            card: job.platform.card.title,
            card_is_assumed: job.platform.is_assumed,
            cuda: job.platform.cuda.to_string(),
            budget_bytes: page.budget.as_ref().map(|budget| budget.free()),
            largest_batch: page.fit.map(|fit| fit.largest.unwrap_or(0)),
            verdict: page.verdict(),
            spare_bytes: page.spare(),
            cure: page.cure.as_ref().map(|cure| Cure {
                steps: cure.sentences(),
                conclusion: cure.conclusion(),
            }),
            crash: page.crash(),
            text: plain_text(|out, terminal| page.write(out, PageFormat::Pretty, terminal)),
        })
    }
}
