//! Draws the loss, each test output and the learning rate as SVG panels with a shared iteration
//! axis.

use super::{Axis, failure, short};
use crate::base::wording::{clipped, grouped};
use crate::report::graph::SVG_START;
use crate::report::markup::escaped;
use crate::report::spelled_out;
use crate::triage::{Curve, Curves, Diagnosis, Output};

const WIDTH: f64 = 860.0;
const LEFT: f64 = 70.0;
const PLOT_WIDTH: f64 = 750.0;
const HEADER: f64 = 36.0;
/// The height of a panel, including its title and its axis labels.
const PANEL_HEIGHT: f64 = 200.0;
const PLOT_HEIGHT: f64 = 140.0;
/// A curve with at most this many points gets a dot for each point.
const MOST_DOTS: usize = 60;
const LONGEST_TITLE: usize = 60;
const RED: &str = "#c62828";

struct Panel<'a> {
    title: String,
    colour: &'static str,
    curve: &'a Curve,
}

/// Returns the SVG document, or `None` if the log has no curves.
pub fn draw(curves: &Curves, found: &[Diagnosis]) -> Option<String> {
    let failed = failure(found);
    let points = curves.all().flat_map(|curve| &curve.points);
    let iterations = points.map(|point| point.iteration);
    let iterations = iterations.chain(failed.map(|(iteration, _)| iteration));
    let across = Axis::linear(iterations.map(|iteration| iteration as f64));
    let across = across.filter(|_| !curves.is_empty())?;
    let panels = panels(curves);
    let height = HEADER + PANEL_HEIGHT * panels.len() as f64 + 16.0;
    let mut svg = format!(
        "{SVG_START} width=\"{WIDTH}\" height=\"{height}\" \
         viewBox=\"0 0 {WIDTH} {height}\" font-family=\"sans-serif\" font-size=\"12\" fill=\"#333\">\n\
         <title>Training curves</title>\n<rect width=\"100%\" height=\"100%\" fill=\"#fff\"/>\n"
    );
    for (place, panel) in panels.iter().enumerate() {
        let top = HEADER + PANEL_HEIGHT * place as f64 + 28.0;
        svg += &format!("<g transform=\"translate({LEFT} {top})\">\n");
        svg += &panel.draw(across);
        if let Some((iteration, _)) = failed {
            let x = across.share(iteration as f64) * PLOT_WIDTH;
            svg += &format!(
                "<path d=\"M{x:.1} 0V{PLOT_HEIGHT}\" stroke=\"{RED}\" \
                     stroke-width=\"1.5\" stroke-dasharray=\"5 3\"/>\n"
            );
        }
        svg += "</g>\n";
    }
    svg += &match failed {
        Some((iteration, cause)) => {
            let words = format!("{cause} at iteration {}", grouped(iteration));
            text(
                LEFT,
                24.0,
                &format!("font-size=\"15\" fill=\"{RED}\""),
                &words,
            )
        }
        None => text(LEFT, 24.0, "font-size=\"15\"", "Training curves"),
    };
    let middle = LEFT + PLOT_WIDTH / 2.0;
    svg += &text(middle, height - 10.0, "text-anchor=\"middle\"", "Iteration");
    Some(svg + "</svg>\n")
}

fn panels(curves: &Curves) -> Vec<Panel<'_>> {
    let panel = |title: String, colour, curve| Panel {
        title,
        colour,
        curve,
    };
    let mut panels = vec![panel("Training loss".into(), "#1565c0", &curves.loss)];
    for output in &curves.test {
        let title = test_title(output, &curves.test);
        panels.push(panel(title, "#2e7d32", &output.curve));
    }
    panels.push(panel("Learning rate".into(), "#6a1b9a", &curves.rate));
    panels.retain(|panel| !panel.curve.points.is_empty());
    panels
}

fn test_title(output: &Output, all: &[Output]) -> String {
    let mut title = format!("Test {}", clipped(&output.name, LONGEST_TITLE));
    let has_same_name = |other: &&Output| other.net == output.net && other.name == output.name;
    if all.iter().filter(has_same_name).count() > 1 {
        title += &format!(" #{}", output.index);
    }
    if all.iter().any(|other| other.net != output.net) {
        title += &format!(", net {}", output.net);
    }
    title
}

impl Panel<'_> {
    fn draw(&self, across: Axis) -> String {
        let mut svg = text(0.0, -9.0, "font-weight=\"bold\"", &self.title);
        for tick in across
            .ticks()
            .into_iter()
            .filter(|tick| tick.fract() == 0.0)
        {
            let x = across.share(tick) * PLOT_WIDTH;
            svg += &format!("<path d=\"M{x:.1} 0V{PLOT_HEIGHT}\" stroke=\"#eee\"/>\n");
            svg += &text(
                x,
                PLOT_HEIGHT + 16.0,
                "text-anchor=\"middle\"",
                &grouped(tick),
            );
        }
        svg += &format!(
            "<rect width=\"{PLOT_WIDTH}\" height=\"{PLOT_HEIGHT}\" fill=\"none\" stroke=\"#bbb\"/>\n"
        );
        let mut notes = Vec::new();
        if let Some(up) = Axis::fitting(self.curve.finite().map(|point| point.value)) {
            for tick in up.ticks() {
                let y = height_of(up, tick);
                svg += &format!("<path d=\"M0 {y:.1}H{PLOT_WIDTH}\" stroke=\"#e4e4e4\"/>\n");
                svg += &text(-6.0, y + 4.0, "text-anchor=\"end\"", &short(tick));
            }
            svg += &self.line(across, up);
            notes.extend(up.is_logarithmic.then(|| "log scale".to_owned()));
        }
        let last = self.curve.points.last();
        notes.extend(last.map(|last| format!("last {}", short(last.value))));
        svg += &text(PLOT_WIDTH, -9.0, "text-anchor=\"end\"", &notes.join(", "));
        svg + &self.crosses(across)
    }

    /// Draws the curve, with a gap wherever a value is NaN or infinite.
    fn line(&self, across: Axis, up: Axis) -> String {
        let (points, colour) = (&self.curve.points, self.colour);
        let (mut path, mut dots) = (String::new(), String::new());
        for stretch in points.split(|point| !point.value.is_finite()) {
            for (place, point) in stretch.iter().enumerate() {
                let x = across.share(point.iteration as f64) * PLOT_WIDTH;
                let y = height_of(up, point.value);
                path += &format!("{}{x:.1} {y:.1}", if place == 0 { 'M' } else { 'L' });
                if points.len() <= MOST_DOTS || stretch.len() == 1 {
                    dots += &format!(
                        "<circle cx=\"{x:.1}\" cy=\"{y:.1}\" r=\"2.5\" fill=\"{colour}\"/>\n"
                    );
                }
            }
        }
        format!(
            "<path d=\"{path}\" fill=\"none\" stroke=\"{colour}\" \
                 stroke-width=\"1.4\" stroke-linejoin=\"round\"/>\n{dots}"
        )
    }

    /// Draws a cross at the top of the panel for each value that is NaN or infinite.
    fn crosses(&self, across: Axis) -> String {
        let points = self.curve.points.iter();
        let mut places: Vec<f64> = points
            .filter(|point| !point.value.is_finite())
            .map(|point| across.share(point.iteration as f64) * PLOT_WIDTH)
            .collect();
        places.dedup_by(|next, kept| (*next - *kept).abs() < 8.0);
        let style = format!("text-anchor=\"middle\" fill=\"{RED}\"");
        places.iter().map(|x| text(*x, 12.0, &style, "×")).collect()
    }
}

/// Returns the y coordinate of a value. A margin keeps the highest and lowest values away from the
/// frame.
fn height_of(up: Axis, value: f64) -> f64 {
    6.0 + (1.0 - up.share(value)) * (PLOT_HEIGHT - 12.0)
}

fn text(x: f64, y: f64, style: &str, words: &str) -> String {
    let words = escaped(&spelled_out(words), "&#");
    format!("<text x=\"{x:.1}\" y=\"{y:.1}\" {style}>{words}</text>\n")
}
