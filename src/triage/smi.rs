//! What a pasted `nvidia-smi` table says. It is read cell by cell, since its line breaks may be lost.

use super::has_any;

const MOST_ROWS: usize = 256;
const LONGEST_NAME: usize = 60;
const FAULTS: [&str; 4] = [
    "NVIDIA-SMI has failed",
    "ERR!",
    "GPU is lost",
    "Failed to initialize NVML",
];

pub struct Card {
    pub used: u64,
    pub size: u64,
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
}

impl Smi {
    pub fn read(&mut self, text: &str) {
        self.is_broken |= has_any(text, &FAULTS);
        for cell in text
            .split('|')
            .filter(|cell| cell.contains("MiB") || cell.contains("NVIDIA-SMI"))
        {
            let words: Vec<&str> = cell.split_whitespace().collect();
            match words[..] {
                ["NVIDIA-SMI", ..] => {
                    self.cards.clear();
                    self.processes.clear();
                }
                [used, "/", size] if self.cards.len() < MOST_ROWS => {
                    if let (Some(used), Some(size)) = (bytes(used), bytes(size)) {
                        self.cards.push(Card { used, size });
                    }
                }
                _ if self.processes.len() < MOST_ROWS => self.processes.extend(process(&words)),
                _ => {}
            }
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
        name: crate::wording::clipped(&name.join(" "), LONGEST_NAME),
        used: bytes(used)?,
    })
}
