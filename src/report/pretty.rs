//! The `pretty` format: errors and warnings drawn, notes in brief, and what repeats across files once.

use std::collections::BTreeMap;
use std::io::{self, Write};

use super::repeats::{self, Repeated};
use super::{Terminal, concise_line, drawn, inert, place};
use crate::base::finding::Severity;
use crate::base::wording::{counted, grouped, listed};
use crate::base::workers::{self, Workers};
use crate::lint::FileReport;

const MOST_DRAWN: usize = 500;
const MOST_NOTES: usize = 8;
const MOST_PLACES: usize = 5;
const WORTH_THREADS: usize = 32;

pub fn write(
    out: &mut dyn Write,
    reports: &[FileReport],
    terminal: Terminal,
    workers: &dyn Workers,
) -> io::Result<()> {
    let (notes, others): (Vec<_>, Vec<_>) = repeats::gather(reports)
        .into_iter()
        .partition(|repeated| repeated.severity() == Severity::Note);
    // Notes come first, so that what matters most is left on the screen.
    if notes.len() > MOST_NOTES {
        count_notes(out, &notes)?;
    } else {
        list_notes(out, &notes, terminal)?;
    }
    if !notes.is_empty() && !others.is_empty() {
        writeln!(out)?;
    }
    draw_most_severe(out, &others, terminal, workers)
}

fn list_notes(out: &mut dyn Write, notes: &[Repeated], terminal: Terminal) -> io::Result<()> {
    for note in notes {
        let (source, diagnostic) = note.first;
        let mut line = concise_line(source, diagnostic) + &places_below(note);
        if !note.others.is_empty() {
            line += &format!(" (and in {})", counted(note.others.len(), "more file"));
        }
        writeln!(
            out,
            "{line}. {}",
            terminal.paint("2", &inert(&diagnostic.finding.help))
        )?;
    }
    Ok(())
}

fn count_notes(out: &mut dyn Write, notes: &[Repeated]) -> io::Result<()> {
    let mut by_rule: BTreeMap<&str, usize> = BTreeMap::new();
    for note in notes {
        *by_rule.entry(note.first.1.rule.name).or_default() += note.count;
    }
    let mut by_rule: Vec<_> = by_rule.into_iter().collect();
    by_rule.sort_by_key(|&(_, count)| std::cmp::Reverse(count));
    let counts = by_rule
        .iter()
        .map(|(rule, count)| format!("{} {rule}", grouped(count)));
    writeln!(
        out,
        "Notes: {}. --format concise lists them.",
        listed(counts, "and")
    )
}

/// Of more findings than anyone reads, errors are drawn before warnings.
fn draw_most_severe(
    out: &mut dyn Write,
    all: &[Repeated],
    terminal: Terminal,
    workers: &dyn Workers,
) -> io::Result<()> {
    let errors = all
        .iter()
        .filter(|found| found.severity() == Severity::Error)
        .count();
    let mut room_for_warnings = MOST_DRAWN.saturating_sub(errors);
    let mut chosen = Vec::new();
    let mut left_out = 0;
    for found in all {
        if found.severity() == Severity::Error && chosen.len() < MOST_DRAWN {
            chosen.push(found);
        } else if found.severity() == Severity::Warning && room_for_warnings > 0 {
            room_for_warnings -= 1;
            chosen.push(found);
        } else {
            left_out += found.count;
        }
    }
    let draw_one = |found: &&Repeated| draw(found, terminal);
    let drawings: Vec<String> = match chosen.len() {
        ..WORTH_THREADS => chosen.iter().map(draw_one).collect(),
        _ => workers::map(workers, &chosen, draw_one),
    };
    for drawing in drawings {
        writeln!(out, "{drawing}")?;
    }
    if left_out > 0 {
        writeln!(
            out,
            "{} not drawn; --format concise lists them all.",
            counted(left_out, "more finding")
        )?;
    }
    Ok(())
}

fn draw(found: &Repeated, terminal: Terminal) -> String {
    let (source, diagnostic) = found.first;
    let mut drawn = drawn::draw(source, diagnostic, &places_below(found), terminal);
    for (source, diagnostic) in found.others.iter().take(MOST_PLACES) {
        drawn += &format!("  also: {}\n", place(source, diagnostic));
    }
    if found.others.len() > MOST_PLACES {
        let more = counted(found.others.len() - MOST_PLACES, "more file");
        drawn += &format!("  and in {more}; --format concise lists them.\n");
    }
    drawn
}

fn places_below(found: &Repeated) -> String {
    match found.below {
        0 => String::new(),
        below => format!(" (and in {} below)", counted(below, "more place")),
    }
}
