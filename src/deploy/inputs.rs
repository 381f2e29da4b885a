//! Writes the inputs that take the place of the data layers, and says what those did to the data.

use super::flow::Flow;
use super::outputs::Outputs;
use super::text::{Editor, NewField};
use crate::analysis::Analysis;
use crate::graph::{NodeId, VersionId};
use crate::layers::facts::Storage;
use crate::layers::plan::Role;
use crate::layers::{Operation, Shape, data_source};
use crate::model::{Format, Layer};
use crate::wording::{listed, quoted};

const USUAL_CHANNELS: i64 = 3;
const IMAGE_AXES: usize = 4;

struct Input<'a> {
    name: &'a str,
    dims: Vec<i64>,
}

pub fn replace(
    flow: &Flow,
    outputs: &Outputs,
    editor: &mut Editor,
    notes: &mut Vec<String>,
) -> Result<(), String> {
    let analysis = flow.analysis;
    let mut sources = Vec::new();
    let mut flags = Vec::new();
    for (id, layer) in analysis.layers() {
        if !flow.is_source(id) || !outputs.is_live[id] {
            continue;
        }
        let mut inputs = Vec::new();
        for &top in &analysis.graph.node(id).tops {
            if !outputs.is_needed[top] {
                continue;
            }
            let name = analysis.graph.versions[top].name;
            let shape = input_shape(analysis, id, top, notes);
            match known_dims(&shape) {
                Some(dims) => inputs.push(Input { name, dims }),
                None => flags.push(shape_flag(name, &shape)),
            }
        }
        if !analysis.computes(id, Operation::Input) {
            notes.extend(inputs.iter().map(|input| preprocessing(layer, input)));
        }
        sources.push((layer, inputs));
    }
    if !flags.is_empty() {
        return Err(format!(
            "the net leaves its input's size open; give it with {}",
            listed(flags, "and")
        ));
    }
    // Caffe takes either input_dim or input_shape for all of a net's inputs.
    let mut all_inputs = sources.iter().flat_map(|(_, inputs)| inputs);
    let are_images = all_inputs.all(|input| input.dims.len() == IMAGE_AXES);
    for (layer, inputs) in &sources {
        if layer.format == Format::Current && analysis.fork().has_layer_type("Input") {
            editor.replace(layer, &[input_layer(layer, inputs)]);
        } else {
            editor.replace(layer, &net_inputs(inputs, are_images));
        }
    }
    Ok(())
}

/// With a batch of one, unless the user gives another.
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
        "{} is assumed to have {USUAL_CHANNELS} channels; if not, give {}",
        quoted(name),
        shape_flag(name, &shape)
    ));
    usual
}

fn known_dims(shape: &Shape) -> Option<Vec<i64>> {
    shape.rank()?;
    shape.dims().iter().map(|dim| dim.get()).collect()
}

/// With a letter for each size to fill in.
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

/// The form from before there was an Input layer.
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

fn preprocessing(layer: &Layer, input: &Input) -> String {
    let mut steps = Vec::new();
    match data_source(layer).filter(|source| source.holds_images()) {
        Some(source) => {
            match input.dims.get(1) {
                Some(1) => steps.push("read it as grey values from 0 to 255".to_owned()),
                Some(3) => steps.push("read it as BGR values from 0 to 255".to_owned()),
                _ => steps.push("order its channels as in the training data".to_owned()),
            }
            let is_listed = source.storage == Storage::ImageList;
            if is_listed && source.settings.int_or_default("new_height") > 0 {
                steps.push(resizing(
                    source.settings.int_or_default("new_height"),
                    source.settings.int_or_default("new_width"),
                ));
            } else if !layer.settings("transform_param").has("resize_param") {
                steps.push("size it like the images that were trained on".to_owned());
            }
        }
        None => steps.push(format!("prepare it as for {}", layer.title())),
    }
    steps.extend(transformations(layer));
    let shape: Shape = input.dims.iter().copied().collect();
    format!(
        "to feed {} ({shape}): {}",
        quoted(input.name),
        steps.join("; ")
    )
}

fn resizing(height: i64, width: i64) -> String {
    format!("resize it to height {height} and width {width}")
}

/// What `transform_param` does in TEST, in an order that gives the same values.
fn transformations(layer: &Layer) -> Vec<String> {
    let mut steps = Vec::new();
    let transform = layer.settings("transform_param");
    let resize = transform.block("resize_param");
    if resize.exists() {
        let step = resizing(
            resize.int_or_default("height"),
            resize.int_or_default("width"),
        );
        match resize.choice_or_default("resize_mode") {
            "WARP" => steps.push(step),
            mode => steps.push(format!("{step} by {mode}")),
        }
    }
    // The mean image has the size of the image before its crop.
    if let Some(file) = layer.transform("mean_file").text("mean_file") {
        steps.push(format!("subtract the mean image {}", file.value));
    }
    let square = layer.transform("crop_size").int("crop_size");
    let height = square.or(transform.int("crop_h"));
    let width = square.or(transform.int("crop_w"));
    if let (Some(height), Some(width)) = (height, width)
        && height.value > 0
    {
        steps.push(format!("crop the central {}×{}", height.value, width.value));
    }
    let means: Vec<String> = transform
        .floats("mean_value")
        .map(|mean| mean.value.to_string())
        .collect();
    if !means.is_empty() {
        steps.push(format!("subtract the mean {}", means.join(", ")));
    }
    if let Some(scale) = layer.transform("scale").float("scale")
        && scale.value != 1.0
    {
        steps.push(format!("multiply by {}", scale.value));
    }
    steps
}
