//! The layer graph as a picture: what is drawn, whatever the format.

mod svg;
mod text;

use rustc_hash::FxHashMap;

use super::spelled_out;
use crate::analysis::Analysis;
use crate::finding::Severity;
use crate::graph::NodeId;
use crate::keyword::Keyword;
use crate::layers::{Family, Window};
use crate::lint::{FileReport, located};
use crate::model::Layer;
use crate::wording::clipped;

const LONGEST_NAME: usize = 48;
const MOST_FOLDED: usize = 8;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Format {
    Svg,
    Dot,
    Mermaid,
}

impl Keyword for Format {
    const ALL: &'static [Self] = &[Self::Svg, Self::Dot, Self::Mermaid];

    fn word(self) -> &'static str {
        match self {
            Self::Svg => "svg",
            Self::Dot => "dot",
            Self::Mermaid => "mermaid",
        }
    }
}

struct Node {
    /// The first is the layer's name. None has a control character.
    lines: Vec<String>,
    fill: u32,
    worst: Option<Severity>,
}

impl Node {
    /// Colour and width.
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
}

pub fn draw(analysis: &Analysis, reports: &[FileReport], format: Format) -> Result<String, String> {
    let drawing = Drawing::new(analysis, reports);
    match format {
        Format::Svg => svg::draw(&drawing),
        Format::Dot => Ok(text::dot(&drawing)),
        Format::Mermaid => Ok(text::mermaid(&drawing)),
    }
}

impl Drawing {
    fn new(analysis: &Analysis, reports: &[FileReport]) -> Self {
        let mut marks: FxHashMap<&str, (Severity, &str)> = FxHashMap::default();
        for (_, found) in located(reports).filter(|(_, found)| found.severity > Severity::Note) {
            if let Some(layer) = &found.finding.layer {
                let mark = marks
                    .entry(layer)
                    .or_insert((found.severity, found.rule.name));
                *mark = (*mark).max((found.severity, found.rule.name));
            }
        }
        let mut drawing = Self::default();
        let mut place_of: FxHashMap<NodeId, usize> = FxHashMap::default();
        for (id, layer) in analysis.layers() {
            let feeder = |slot| {
                analysis
                    .feeder(id, slot)
                    .and_then(|(feeder, _)| place_of.get(&feeder).copied())
            };
            let mark = marks.get(&*layer.name.value);
            // One with a finding keeps a box of its own, so that the mark is beside its name.
            let folds = mark.is_none()
                && layer.bottoms.len() == 1
                && layer.tops.len() == 1
                && analysis.graph.is_in_place(id, 0);
            if let Some(producer) = feeder(0)
                .filter(|&producer| folds && drawing.nodes[producer].lines.len() < MOST_FOLDED)
            {
                drawing.nodes[producer]
                    .lines
                    .push(format!("+ {}", shown(&layer.kind.value)));
                place_of.insert(id, producer);
                continue;
            }
            let to = drawing.nodes.len();
            for (slot, from) in
                (0..layer.bottoms.len()).filter_map(|slot| Some((slot, feeder(slot)?)))
            {
                let shape = analysis.bottom_shape(id, slot);
                let shape = if shape.dims().is_empty() {
                    String::new()
                } else {
                    clipped(&shape.to_string(), LONGEST_NAME)
                };
                drawing.edges.push(Edge { from, to, shape });
            }
            let mut lines = vec![
                shown(&layer.name.value),
                description(layer, &analysis.plans[id].facts.windows),
            ];
            lines.extend(mark.map(|(severity, rule)| format!("{}: {rule}", severity.name())));
            drawing.nodes.push(Node {
                lines,
                fill: fill(analysis.plans[id].family),
                worst: mark.map(|mark| mark.0),
            });
            place_of.insert(id, to);
        }
        drawing
    }
}

fn shown(name: &str) -> String {
    spelled_out(&clipped(name, LONGEST_NAME)).into_owned()
}

fn description(layer: &Layer, windows: &[Window]) -> String {
    let mut text = shown(&layer.kind.value);
    if let [first, rest @ ..] = windows {
        if rest.iter().all(|window| window.kernel == first.kernel) {
            text += &format!(" {0}×{0}", first.kernel);
        }
        if first.stride > 1 && rest.iter().all(|window| window.stride == first.stride) {
            text += &format!(" /{}", first.stride);
        }
    }
    text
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

/// As numeric references, which XML, HTML and Mermaid (with no `&`) all show as the character.
fn escaped(text: &str, opening: &str) -> String {
    let is_plain =
        |character: char| !character.is_ascii_punctuation() || "_-./+".contains(character);
    text.chars()
        .map(|one| {
            if is_plain(one) {
                one.to_string()
            } else {
                format!("{opening}{};", u32::from(one))
            }
        })
        .collect()
}
