//! Draws the loss curve as a few lines of text.

use std::io::{self, Write};

use super::{Axis, failure, short};
use crate::base::wording::grouped;
use crate::report::{Terminal, inert};
use crate::triage::{Curves, Diagnosis};

const ROWS: usize = 6;
const MOST_COLUMNS: usize = 64;
const MARGIN: usize = 10;
const FEWEST_POINTS: usize = 3;
const MOST_TEST_OUTPUTS: usize = 6;
const EIGHTHS: [char; 9] = [' ', '▁', '▂', '▃', '▄', '▅', '▆', '▇', '█'];

/// Writes the loss chart. Writes nothing if the log has too few loss values.
pub fn write(
    out: &mut dyn Write,
    curves: &Curves,
    found: &[Diagnosis],
    terminal: Terminal,
) -> io::Result<()> {
    let points = &curves.loss.points;
    let width = terminal.width.saturating_sub(MARGIN + 3);
    let width = width.clamp(16, MOST_COLUMNS);
    let Some(across) = Axis::linear(points.iter().map(|point| point.iteration as f64)) else {
        return Ok(());
    };
    let column_of = |iteration: u64| (across.share(iteration as f64) * (width - 1) as f64) as usize;
    let mut sums = vec![(0.0, 0.0); width];
    for point in points {
        let (sum, count) = &mut sums[column_of(point.iteration)];
        *sum += point.value;
        *count += 1.0;
    }
    // A column without a point repeats the value of the previous column.
    let mut mean = f64::NAN;
    let mut means = Vec::new();
    for (sum, count) in sums {
        if count > 0.0 {
            mean = sum / count;
        }
        means.push(mean);
    }
    let Some(up) = Axis::fitting(means.iter().copied()).filter(|_| points.len() >= FEWEST_POINTS)
    else {
        return Ok(());
    };
    let scale = if up.is_logarithmic {
        " (log scale)"
    } else {
        ""
    };
    writeln!(out, "{}", terminal.paint("1", &format!("Loss{scale}")))?;
    for row in (0..ROWS).rev() {
        let label = match row {
            0 => short(up.low),
            _ if row == ROWS - 1 => short(up.high),
            _ => String::new(),
        };
        let bars: String = means.iter().map(|mean| cell(up, *mean, row)).collect();
        writeln!(out, "{label:>MARGIN$} │{}", bars.trim_end())?;
    }
    let failed = failure(found).map(|(iteration, _)| column_of(iteration));
    let mark = |column| if Some(column) == failed { '▲' } else { '─' };
    writeln!(
        out,
        "{:MARGIN$} └{}",
        "",
        String::from_iter((0..width).map(mark))
    )?;
    let first = grouped(across.low);
    let last = format!("iteration {}", grouped(across.high));
    let room = width.saturating_sub(first.len() + 1);
    writeln!(out, "{:MARGIN$}  {first} {last:>room$}", "")?;
    write_last_values(out, curves)
}

fn cell(up: Axis, value: f64, row: usize) -> char {
    if !value.is_finite() {
        return if row == ROWS - 1 { '×' } else { ' ' };
    }
    let height = 1 + (up.share(value) * (8 * ROWS - 1) as f64).round() as usize;
    EIGHTHS[height.saturating_sub(8 * row).min(8)]
}

fn write_last_values(out: &mut dyn Write, curves: &Curves) -> io::Result<()> {
    let own = [("loss", &curves.loss), ("rate", &curves.rate)];
    let own = own.map(|(name, curve)| (name.to_owned(), curve));
    let tests = curves.test.iter().take(MOST_TEST_OUTPUTS);
    let tests = tests.map(|output| (format!("test {}", output.name), &output.curve));
    let values: Vec<String> = own
        .into_iter()
        .chain(tests)
        .filter_map(|(name, curve)| Some(format!("{name} {}", short(curve.points.last()?.value))))
        .collect();
    writeln!(out, "  Last: {}\n", inert(&values.join(", ")))
}
