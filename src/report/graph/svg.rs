//! Draws the graph as SVG. `dagre` places the boxes and routes the edges, and this module writes
//! the markup.

use dagre::graph::{Graph, GraphOptions};
use dagre::layout::types::LabelPos;
use dagre::{EdgeLabel, LayoutOptions, NodeLabel, Point};

use super::{Drawing, Edge, Node, SVG_START, escaped};

/// The limit on boxes plus edge bends (one for each row that an edge crosses). Layout time grows
/// faster than linearly with this number.
const MOST_POINTS: usize = 12_000;
const MOST_BOXES: usize = 2000;
/// The limit on edges that pass one row of boxes side by side. Ordering them takes most of the
/// layout time in a densely connected net.
const MOST_ABREAST: usize = 100;
const CHARACTER_WIDTH: f64 = 8.0;
const LINE_HEIGHT: f64 = 16.0;
const MARGIN: f64 = 20.0;

type Layout = Graph<NodeLabel, EdgeLabel>;

pub fn draw(drawing: &Drawing) -> Result<String, String> {
    if let Some(excess) = excess(drawing) {
        return Err(format!(
            "this net is too large to lay out as SVG, with {excess}: use --format dot, and draw \
             that with Graphviz"
        ));
    }
    let layout = lay_out(drawing);

    let routes = drawing
        .edges
        .iter()
        .enumerate()
        .filter_map(|(index, edge)| Some((edge, route_of(&layout, index, edge)?)));
    let place = |index: usize| layout.node(&index.to_string());
    let arrows: String = routes
        .clone()
        .filter_map(|(edge, route)| arrow(place(edge.from)?, &route.points, place(edge.to)?))
        .collect();
    // Draw the labels after the arrows, so that no arrow crosses out a label.
    let shapes: String = routes
        .filter_map(|(edge, route)| shape_label(edge, route))
        .collect();
    let boxes: String = drawing
        .nodes
        .iter()
        .enumerate()
        .filter_map(|(index, node)| layer_box(node, place(index)?))
        .collect();
    let Canvas {
        left,
        top,
        right,
        bottom,
    } = canvas(drawing, &layout);
    let width = right - left;
    let height = bottom - top;
    Ok(format!(
        r##"{SVG_START} width="{width:.0}" height="{height:.0}" viewBox="{left:.0} {top:.0} {width:.0} {height:.0}" font-family="monospace" font-size="13" text-anchor="middle">
<marker id="head" markerWidth="8" markerHeight="7" refX="8" refY="3.5" orient="auto"><path d="M0 0L8 3.5L0 7z" fill="#555"/></marker>
<rect x="{left:.0}" y="{top:.0}" width="100%" height="100%" fill="#fff"/>
{arrows}{shapes}{boxes}</svg>
"##
    ))
}

fn route_of<'l>(layout: &'l Layout, index: usize, edge: &Edge) -> Option<&'l EdgeLabel> {
    layout.edge(
        &edge.from.to_string(),
        &edge.to.to_string(),
        Some(&index.to_string()),
    )
}

#[derive(Default)]
struct Canvas {
    left: f64,
    top: f64,
    right: f64,
    bottom: f64,
}

impl Canvas {
    /// Grows the canvas to contain a rectangle, given by its centre and size, plus a margin.
    fn hold(&mut self, x: f64, y: f64, width: f64, height: f64) {
        self.left = self.left.min((x - width / 2.0 - MARGIN).floor());
        self.top = self.top.min((y - height / 2.0 - MARGIN).floor());
        self.right = self.right.max(x + width / 2.0 + MARGIN);
        self.bottom = self.bottom.max(y + height / 2.0 + MARGIN);
    }
}

/// Computes the canvas size. The size that dagre reports does not include the bends of the edges.
fn canvas(drawing: &Drawing, layout: &Layout) -> Canvas {
    let mut canvas = Canvas::default();
    canvas.hold(MARGIN, MARGIN, 0.0, 0.0);
    for place in (0..drawing.nodes.len()).filter_map(|index| layout.node(&index.to_string())) {
        if let (Some(x), Some(y)) = (place.x, place.y) {
            canvas.hold(x, y, place.width, place.height);
        }
    }
    let edges = drawing.edges.iter().enumerate();
    for route in edges.filter_map(|(index, edge)| route_of(layout, index, edge)) {
        for bend in &route.points {
            canvas.hold(bend.x, bend.y, 0.0, 0.0);
        }
        if let (Some(x), Some(y)) = (route.x, route.y) {
            canvas.hold(x, y, route.width, route.height);
        }
    }
    canvas
}

/// Describes the size limit that the drawing exceeds, or returns `None` if it is small enough.
fn excess(drawing: &Drawing) -> Option<String> {
    if drawing.nodes.len() > MOST_BOXES {
        return Some(format!("more than {MOST_BOXES} boxes"));
    }
    let mut rows = vec![0; drawing.nodes.len()];
    for edge in &drawing.edges {
        rows[edge.to] = rows[edge.to].max(rows[edge.from] + 1);
    }
    // The layout puts a row of edge labels between two rows of boxes, so an edge also bends in those rows.
    let bends: usize = drawing
        .edges
        .iter()
        .map(|edge| 2 * (rows[edge.to] - rows[edge.from]) - 1)
        .sum();
    if rows.len() + bends > MOST_POINTS {
        return Some(format!("more than {MOST_POINTS} boxes and bends"));
    }
    let mut abreast = vec![0; rows.len()];
    for row in drawing
        .edges
        .iter()
        .flat_map(|edge| rows[edge.from] + 1..rows[edge.to])
    {
        abreast[row] += 1;
    }
    let is_crowded = abreast.iter().any(|&edges| edges > MOST_ABREAST);
    is_crowded.then(|| format!("more than {MOST_ABREAST} edges side by side"))
}

fn width_of(line: &str) -> f64 {
    textwrap::core::display_width(line) as f64 * CHARACTER_WIDTH
}

fn lay_out(drawing: &Drawing) -> Layout {
    let mut layout = Layout::with_options(GraphOptions {
        directed: true,
        multigraph: true,
        compound: true,
    });
    for (index, node) in drawing.nodes.iter().enumerate() {
        let width = node
            .lines
            .iter()
            .map(|line| width_of(line))
            .fold(0.0, f64::max)
            + 20.0;
        let height = node.lines.len() as f64 * LINE_HEIGHT + 12.0;
        layout.set_node(
            index.to_string(),
            Some(NodeLabel {
                width,
                height,
                ..NodeLabel::default()
            }),
        );
    }
    for (index, edge) in drawing.edges.iter().enumerate() {
        let width = width_of(&edge.shape) * 0.9;
        let label = EdgeLabel {
            width,
            height: 14.0,
            labelpos: LabelPos::Center,
            ..EdgeLabel::default()
        };
        layout.set_edge(
            edge.from.to_string(),
            edge.to.to_string(),
            Some(label),
            Some(&index.to_string()),
        );
    }
    if !drawing.nodes.is_empty() {
        let options = LayoutOptions {
            nodesep: 24.0,
            edgesep: 14.0,
            ranksep: 44.0,
            marginx: MARGIN,
            marginy: MARGIN,
            ..Default::default()
        };
        dagre::layout(&mut layout, Some(options));
    }
    layout
}

/// Returns the point where an edge through `bend` meets a box. It is always on the top or bottom,
/// since an edge from the side could pass behind a neighbouring box.
fn port(place: &NodeLabel, bend: &Point) -> Option<Point> {
    let across = bend.x - place.x?;
    let down = bend.y - place.y?;
    let x = place.x? + across / (across.abs() + place.width) * place.width / 2.0;
    Some(Point {
        x,
        y: place.y? + (place.height / 2.0).copysign(down),
    })
}

fn arrow(from: &NodeLabel, route: &[Point], to: &NodeLabel) -> Option<String> {
    let [_, bends @ .., _] = route else {
        return None;
    };
    let first = port(from, bends.first()?)?;
    let last = port(to, bends.last()?)?;
    let route: Vec<&Point> = [&first].into_iter().chain(bends).chain([&last]).collect();
    let mut curve = format!("M{:.0} {:.0}", first.x, first.y);
    for bend in route
        .windows(3)
        .filter(|bend| bend[0].x != bend[1].x || bend[1].x != bend[2].x)
    {
        let corner = bend[1];
        let towards = |other: &Point| {
            let share = (20.0 / (other.y - corner.y).abs()).min(0.5);
            format!(
                "{:.0} {:.0}",
                corner.x + (other.x - corner.x) * share,
                corner.y + (other.y - corner.y) * share
            )
        };
        curve += &format!(
            " L{} Q{:.0} {:.0} {}",
            towards(bend[0]),
            corner.x,
            corner.y,
            towards(bend[2])
        );
    }
    curve += &format!(" L{:.0} {:.0}", last.x, last.y);
    Some(format!(
        "<path d=\"{curve}\" fill=\"none\" stroke=\"#555\" marker-end=\"url(#head)\"/>\n"
    ))
}

fn shape_label(edge: &Edge, route: &EdgeLabel) -> Option<String> {
    let x = route.x?;
    let y = route.y?;
    let width = route.width;
    let left = x - width / 2.0;
    let top = y - 7.0;
    let baseline = y + 4.0;
    (!edge.shape.is_empty()).then(|| {
        format!(
            "<rect x=\"{left:.0}\" y=\"{top:.0}\" width=\"{width:.0}\" height=\"14\" \
             fill=\"#fff\"/>\n<text x=\"{x:.0}\" y=\"{baseline:.0}\" font-size=\"11\">{}</text>\n",
            escaped(&edge.shape, "&#")
        )
    })
}

fn layer_box(node: &Node, place: &NodeLabel) -> Option<String> {
    let x = place.x?;
    let width = place.width;
    let height = place.height;
    let left = x - width / 2.0;
    let top = place.y? - height / 2.0;
    let fill = node.fill;
    let (stroke, thickness) = node.border();
    let mut markup = format!(
        "<g>\n<rect x=\"{left:.0}\" y=\"{top:.0}\" width=\"{width:.0}\" height=\"{height:.0}\" \
         rx=\"6\" fill=\"#{fill:06x}\" stroke=\"#{stroke:06x}\" stroke-width=\"{thickness}\"/>\n"
    );
    for (index, line) in node.lines.iter().enumerate() {
        let y = top + 18.0 + index as f64 * LINE_HEIGHT;
        let weight = if index == 0 {
            " font-weight=\"bold\""
        } else {
            ""
        };
        markup += &format!(
            "<text x=\"{x:.0}\" y=\"{y:.0}\"{weight}>{}</text>\n",
            escaped(line, "&#")
        );
    }
    Some(markup + "</g>\n")
}
