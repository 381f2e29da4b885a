//! Parses an `nvidia-smi` table that was pasted into a log. It is read cell by cell, because its
//! line breaks may be lost.

use super::has_any;
use crate::base::wording::clipped;

const MOST_ROWS: usize = 256;
const LONGEST_NAME: usize = 60;
const ERROR: &str = "ERR!";
const FAULTS: [&str; 3] = [
    "NVIDIA-SMI has failed",
    "GPU is lost",
    "Failed to initialize NVML",
];

#[derive(Default)]
pub struct Card {
    /// The card's name. `nvidia-smi` shortens a long name and ends it with `...`.
    pub name: String,
    pub used: u64,
    pub size: u64,
    /// True if the fan speed is shown as `ERR!`.
    pub has_fan_error: bool,
}

impl Card {
    pub fn may_be(&self, name: &str) -> bool {
        match self.name.strip_suffix("...") {
            Some(start) => name.starts_with(start),
            None => self.name.is_empty() || self.name == name,
        }
    }
}

pub struct Process {
    pub card: usize,
    pub pid: u64,
    pub name: String,
    pub used: u64,
}

#[derive(Default)]
pub struct Smi {
    pub cards: Vec<Card>,
    pub processes: Vec<Process>,
    pub is_broken: bool,
    /// The card whose cells are being read. It is complete once its memory cell has been read.
    next: Card,
}

impl Smi {
    pub fn read(&mut self, text: &str) {
        self.is_broken |= has_any(text, &FAULTS);
        for cell in text.split('|') {
            let words: Vec<&str> = cell.split_whitespace().collect();
            self.read_cell(&words);
        }
    }

    fn read_cell(&mut self, words: &[&str]) {
        let has_error = |words: &[&str]| words.iter().any(|word| word.contains(ERROR));
        match words {
            [ERROR, temperature, rest @ ..] if temperature.ends_with('C') && !has_error(rest) => {
                self.next.has_fan_error = true;
            }
            // Ignore `ERR!` in the power reading, because some healthy cards cannot report their
            // power.
            [fan, temperature, state, ..]
                if temperature.ends_with('C') && !has_error(&[fan, state]) => {}
            _ if has_error(words) => self.is_broken = true,
            ["NVIDIA-SMI", ..] => {
                self.cards.clear();
                self.processes.clear();
            }
            // Linux ends the cell with the persistence mode, and Windows with the driver model.
            [index, name @ .., "On" | "Off" | "WDDM" | "TCC" | "MCDM"]
                if index.parse::<u8>().is_ok() =>
            {
                self.next.name = clipped(&name.join(" "), LONGEST_NAME);
            }
            [used, "/", size] if self.cards.len() < MOST_ROWS => {
                if let (Some(used), Some(size)) = (bytes(used), bytes(size)) {
                    self.cards.push(Card {
                        used,
                        size,
                        ..std::mem::take(&mut self.next)
                    });
                }
            }
            _ if self.processes.len() < MOST_ROWS => self.processes.extend(process(words)),
            _ => {}
        }
    }
}

fn bytes(word: &str) -> Option<u64> {
    word.strip_suffix("MiB")?
        .parse::<u32>()
        .ok()
        .map(|count| u64::from(count) << 20)
}

fn process(words: &[&str]) -> Option<Process> {
    let kind = words
        .iter()
        .position(|word| matches!(*word, "C" | "G" | "C+G"))?;
    let (used, name) = words[kind + 1..].split_last()?;
    Some(Process {
        card: words[0].parse().ok()?,
        pid: words[kind.checked_sub(1)?].parse().ok()?,
        name: clipped(&name.join(" "), LONGEST_NAME),
        used: bytes(used)?,
    })
}
