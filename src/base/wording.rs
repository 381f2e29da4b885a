//! Formats numbers, names and lists for use in messages.

use std::fmt::Display;

/// Formats a number with its noun in the singular or plural: "1 top", "3 tops".
pub fn counted<N: Display + TryInto<u8> + Copy>(number: N, noun: &str) -> String {
    let plural = if number.try_into().is_ok_and(|number| number == 1) {
        ""
    } else {
        "s"
    };
    match noun {
        "axis" if !plural.is_empty() => format!("{number} axes"),
        "unneeded entry" if !plural.is_empty() => format!("{number} unneeded entries"),
        "class" | "fix" if !plural.is_empty() => format!("{number} {noun}es"),
        _ => format!("{number} {noun}{plural}"),
    }
}

/// Joins items as in "a, b and c", where `last` is the final conjunction. A long list is truncated.
pub fn listed<T: Display>(items: impl IntoIterator<Item = T>, last: &str) -> String {
    const MOST: usize = 10;
    let mut items = items.into_iter();
    let mut words: Vec<String> = items
        .by_ref()
        .take(MOST)
        .map(|item| item.to_string())
        .collect();
    match items.count() {
        0 => {}
        more => words.push(format!("{more} more")),
    }
    match words.split_last() {
        Some((end, rest)) if !rest.is_empty() => format!("{} {last} {end}", rest.join(", ")),
        _ => words.concat(),
    }
}

/// Joins clauses as in "that a, that b and that c", so that the reader sees where each clause starts.
pub fn that_clauses<T: Display>(clauses: impl IntoIterator<Item = T>) -> String {
    listed(
        clauses.into_iter().map(|clause| format!("that {clause}")),
        "and",
    )
}

/// Puts a name or value from the user's file in quotes, and truncates it if it is too long for a message.
pub fn quoted(text: &str) -> String {
    format!("\"{}\"", clipped(text, 120))
}

pub fn clipped(text: &str, most_characters: usize) -> String {
    match text.char_indices().nth(most_characters) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// Returns a sentence that says a finding is uncertain, because the user's fork has modified the Caffe source file `source`.
pub fn changed_source(source: &std::path::Path) -> String {
    format!(
        "Your Caffe has changed {}, so it may behave differently from upstream Caffe here.",
        source.display()
    )
}

/// Formats a number with thousands separators: "1,234,567".
pub fn grouped(number: impl Display) -> String {
    let digits = number.to_string();
    let mut text = String::new();
    for (index, digit) in digits.chars().enumerate() {
        if index > 0 && (digits.len() - index).is_multiple_of(3) && !text.ends_with('-') {
            text.push(',');
        }
        text.push(digit);
    }
    text
}

/// Formats an estimate with two significant digits: "0.031", "70", "1,200", "4e-9".
pub fn roughly(value: f64) -> String {
    let rounded: f64 = format!("{value:.1e}").parse().unwrap_or(value);
    match rounded.abs() {
        0.0 => "0".to_owned(),
        0.001..1000.0 => rounded.to_string(),
        1000.0..1e6 => grouped(rounded),
        _ => format!("{value:.0e}"),
    }
}

/// Formats a number of bytes: "512 B", "3.5 MiB", "1,993 MiB", "12.20 GiB".
pub fn bytes(count: u64) -> String {
    let mebibytes = count as f64 / f64::from(1 << 20);
    match count {
        ..1024 => format!("{count} B"),
        1024..0x10_0000 => format!("{:.1} KiB", mebibytes * 1024.0),
        _ if mebibytes < 100.0 => format!("{mebibytes:.1} MiB"),
        _ if mebibytes < 2048.0 => format!("{} MiB", grouped(mebibytes.round())),
        _ => format!("{:.2} GiB", mebibytes / 1024.0),
    }
}

/// Returns the candidate that is most similar to an unknown name, or `None` if no candidate is similar enough.
pub fn nearest<'a>(
    name: &str,
    candidates: impl IntoIterator<Item = &'a str>,
) -> Option<Suggestion<'a>> {
    if name.is_empty() || name.len() > 100 {
        return None;
    }
    let plain = |text: &str| text.to_ascii_lowercase().replace('_', "");
    let wanted = plain(name);
    let most_edits = (name.len() / 3).clamp(1, 3);
    let mut ranked: Vec<(usize, &str)> = candidates
        .into_iter()
        .filter(|candidate| candidate.len().abs_diff(name.len()) <= most_edits + 2)
        .map(|candidate| match candidate {
            _ if candidate.eq_ignore_ascii_case(name.trim_matches(['"', '\'', ' '])) => {
                (0, candidate)
            }
            _ if strsim::osa_distance(name, candidate) == 1 => (1, candidate),
            _ => (
                2 + strsim::osa_distance(&wanted, &plain(candidate)),
                candidate,
            ),
        })
        .filter(|&(rank, _)| rank <= 2 + most_edits)
        .collect();
    ranked.sort_by_key(|&(rank, _)| rank);
    let &(rank, best) = ranked.first()?;
    let rivalled = ranked
        .iter()
        .any(|&(other_rank, other)| other_rank == rank && other != best);
    Some(Suggestion {
        name: best,
        is_slip: rank == 0 || rank == 1 && !is_variant(name, best),
        is_unambiguous: rank <= 2 && !rivalled,
    })
}

#[derive(Clone, Copy)]
pub struct Suggestion<'a> {
    pub name: &'a str,
    /// True if the unknown name is probably a typo: it differs only in case, or by one edit that does not look like a
    /// fork's new name.
    pub is_slip: bool,
    pub is_unambiguous: bool,
}

/// Whether `name`, which is one edit away from `known`, looks like a deliberate new name and not a typo. Examples are
/// GELU and ELU, SUB and SUM, ReLU6 and ReLU, and pad_d and pad_h.
fn is_variant(name: &str, known: &str) -> bool {
    let same_start = name
        .bytes()
        .zip(known.bytes())
        .take_while(|(left, right)| left == right)
        .count();
    let Some(&new) = name.as_bytes().get(same_start) else {
        return false;
    };
    let is_swap =
        name.len() == known.len() && name.get(same_start + 1..) != known.get(same_start + 1..);
    if name.len() < known.len() || is_swap {
        return false;
    }
    let is_last = same_start + 1 == name.len();
    let is_doubled = name.len() > known.len() && name.as_bytes()[..same_start].last() == Some(&new);
    let is_at_an_end = same_start == 0 || is_last;
    let names_an_axis = is_last && known.as_bytes()[..same_start].ends_with(b"_");
    new.is_ascii_digit() || new.is_ascii_uppercase() && is_at_an_end && !is_doubled || names_an_axis
}

/// Returns " Did you mean …?" with the nearest candidate, or an empty string if there is none.
pub fn did_you_mean<'a>(name: &str, candidates: impl IntoIterator<Item = &'a str>) -> String {
    nearest(name, candidates)
        .map(|found| format!(" Did you mean {}?", quoted(found.name)))
        .unwrap_or_default()
}
