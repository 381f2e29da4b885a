//! What `caffelint memory` says of a model, as figures and as its text.

use std::io;

use serde_json::{Value, json};

use super::workspace::PLAIN_TEXT;
use crate::project::Model;
use crate::report::memory::Page;

/// Null if the model runs no net.
pub fn of(model: &Model) -> io::Result<Value> {
    let trainer = model.heaviest_trainer();
    let model = trainer.as_ref().unwrap_or(model);
    let Some(job) = model.job() else {
        return Ok(Value::Null);
    };
    let job = job.with_usual_data();
    let page = Page::new(&job, model.budget());
    let mut text = Vec::new();
    page.write_pretty(&mut text, PLAIN_TEXT)?;
    let parts = page
        .parts()
        .map(|(name, bytes)| json!({ "name": name, "bytes": bytes }));
    Ok(json!({
        "mode": job.mode,
        "batchSize": job.nets[0].batch.map(|batch| batch.size),
        "totalBytes": (!page.estimate.is_lower_bound()).then(|| page.estimate.total()),
        "parts": Value::from_iter(parts),
        "card": job.platform.card.title,
        "cardIsAssumed": job.platform.is_assumed,
        "cuda": job.platform.cuda.to_string(),
        "budgetBytes": page.budget.as_ref().map(|budget| budget.free()),
        "largestBatch": page.fit.map(|fit| fit.largest.unwrap_or(0)),
        "text": String::from_utf8_lossy(&text),
    }))
}
