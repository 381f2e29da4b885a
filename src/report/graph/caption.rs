//! The text inside a layer's box in the graph.

use crate::analysis::shapes::Analysis;
use crate::base::shape::Shape;
use crate::base::wording::clipped;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Window;
use crate::caffe::model::Layer;
use crate::report::spelled_out;

const LONGEST_NAME: usize = 48;
const MOST_OUTPUTS: usize = 6;

pub fn shown(name: &str) -> String {
    spelled_out(&clipped(name, LONGEST_NAME)).into_owned()
}

/// Formats a shape for an edge label. Returns an empty string if the shape has no known axes.
pub fn shape(shape: &Shape) -> String {
    if shape.dims().is_empty() {
        String::new()
    } else {
        clipped(&shape.to_string(), LONGEST_NAME)
    }
}

/// Returns a line with the layer's type, kernel and stride. A second line has settings such as pad
/// and group, if they are set.
pub fn description(analysis: &Analysis, id: NodeId, layer: &Layer) -> Vec<String> {
    let facts = &analysis.plans[id].facts;
    let mut kind = layer.kind.value.to_string();
    if let Some(variety) = &facts.variety {
        kind += &format!(" {variety}");
    }
    let sizes = |of: fn(&Window) -> i64| facts.windows.iter().map(of).collect::<Vec<_>>();
    if !facts.windows.is_empty() {
        kind += &format!(" {}", product(&sizes(|window| window.kernel)));
    }
    if let Some(stride) = unless_all(1, &sizes(|window| window.stride)) {
        kind += &format!(" /{stride}");
    }

    let mut rarer = Vec::new();
    if let Some(pad) = unless_all(0, &sizes(|window| window.pad)) {
        rarer.push(format!("pad {pad}"));
    }
    if let Some(dilation) = unless_all(1, &sizes(|window| window.dilation)) {
        rarer.push(format!("dilation {dilation}"));
    }
    if let Some(groups @ 2..) = facts.groups {
        rarer.push(format!("group {groups}"));
    }
    if let Some(class) = layer.settings("python_param").text("layer") {
        rarer.push(class.value.into_owned());
    }

    let mut lines = vec![shown(&kind)];
    if !rarer.is_empty() {
        lines.push(shown(&rarer.join(", ")));
    }
    lines
}

/// Returns a line for each top that no layer reads.
pub fn outputs(analysis: &Analysis, id: NodeId) -> Vec<String> {
    let mut lines = Vec::new();
    for &top in &analysis.graph.node(id).tops {
        if analysis.graph.readers(top).is_empty() {
            let name = shown(analysis.graph.versions[top].name);
            let size = clipped(&analysis.shapes[top].to_string(), LONGEST_NAME);
            lines.push(format!("→ {name}: {size}"));
        }
    }
    if lines.len() > MOST_OUTPUTS {
        let more = lines.split_off(MOST_OUTPUTS - 1).len();
        lines.push(format!("→ and {more} more"));
    }
    lines
}

fn product(sizes: &[i64]) -> String {
    sizes
        .iter()
        .map(i64::to_string)
        .collect::<Vec<_>>()
        .join("×")
}

/// Formats per-axis sizes, as one number if they are all equal. Returns `None` if they all equal
/// `usual`.
fn unless_all(usual: i64, sizes: &[i64]) -> Option<String> {
    let first = *sizes.first()?;
    if sizes.iter().any(|&size| size != first) {
        Some(product(sizes))
    } else if first == usual {
        None
    } else {
        Some(first.to_string())
    }
}
