//! The report of `export`: the ONNX model's inputs and outputs, and Python code that runs it.

use std::io::{self, Write};

use serde::Serialize;

use super::json::{JsonFinding, write_json};
use super::{Terminal, closing_count, inert, pretty, table};
use crate::analysis::onnx::{Axis, Graph, OPSET, Port};
use crate::base::wording::bytes;
use crate::export::{Exported, Outcome};
use crate::lint::located;

#[derive(Serialize)]
struct Json<'a> {
    /// `None` if the export was refused.
    file: Option<&'a str>,
    inputs: Vec<JsonPort<'a>>,
    outputs: Vec<JsonPort<'a>>,
    preprocessing: &'a [String],
    notes: &'a [String],
    diagnostics: Vec<JsonFinding<'a>>,
}

#[derive(Serialize)]
struct JsonPort<'a> {
    name: &'a str,
    shape: &'a [Axis],
}

pub fn json(out: &mut dyn Write, outcome: &Outcome, file: &str) -> io::Result<()> {
    let exported = outcome.exported.as_ref();
    let ports = |of: fn(&Graph) -> &[Port]| {
        let graphs = exported.iter().map(|exported| &exported.graph);
        let all = graphs.flat_map(|graph| {
            of(graph).iter().map(|port| JsonPort {
                name: &graph.names[port.value],
                shape: &port.axes,
            })
        });
        all.collect()
    };
    let json = Json {
        file: exported.map(|_| file),
        inputs: ports(|graph| &graph.inputs),
        outputs: ports(|graph| &graph.outputs),
        preprocessing: exported.map_or(&[], |exported| &exported.preprocessing),
        notes: &outcome.notes,
        diagnostics: located(&outcome.reports)
            .map(|(source, found)| JsonFinding::new(source, found))
            .collect(),
    };
    write_json(out, &json)
}

pub fn text(
    out: &mut dyn Write,
    outcome: &Outcome,
    file: &str,
    terminal: Terminal,
) -> io::Result<()> {
    pretty::write(out, &outcome.reports, terminal)?;
    match &outcome.exported {
        Some(exported) => writeln!(
            out,
            "Wrote {} ({}, ONNX opset {OPSET}).",
            inert(file),
            bytes(exported.length())
        )?,
        None => writeln!(
            out,
            "{} Nothing was exported.",
            closing_count(&outcome.reports)
        )?,
    }
    details(out, outcome, file, terminal)
}

/// Writes the rest of the report: the inputs, outputs, preprocessing, notes and Python code.
pub fn details(
    out: &mut dyn Write,
    outcome: &Outcome,
    file: &str,
    terminal: Terminal,
) -> io::Result<()> {
    let heading =
        |out: &mut dyn Write, title: &str| writeln!(out, "\n{}", terminal.paint("1", title));
    let list = |out: &mut dyn Write, title: &str, items: &[String]| {
        if !items.is_empty() {
            heading(out, title)?;
        }
        items
            .iter()
            .try_for_each(|item| writeln!(out, "  - {}", inert(item)))
    };
    let Some(exported) = &outcome.exported else {
        return list(out, "Notes", &outcome.notes);
    };
    let graph = &exported.graph;
    for (title, ports) in [("Inputs", &graph.inputs), ("Outputs", &graph.outputs)] {
        heading(out, title)?;
        let row = |port: &Port| [graph.names[port.value].clone(), shape(port)];
        table::write(out, "  ", &Vec::from_iter(ports.iter().map(row)), 2)?;
    }
    let unknown = [
        "The net does not say. Use the same size, channel order, mean and scale as in Caffe."
            .to_owned(),
    ];
    list(
        out,
        "Preprocessing",
        if exported.preprocessing.is_empty() {
            &unknown
        } else {
            &exported.preprocessing
        },
    )?;
    list(out, "Notes", &outcome.notes)?;
    heading(out, "To run it in Python")?;
    // Do not indent the code, because Python rejects indented lines when they are pasted.
    python(exported, file)
        .iter()
        .try_for_each(|line| writeln!(out, "{}", inert(line)))
}

fn shape(port: &Port) -> String {
    let size = |axis: &Axis| match axis {
        Axis::Fixed(size) => size.to_string(),
        Axis::Free(name) => name.clone(),
    };
    match port.axes[..] {
        [] => "scalar".to_owned(),
        _ => Vec::from_iter(port.axes.iter().map(size)).join(" × "),
    }
}

fn python(exported: &Exported, file: &str) -> Vec<String> {
    // A JSON string literal is also a valid Python string literal.
    let literal = |text: &str| serde_json::Value::from(text).to_string();
    let name = |port: &Port| literal(&exported.graph.names[port.value]);
    let feed = |(port, shape): (&Port, &Vec<i64>)| {
        format!("{}: np.zeros({shape:?}, np.float32)", name(port))
    };
    let inputs = Vec::from_iter(
        exported
            .graph
            .inputs
            .iter()
            .zip(&exported.input_shapes)
            .map(feed),
    );
    let outputs = Vec::from_iter(exported.graph.outputs.iter().map(name));
    vec![
        "import numpy as np, onnxruntime".to_owned(),
        format!("session = onnxruntime.InferenceSession({})", literal(file)),
        format!("inputs = {{{}}}  # Put your data here.", inputs.join(", ")),
        format!("outputs = session.run([{}], inputs)", outputs.join(", ")),
    ]
}
