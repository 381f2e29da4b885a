//! One page to explore: the picture, the facts of each layer as JSON, and the script that joins them.

use rustc_hash::FxHashMap;
use serde_json::{Value, json};

use super::{Drawing, Mark, escaped, svg};
use crate::analysis::shapes::Analysis;
use crate::base::shape::Dim;
use crate::base::wording::{bytes, clipped, counted, grouped, listed};
use crate::caffe::graph::NodeId;
use crate::caffe::model::{Format, Layer};
use crate::project::Model;
use crate::report::{memory, spelled_out, summary};

/// In the head of every page.
pub const GENERATOR: &str = r#"<meta name="generator" content="caffelint">"#;
const LONGEST_SETTINGS: usize = 8000;
const MOST_FINDINGS: usize = 2000;

pub fn page(
    model: &Model,
    analysis: &Analysis,
    drawing: &Drawing,
    marks: &[Mark],
) -> Result<String, String> {
    let picture = svg::draw(drawing)?;
    let document = analysis.net.block.document;
    let title = escaped(&spelled_out(&document.source.path.to_string_lossy()), "&#");
    // A `<` could end the script element that holds the JSON.
    let data = data(model, analysis, drawing, marks)
        .to_string()
        .replace('<', "\\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        title = title,
        style = include_str!("page/page.css"),
        picture = picture,
        data = data,
        script = include_str!("page/page.js"),
    ))
}

/// `page.js` has the types.
fn data(model: &Model, analysis: &Analysis, drawing: &Drawing, marks: &[Mark]) -> Value {
    let numbers: FxHashMap<NodeId, usize> = analysis.layers().map(|(id, _)| id).zip(0..).collect();
    let memory = Memory::of(model, analysis);
    let mut layers = Vec::new();
    for (number, (id, layer)) in analysis.layers().enumerate() {
        let mut entry = layer_entry(analysis, id, layer, &numbers);
        entry["box"] = json!(drawing.place_of.get(&id));
        entry["memory"] = json!(memory.by_layer.get(number));
        layers.push(entry);
    }

    let mut marks: Vec<&Mark> = marks.iter().collect();
    marks.sort_by_key(|mark| std::cmp::Reverse(mark.diagnostic.severity));
    let findings = marks.iter().take(MOST_FINDINGS).map(|mark| {
        let finding = &mark.diagnostic.finding;
        let line = mark.source.position(finding.span.start()).line;
        json!({
            "severity": mark.diagnostic.severity,
            "rule": mark.diagnostic.rule.name,
            "message": spelled_out(&finding.message),
            "help": spelled_out(&finding.help),
            "place": spelled_out(&format!("{}:{line}", mark.source.path.display())),
            "layer": mark.layer.and_then(|id| numbers.get(&id)),
        })
    });
    let about = format!(
        "{} in {}, read for {}. {}",
        counted(layers.len(), "layer"),
        analysis.state,
        analysis.fork().explain(),
        memory.sentence
    );
    json!({
        "about": spelled_out(&about),
        "layers": layers,
        "findings": findings.collect::<Vec<_>>(),
        "findingCount": marks.len(),
    })
}

fn layer_entry(
    analysis: &Analysis,
    id: NodeId,
    layer: &Layer,
    numbers: &FxHashMap<NodeId, usize>,
) -> Value {
    let graph = &analysis.graph;
    let blob = |version: usize, neighbours: Vec<NodeId>| {
        json!({
            "name": spelled_out(graph.versions[version].name),
            "shape": analysis.shapes[version].to_string(),
            "layers": neighbours.iter().filter_map(|id| numbers.get(id)).collect::<Vec<_>>(),
        })
    };
    let node = graph.node(id);
    let bottoms = node
        .bottoms
        .iter()
        .map(|&version| blob(version, Vec::from_iter(graph.writer(version))));
    let tops = node
        .tops
        .iter()
        .map(|&version| blob(version, graph.readers(version)));
    let number = |count: Dim| count.get().map_or("unknown".to_owned(), grouped);
    let weights = analysis.plans[id]
        .weights
        .iter()
        .map(|weight| weight.shape.to_string());
    json!({
        "name": spelled_out(&layer.name.value),
        "type": spelled_out(&layer.kind.value),
        "line": layer.block.document.source.position(layer.name.span.start()).line,
        "settings": settings(layer),
        "bottoms": bottoms.collect::<Vec<_>>(),
        "tops": tops.collect::<Vec<_>>(),
        "weights": number(summary::own_weights(analysis, id)),
        "weightShapes": weights.collect::<Vec<_>>(),
        "multiplyAdds": number(summary::macs(analysis, id)),
    })
}

/// The layer as the file has it. A net's `input` has no block of its own.
fn settings(layer: &Layer) -> String {
    if layer.format == Format::NetInput {
        return String::new();
    }
    let text = clipped(
        &layer.block.document.source.text(layer.block.span()),
        LONGEST_SETTINGS,
    );
    let lines = text
        .lines()
        .map(|line| spelled_out(&line.replace('\t', "  ")).into_owned());
    lines.collect::<Vec<_>>().join("\n")
}

/// As `caffelint memory` counts it.
#[derive(Default)]
struct Memory {
    sentence: String,
    /// Empty if the run does not build the net that is drawn.
    by_layer: Vec<String>,
}

impl Memory {
    fn of(model: &Model, analysis: &Analysis) -> Self {
        let Some(job) = model.job().map(|job| job.with_usual_data()) else {
            return Self::default();
        };
        let estimate = job.estimate();
        let mut sentence = format!(
            "The run needs {} {} of GPU memory {}{}.",
            estimate.nearness(),
            bytes(estimate.total()),
            job.platform.caption(),
            memory::or_current(job.current_total(&estimate))
        );
        let assumptions = job.assumptions();
        if !assumptions.is_empty() {
            sentence += &format!(" That assumes that {}.", listed(assumptions, "and"));
        }
        let place = |net: &Analysis| (net.net.block.document.id, net.net.block.span());
        let drawn = job
            .nets
            .iter()
            .position(|net| net.state == analysis.state && place(net) == place(analysis));
        let held = drawn
            .map(|net| memory::held_by_layer(&job, &estimate, net))
            .unwrap_or_default();
        let by_layer = held.into_iter().map(|(_, _, held, is_known)| {
            format!("{}{}", if is_known { "" } else { "at least " }, bytes(held))
        });
        Self {
            sentence,
            by_layer: by_layer.collect(),
        }
    }
}
