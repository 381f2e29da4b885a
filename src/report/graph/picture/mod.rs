//! The data from which the browser draws a model's interactive graph. It contains no layout. `web/src/picture/data.ts`
//! declares the same types.

mod findings;
mod layers;
mod memory;

use std::rc::Rc;

use serde_json::{Value, json};

use crate::analysis::memory::Job;
use crate::analysis::shapes::Analysis;
use crate::base::wording::grouped;
use crate::lint::{FileReport, located};
use crate::project::Model;
use crate::report::spelled_out;

/// The most layers that the interactive graph can have, summed over all phases and stages.
const MOST_LAYERS: usize = 20_000;

/// Returns an error message if the model is too large to draw.
pub fn refusal(model: &Model) -> Option<String> {
    let layers: usize = model.analyses.iter().map(|net| net.layers().count()).sum();
    (layers > MOST_LAYERS).then(|| {
        format!(
            "this net is too large for a page, with more than {} layers in all its states together. Use graph \
             --format dot, and draw that with Graphviz",
            grouped(MOST_LAYERS)
        )
    })
}

pub fn picture_data(model: &Model, reports: &[FileReport]) -> Value {
    if let Some(refusal) = refusal(model) {
        return json!({ "refusal": refusal });
    }
    let trainer = model.heaviest_trainer();
    let job = trainer.as_ref().unwrap_or(model).job();
    let (states, asked) = states(model, job.as_ref());
    let entries = states.iter().enumerate().map(|(index, net)| {
        let job = match &job {
            Some(job) if asked == Some(index) => job.clone(),
            _ => model.job_for(net),
        };
        state_entry(name(net, &states[..index]), net, &job.with_usual_data())
    });
    let phase = model.settings.model.phase;
    let in_phase = states.iter().position(|net| Some(net.state.phase) == phase);
    let mut data = json!({
        "caffe": spelled_out(&model.fork().explain()),
        "firstState": in_phase.or(asked).unwrap_or(0),
        "findingCount": located(reports).count(),
    });
    // Assign these large values afterwards, because `json!` would copy them.
    data["states"] = entries.collect();
    data["findings"] = findings::entries(&states, reports);
    data
}

/// Returns the nets to draw, one for each combination of phase and stages. Also returns the index of the net that the
/// memory estimate is mainly about.
fn states<'a>(model: &Model<'a>, job: Option<&Job<'a>>) -> (Vec<Rc<Analysis<'a>>>, Option<usize>) {
    let mut states = model.analyses.clone();
    let Some(main) = job.map(|job| &job.nets[0]) else {
        return (states, None);
    };
    let place = |net: &Analysis| (net.net.block.document.id, net.net.block.span());
    let known = states
        .iter()
        .position(|net| net.state == main.state && place(net) == place(main));
    if known == Some(0) {
        return (states, known);
    }
    // The memory estimate is not for the first net, because of `--mode` or the solver. Draw the estimate's net, so that
    // `--batch-size` applies, but without the input sizes that the estimate only guessed.
    let asked = known.unwrap_or(states.len());
    let drawn = Rc::new(main.again(|overrides| overrides.assumed.clear()));
    match states.get_mut(asked) {
        Some(state) => *state = drawn,
        None => states.push(drawn),
    }
    (states, Some(asked))
}

/// Returns a name for the net's phase and stages. A number is added if the name is taken, because a solver can have
/// several test nets with the same stages.
fn name(net: &Analysis, earlier: &[Rc<Analysis>]) -> String {
    match earlier
        .iter()
        .filter(|other| other.state == net.state)
        .count()
    {
        0 => net.state.to_string(),
        earlier => format!("{} ({})", net.state, earlier + 1),
    }
}

fn state_entry(name: String, net: &Analysis, job: &Job) -> Value {
    let wanted = net
        .open_blobs()
        .into_iter()
        .map(|top| net.wanted_shape(top));
    let wanted =
        wanted.map(|shape| spelled_out(&format!("{}={}", shape.blob, shape.sizes)).into_owned());
    let mut entry = json!({
        "name": spelled_out(&name),
        "path": net.net.block.document.source.path.to_string_lossy(),
        "wantedShapes": Vec::from_iter(wanted),
    });
    let estimate = job.estimate();
    let shares = memory::shares(job, &estimate);
    entry["memory"] = memory::total(job, &estimate);
    entry["layers"] = layers::entries(net, &shares);
    entry
}
