//! The baseline file format: JSON with one entry per line, so that Git can merge changes.

use std::collections::BTreeMap;
use std::io::Read;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde::{Deserialize, Serialize};

use super::identity::Identity;
use crate::base::finding::Severity;

const FORMAT_VERSION: u32 = 1;

/// Keyed by each file's path relative to the baseline's folder.
pub type Entries = BTreeMap<String, BTreeMap<Identity, Tally>>;

/// A summary of all the findings that have the same `Identity`.
#[derive(Clone, Serialize, Deserialize)]
pub struct Tally {
    /// The highest severity among the findings.
    pub severity: Severity,
    pub count: usize,
    /// The number of bytes by which the GPU memory budget was exceeded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub excess_bytes: Option<u64>,
}

impl Tally {
    /// Whether the findings in `found` are no worse than those recorded in `self`. The excess GPU memory is allowed to grow
    /// by 10%, because estimates change between releases.
    pub fn covers(&self, found: &Self) -> bool {
        let has_grown = self
            .excess_bytes
            .zip(found.excess_bytes)
            .is_some_and(|(recorded, now)| now > recorded.saturating_add(recorded / 10));
        found.count <= self.count && found.severity <= self.severity && !has_grown
    }

    /// Keeps the larger of each value. Counts are not added, because two checks of one file give the same findings.
    pub fn merge(&mut self, other: &Self) {
        self.severity = self.severity.max(other.severity);
        self.count = self.count.max(other.count);
        self.excess_bytes = self.excess_bytes.max(other.excess_bytes);
    }
}

pub fn add(entries: &mut Entries, file: &str, identity: Identity, tally: Tally) {
    let of_file = entries.entry(file.to_owned()).or_default();
    of_file
        .entry(identity)
        .and_modify(|known| known.merge(&tally))
        .or_insert(tally);
}

#[derive(Serialize, Deserialize)]
struct Line {
    file: String,
    #[serde(flatten)]
    identity: Identity,
    #[serde(flatten)]
    tally: Tally,
}

#[derive(Deserialize)]
struct Version {
    version: u32,
}

#[derive(Deserialize)]
struct Whole {
    findings: Vec<Line>,
}

pub fn parse(bytes: &[u8]) -> Result<Entries, String> {
    let mut text = String::new();
    DecodeReaderBytesBuilder::new()
        .strip_bom(true)
        .build(bytes)
        .read_to_string(&mut text)
        .map_err(|_| "it is not text".to_owned())?;
    if text.lines().any(|line| line.starts_with("<<<<<<<")) {
        return Err("it has the markers of a merge conflict".to_owned());
    }
    let no_baseline = |error: serde_json::Error| {
        format!("it is not a baseline (see line {})", error.line().max(1))
    };
    let Version { version } = serde_json::from_str(&text).map_err(no_baseline)?;
    if version != FORMAT_VERSION {
        return Err(format!(
            "this caffelint reads version {FORMAT_VERSION} of the format, not {version}"
        ));
    }
    let Whole { findings } = serde_json::from_str(&text).map_err(no_baseline)?;
    let mut entries = Entries::new();
    for line in findings {
        add(&mut entries, &line.file, line.identity, line.tally);
    }
    Ok(entries)
}

pub fn text(entries: Entries) -> serde_json::Result<String> {
    let mut lines = Vec::new();
    for (file, of_file) in entries {
        for (identity, tally) in of_file {
            let line = Line {
                file: file.clone(),
                identity,
                tally,
            };
            lines.push(format!("\n  {}", serde_json::to_string(&line)?));
        }
    }
    Ok(format!(
        "{{\"version\": {FORMAT_VERSION}, \"findings\": [{}\n]}}\n",
        lines.join(",")
    ))
}
