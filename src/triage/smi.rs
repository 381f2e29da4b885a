//! What a pasted `nvidia-smi` table says. It is read cell by cell, since its line breaks may be lost.

const MOST_ROWS: usize = 256;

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
        self.is_broken |= [
            "NVIDIA-SMI has failed",
            "ERR!",
            "GPU is lost",
            "Failed to initialize NVML",
        ]
        .iter()
        .any(|sign| text.contains(sign));
        for cell in text
            .split('|')
            .filter(|cell| cell.contains("MiB") || cell.contains("NVIDIA-SMI"))
        {
            let words: Vec<&str> = cell.split_whitespace().collect();
            match words[..] {
                ["NVIDIA-SMI", ..] => (self.cards, self.processes) = (vec![], vec![]),
                [used, "/", size] if self.cards.len() < MOST_ROWS => {
                    self.cards.extend(
                        bytes(used)
                            .zip(bytes(size))
                            .map(|(used, size)| Card { used, size }),
                    );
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
        name: crate::wording::clipped(&name.join(" "), 60),
        used: bytes(used)?,
    })
}
