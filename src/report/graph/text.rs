//! The DOT and Mermaid formats, for which another program does the layout.

use super::{Drawing, escaped};

pub const DOT_START: &str = "digraph net { // drawn by caffelint";
pub const MERMAID_START: &str = "flowchart TD\n  %% drawn by caffelint";

pub fn dot(drawing: &Drawing) -> String {
    let mut out = format!(
        "{DOT_START}\n  node [shape=box, style=\"rounded,filled\", fontname=\"sans-serif\"];\n"
    );
    for (index, node) in drawing.nodes.iter().enumerate() {
        // Double the backslashes first, because Graphviz decodes entities before it handles
        // backslash escapes.
        let lines: Vec<String> = node
            .lines
            .iter()
            .map(|line| escaped(&line.replace('\\', "\\\\"), "&#"))
            .collect();
        let label = lines.join("\\n");
        let fill = node.fill;
        let (colour, width) = node.border();
        out += &format!(
            "  n{index} [label=\"{label}\", fillcolor=\"#{fill:06x}\", color=\"#{colour:06x}\", \
             penwidth={width}];\n"
        );
    }
    out.extend(drawing.edges.iter().map(|edge| {
        format!(
            "  n{} -> n{} [label=\" {}\"];\n",
            edge.from, edge.to, edge.shape
        )
    }));
    out + "}\n"
}

pub fn mermaid(drawing: &Drawing) -> String {
    let mut out = format!("{MERMAID_START}\n");
    for (index, node) in drawing.nodes.iter().enumerate() {
        let lines: Vec<String> = node.lines.iter().map(|line| escaped(line, "#")).collect();
        let label = lines.join("<br/>");
        let fill = node.fill;
        let (colour, width) = node.border();
        out += &format!("  n{index}(\"{label}\")\n");
        out += &format!(
            "  style n{index} \
             fill:#{fill:06x},stroke:#{colour:06x},stroke-width:{width}px,color:#000\n"
        );
    }
    for edge in &drawing.edges {
        let label = if edge.shape.is_empty() {
            String::new()
        } else {
            format!("|\"{}\"|", edge.shape)
        };
        out += &format!("  n{} -->{label} n{}\n", edge.from, edge.to);
    }
    out
}
