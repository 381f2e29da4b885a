//! The `pretty` format. It shows errors, then warnings, then notes, and merges repeated findings.

use std::cmp::Reverse;
use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::repeats::{self, Repeated};
use super::{Terminal, concise_line, drawn, inert, place};
use crate::base::finding::Severity;
use crate::base::wording::{counted, grouped, listed};
use crate::lint::FileReport;

/// The most lines that all source excerpts may use together, so that the output fits on about one
/// screen.
const ROOM: usize = 48;
/// The line limit that applies when the source excerpts of all findings do not fit in `ROOM`. Only the first finding of
/// each rule can then get an excerpt, and the others get one line each.
const ROOM_WHEN_CROWDED: usize = 32;
const MOST_LISTED: usize = 500;
const MOST_WARNINGS_OF_A_RULE: usize = 10;
const MOST_NOTES: usize = 8;
const MOST_NOTES_OF_A_RULE: usize = 2;
const MOST_PLACES: usize = 3;

pub fn write(out: &mut dyn Write, reports: &[FileReport], terminal: Terminal) -> io::Result<()> {
    let mut all = repeats::gather(reports);
    all.sort_by_key(|found| Reverse(found.severity()));
    let (faults, notes) =
        all.split_at(all.partition_point(|found| found.severity() > Severity::Note));
    match draw_all(faults, terminal) {
        Some(drawings) => write!(out, "{drawings}")?,
        None => write_crowded(out, faults, terminal)?,
    }
    write_notes(out, notes, terminal)
}

/// Draws every finding in full. Returns `None` if that needs more than `ROOM` lines.
fn draw_all(faults: &[Repeated], terminal: Terminal) -> Option<String> {
    let mut drawings = String::new();
    for found in faults {
        drawings += &draw(found, terminal);
        if faults.len() > 1 && drawings.lines().count() > ROOM {
            return None;
        }
    }
    Some(drawings)
}

fn write_crowded(out: &mut dyn Write, faults: &[Repeated], terminal: Terminal) -> io::Result<()> {
    let mut drawn_lines = 0;
    let mut turns: FxHashMap<&str, usize> = FxHashMap::default();
    let mut said_helps = FxHashSet::default();
    let mut left_out = Vec::new();
    let mut follows_a_line = false;
    for (index, found) in faults.iter().enumerate() {
        let turn = turns.entry(found.rule().name).or_default();
        *turn += 1;
        let is_surplus = found.severity() == Severity::Warning && *turn > MOST_WARNINGS_OF_A_RULE;
        if is_surplus || index - left_out.len() >= MOST_LISTED {
            left_out.push(found);
            continue;
        }
        let has_new_help = said_helps.insert(found.first.1.finding.help.paragraph());
        let drawing = (*turn == 1)
            .then(|| draw(found, terminal))
            .filter(|drawing| {
                index == 0 || drawn_lines + drawing.lines().count() <= ROOM_WHEN_CROWDED
            });
        match &drawing {
            Some(drawing) => {
                drawn_lines += drawing.lines().count();
                write!(out, "{}{drawing}", if follows_a_line { "\n" } else { "" })?;
            }
            None => writeln!(out, "{}", brief(found, has_new_help, terminal))?,
        }
        follows_a_line = drawing.is_none();
    }
    write_counts(out, "Not shown", &left_out)?;
    if follows_a_line || !left_out.is_empty() {
        writeln!(out)?;
    }
    Ok(())
}

/// Writes the findings of severity "note". If there are many, the repeated ones and those from clean-up rules are shown
/// only as a count.
fn write_notes(out: &mut dyn Write, notes: &[Repeated], terminal: Terminal) -> io::Result<()> {
    let mut points: FxHashMap<&str, Vec<&Option<String>>> = FxHashMap::default();
    let mut left_out = Vec::new();
    for note in notes {
        let subject = &note.first.1.finding.subject;
        let made = points.entry(note.rule().name).or_default();
        let is_new =
            made.len() < MOST_NOTES_OF_A_RULE && (subject.is_none() || !made.contains(&subject));
        if notes.len() <= MOST_NOTES || is_new && !note.rule().is_housekeeping() {
            made.push(subject);
            writeln!(out, "{}", brief(note, true, terminal))?;
        } else {
            left_out.push(note);
        }
    }
    let title = if left_out.len() < notes.len() {
        "More notes"
    } else {
        "Notes"
    };
    write_counts(out, title, &left_out)
}

fn write_counts(out: &mut dyn Write, title: &str, left_out: &[&Repeated]) -> io::Result<()> {
    if left_out.is_empty() {
        return Ok(());
    }
    let mut by_rule: FxHashMap<&str, usize> = FxHashMap::default();
    for found in left_out {
        *by_rule.entry(found.rule().name).or_default() += found.count;
    }
    let mut by_rule: Vec<_> = by_rule.into_iter().collect();
    by_rule.sort_by_key(|&(rule, count)| (Reverse(count), rule));
    let counts = by_rule
        .iter()
        .map(|(rule, count)| format!("{} {rule}", grouped(count)));
    writeln!(
        out,
        "{title}: {}. --format concise lists them.",
        listed(counts, "and")
    )
}

/// Formats a finding as one line.
fn brief(found: &Repeated, has_help: bool, terminal: Terminal) -> String {
    let (source, diagnostic) = found.first;
    let mut line = concise_line(source, diagnostic) + &places_below(found);
    if !found.others.is_empty() {
        line += &format!(" (and in {})", counted(found.others.len(), "more file"));
    }
    if has_help {
        line += &format!(
            ". {}",
            terminal.paint("2", &inert(&diagnostic.finding.help.paragraph()))
        );
    }
    line
}

/// Draws a finding with its source excerpt, followed by a blank line.
fn draw(found: &Repeated, terminal: Terminal) -> String {
    let (source, diagnostic) = found.first;
    let mut drawn = drawn::draw(source, diagnostic, &places_below(found), terminal);
    if !found.others.is_empty() {
        let shown = found.others.iter().take(MOST_PLACES);
        let places = Vec::from_iter(shown.map(|(source, diagnostic)| place(source, diagnostic)));
        drawn += &format!("  also: {}", places.join(", "));
        if found.others.len() > MOST_PLACES {
            let more = counted(found.others.len() - MOST_PLACES, "more file");
            drawn += &format!(", and in {more}; --format concise lists them.");
        }
        drawn.push('\n');
    }
    drawn + "\n"
}

fn places_below(found: &Repeated) -> String {
    match found.below {
        0 => String::new(),
        below => format!(" (and in {} below)", counted(below, "more place")),
    }
}
