//! Writes the inputs that replace the data layers.

use super::outputs::Outputs;
use super::text::{Editor, NewField};
use super::{batch, preprocessing};
use crate::analysis::roles::Predictions;
use crate::analysis::shapes::Analysis;
use crate::base::shape::{IMAGE_AXES, Shape, USUAL_CHANNELS};
use crate::base::wording::{listed, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::plan::Role;
use crate::caffe::model::{Format, Layer};

pub struct Input<'a> {
    pub name: &'a str,
    pub dims: Vec<i64>,
}

/// Replaces the data layers with inputs. Returns the notes on preprocessing, which are also added to `notes`.
pub fn replace(
    net: &Predictions,
    outputs: &Outputs,
    editor: &mut Editor,
    notes: &mut Vec<String>,
) -> Result<Vec<String>, String> {
    let analysis = net.analysis;
    let mut feeding = Vec::new();
    let mut sources = Vec::new();
    let mut flags = Vec::new();
    let mut first_batch = None;
    let as_written = batch::as_written(analysis, &[]);
    for (id, layer) in analysis.layers() {
        if !net.is_source(id) || !outputs.is_live[id] {
            continue;
        }
        let mut inputs = Vec::new();
        for &top in &analysis.graph.node(id).tops {
            if !outputs.is_needed[top] {
                continue;
            }
            let name = analysis.graph.versions[top].name;
            let mut shape = input_shape(analysis, id, top, notes);
            // If a declared input's first axis differs from the batch size, as for a list of regions, keep that size.
            let length = as_written.shapes[top].dim(0);
            let is_given = analysis.overrides.shapes.contains_key(name);
            if length.differs(*first_batch.get_or_insert(length))
                && analysis.plans[id].is_declared
                && !is_given
            {
                shape = shape.with(0, length);
            }
            match known_dims(&shape) {
                Some(dims) => inputs.push(Input { name, dims }),
                None => flags.push(shape_flag(name, &shape)),
            }
        }
        for input in &inputs {
            let steps = preprocessing::describe(analysis, layer, input);
            notes.extend_from_slice(&steps);
            feeding.extend(steps);
        }
        sources.push((layer, inputs));
    }
    if !flags.is_empty() {
        return Err(format!(
            "the net does not state its input size. Give the size with {}",
            listed(flags, "and")
        ));
    }
    let all_inputs: Vec<&Input> = sources.iter().flat_map(|(_, inputs)| inputs).collect();
    batch::check(analysis, outputs, &all_inputs)?;
    // Caffe takes either input_dim or input_shape for all of a net's inputs.
    let are_images = all_inputs
        .iter()
        .all(|input| input.dims.len() == IMAGE_AXES);
    for (layer, inputs) in &sources {
        if layer.format == Format::Current && analysis.fork().has_layer_type("Input") {
            editor.replace(layer, &[input_layer(layer, inputs)]);
        } else {
            editor.replace(layer, &net_inputs(inputs, are_images));
        }
    }
    Ok(feeding)
}

/// Returns the input's shape. The batch size is 1 unless the user gives another.
fn input_shape(analysis: &Analysis, id: NodeId, top: VersionId, notes: &mut Vec<String>) -> Shape {
    let name = analysis.graph.versions[top].name;
    let hint = analysis
        .overrides
        .shapes
        .get(name)
        .cloned()
        .unwrap_or_default();
    let batch = hint.dim(0).get().or(analysis.overrides.batch_size);
    let shape = hint
        .merged(&analysis.shapes[top])
        .with(0, batch.unwrap_or(1));
    let lacks_channels = matches!(
        analysis.plans[id].role,
        Role::Source {
            lacks_channels: true,
            ..
        }
    );
    if !lacks_channels || shape.dim(1).get().is_some() {
        return shape;
    }
    let usual = shape.with(1, USUAL_CHANNELS);
    if known_dims(&usual).is_none() {
        return shape;
    }
    notes.push(format!(
        "{} is assumed to have {USUAL_CHANNELS} channels. If that is wrong, give {}",
        quoted(name),
        shape_flag(name, &shape)
    ));
    usual
}

fn known_dims(shape: &Shape) -> Option<Vec<i64>> {
    shape.rank()?;
    shape.dims().iter().map(|dim| dim.get()).collect()
}

/// Returns the `--shape` flag to suggest, with a letter for each unknown size.
fn shape_flag(name: &str, shape: &Shape) -> String {
    let mut flag = format!("--shape {name}=N");
    for axis in 1..shape.rank().unwrap_or(IMAGE_AXES) {
        let letter = ["N", "C", "H", "W"].get(axis).unwrap_or(&"D");
        match shape.dim(axis).get() {
            Some(size) => flag += &format!("x{size}"),
            None => flag += &format!("x{letter}"),
        }
    }
    flag
}

fn input_layer(source: &Layer, inputs: &[Input]) -> NewField {
    let mut fields = vec![
        NewField::text("name", &source.name.value),
        NewField::text("type", "Input"),
    ];
    fields.extend(inputs.iter().map(|input| NewField::text("top", input.name)));
    let shapes = inputs
        .iter()
        .map(|input| NewField::shape("shape", &input.dims));
    fields.push(NewField::Block("input_param", shapes.collect()));
    NewField::Block("layer", fields)
}

/// Builds the net-level `input` fields, for a Caffe that has no Input layer.
fn net_inputs(inputs: &[Input], are_images: bool) -> Vec<NewField> {
    let mut fields = Vec::new();
    for input in inputs {
        fields.push(NewField::text("input", input.name));
        if are_images {
            fields.extend(
                input
                    .dims
                    .iter()
                    .map(|dim| NewField::plain("input_dim", dim)),
            );
        } else {
            fields.push(NewField::shape("input_shape", &input.dims));
        }
    }
    fields
}
