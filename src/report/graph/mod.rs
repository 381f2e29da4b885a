//! Builds the boxes and edges of the layer graph, independently of the output format.

mod caption;
mod html;
mod picture;
mod svg;
mod text;

use rustc_hash::FxHashMap;

pub use picture::picture_data;

use super::markup::escaped;
use crate::analysis::shapes::Analysis;
use crate::base::finding::Severity;
use crate::base::keyword::Keyword;
use crate::base::source::Source;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::Family;
use crate::lint::{Diagnostic, FileReport, located};
use crate::project::Model;

/// The start of every SVG that caffelint draws. Only an SVG with this start may be replaced without
/// `--force`.
pub const SVG_START: &str = r#"<svg xmlns="http://www.w3.org/2000/svg" class="drawn-by-caffelint""#;

const MOST_FOLDED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Svg,
    Dot,
    Mermaid,
    Html,
}

impl Keyword for Format {
    const ALL: &'static [Self] = &[Self::Svg, Self::Dot, Self::Mermaid, Self::Html];

    fn word(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Dot => "dot",
            Self::Mermaid => "mermaid",
            Self::Html => "html",
        }
    }
}

impl Format {
    /// Returns true if `start` is the start of a file that caffelint drew in this format.
    pub fn is_format_of(self, start: &[u8]) -> bool {
        let start = String::from_utf8_lossy(start);
        match self {
            Self::Svg => start.starts_with(SVG_START),
            Self::Dot => start.starts_with(text::DOT_START),
            Self::Mermaid => start.replace('\r', "").starts_with(text::MERMAID_START),
            Self::Html => start.contains(html::GENERATOR),
        }
    }
}

struct Node {
    /// The lines of text in the box, with control characters escaped. The first line is the layer's
    /// name.
    lines: Vec<String>,
    fill: u32,
    worst: Option<Severity>,
}

impl Node {
    /// Returns the colour and width of the box's border.
    fn border(&self) -> (u32, usize) {
        match self.worst {
            Some(Severity::Error) => (0xd6_2728, 4),
            Some(_) => (0xe0_8000, 4),
            None => (0x55_5555, 1),
        }
    }
}

struct Edge {
    from: usize,
    to: usize,
    shape: String,
}

#[derive(Default)]
struct Drawing {
    nodes: Vec<Node>,
    edges: Vec<Edge>,
    /// For each layer, the index of its box in `nodes`.
    place_of: FxHashMap<NodeId, usize>,
}

/// A finding, and the layer to highlight for it. `layer` is `None` if the finding is not about a layer in the drawn
/// graph.
struct Mark<'r> {
    diagnostic: &'r Diagnostic,
    layer: Option<NodeId>,
}

pub fn draw(
    model: &Model,
    analysis: &Analysis,
    reports: &[FileReport],
    format: Format,
) -> Result<String, String> {
    let drawing = || Drawing::new(analysis, &marks(analysis, reports));
    match format {
        Format::Svg => svg::draw(&drawing()),
        Format::Dot => Ok(text::dot(&drawing())),
        Format::Mermaid => Ok(text::mermaid(&drawing())),
        Format::Html => html::page(model, reports),
    }
}

fn marks<'r>(analysis: &Analysis, reports: &'r [FileReport]) -> Vec<Mark<'r>> {
    let mut by_name: FxHashMap<&str, Vec<_>> = FxHashMap::default();
    for (id, layer) in analysis.layers() {
        by_name
            .entry(&layer.name.value)
            .or_default()
            .push((id, layer.block.span()));
    }
    let own_path = &analysis.net.block.document.source.path;
    let state = analysis.state.to_string();
    // Match by phase, stages and file position as well as by name, because several layers can have the same name.
    let layer_of = |source: &Source, diagnostic: &Diagnostic| {
        let states = &diagnostic.finding.states;
        if !states.is_empty() && !states.contains(&state) {
            return None;
        }
        let same_name = by_name.get(diagnostic.finding.layer.as_deref()?)?;
        let at = diagnostic.finding.span.start();
        let &(id, span) = same_name.get(same_name.partition_point(|(_, span)| span.end() <= at))?;
        (source.path == *own_path && span.touches(at)).then_some(id)
    };
    located(reports)
        .map(|(source, diagnostic)| Mark {
            diagnostic,
            layer: layer_of(source, diagnostic),
        })
        .collect()
}

impl Drawing {
    fn new(analysis: &Analysis, marks: &[Mark]) -> Self {
        let mut worst: FxHashMap<NodeId, (Severity, &str)> = FxHashMap::default();
        for Mark { diagnostic, layer } in marks {
            if let Some(id) = layer
                && diagnostic.severity > Severity::Note
            {
                let own = (diagnostic.severity, diagnostic.rule.name);
                let known = worst.entry(*id).or_insert(own);
                *known = own.max(*known);
            }
        }
        let mut drawing = Self::default();
        for (id, layer) in analysis.layers() {
            let mark = worst.get(&id);
            // An in-place layer is normally drawn inside the box of the layer before it. If it has a finding, give it
            // its own box, so that it is clear which layer is highlighted.
            let folded = if mark.is_none() {
                drawing.box_to_fold_into(analysis, id)
            } else {
                None
            };
            let place = folded.unwrap_or(drawing.nodes.len());
            if folded.is_some() {
                drawing.nodes[place]
                    .lines
                    .push(format!("+ {}", caption::shown(&layer.kind.value)));
            } else {
                let mut lines = vec![caption::shown(&layer.name.value)];
                lines.extend(caption::description(analysis, id, layer));
                if let Some((severity, rule)) = mark {
                    lines.push(format!("{}: {rule}", severity.name()));
                }
                drawing.nodes.push(Node {
                    lines,
                    fill: fill(analysis.plans[id].family),
                    worst: mark.map(|mark| mark.0),
                });
                drawing.connect(analysis, id, place);
            }
            drawing.nodes[place]
                .lines
                .extend(caption::outputs(analysis, id));
            drawing.place_of.insert(id, place);
        }
        drawing
    }

    fn feeder(&self, analysis: &Analysis, id: NodeId, slot: usize) -> Option<usize> {
        self.place_of.get(&analysis.feeder(id, slot)?.0).copied()
    }

    /// For an in-place layer, returns the box of the layer that produces its bottom, if that box has room for another
    /// line.
    fn box_to_fold_into(&self, analysis: &Analysis, id: NodeId) -> Option<usize> {
        let node = analysis.graph.node(id);
        if node.bottoms.len() != 1 || node.tops.len() != 1 || !analysis.graph.is_in_place(id, 0) {
            return None;
        }
        self.feeder(analysis, id, 0)
            .filter(|&producer| self.nodes[producer].lines.len() < MOST_FOLDED)
    }

    fn connect(&mut self, analysis: &Analysis, id: NodeId, to: usize) {
        for slot in 0..analysis.graph.node(id).bottoms.len() {
            if let Some(from) = self.feeder(analysis, id, slot) {
                let shape = caption::shape(&analysis.bottom_shape(id, slot));
                self.edges.push(Edge { from, to, shape });
            }
        }
    }
}

fn fill(family: Family) -> u32 {
    match family {
        Family::Data => 0xd9_f0d3,
        Family::Convolution => 0xcf_e2f8,
        Family::Dense => 0xdd_d3f2,
        Family::Pooling => 0xfd_e3c0,
        Family::Activation => 0xfb_f4be,
        Family::Normalization => 0xc9_eeea,
        Family::Plumbing => 0xe8_e8e8,
        Family::Detection => 0xf0_d5ec,
        Family::Loss => 0xf9_d2d0,
        Family::Other => 0xff_ffff,
    }
}
