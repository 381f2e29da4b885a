//! Asks `nvidia-smi` for the cards' sizes and who holds them.

use std::io::{ErrorKind, Read};
use std::process::{Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use super::Budget;
use crate::wording::{bytes, clipped, counted};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const FRESH_FOR: Duration = Duration::from_secs(60);
const BY_HAND: &str = "Meanwhile, give the card's size yourself, as in --vram 8GiB.";
const SICK_CARD: &str = "That points to the driver or the card: reboot, then reinstall the driver.";

#[derive(Clone)]
pub struct Cards {
    /// Index, UUID, and the total and used MiB.
    gpus: Vec<Vec<String>>,
    /// The card's UUID, the process's number and name, and its MiB.
    processes: Vec<Vec<String>>,
}

impl Cards {
    /// One reading serves a whole run, and an editor's many keystrokes.
    pub fn recent() -> Result<Self, String> {
        static LAST: Mutex<Option<(Instant, Result<Cards, String>)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(taken, _)| taken.elapsed() > FRESH_FOR);
        last.get_or_insert_with(|| (Instant::now(), Self::read()))
            .1
            .clone()
    }

    fn read() -> Result<Self, String> {
        let gpus = query("--query-gpu=index,uuid,memory.total,memory.used")?;
        Ok(Self {
            gpus,
            processes: query("--query-compute-apps=gpu_uuid,pid,process_name,used_memory")
                .unwrap_or_default(),
        })
    }

    /// `device` counts among the cards that `CUDA_VISIBLE_DEVICES` leaves.
    pub fn budget(&self, device: usize) -> Result<Budget, String> {
        let visible = std::env::var("CUDA_VISIBLE_DEVICES").ok();
        let named = |name: &str| {
            self.gpus.iter().find(|gpu| {
                gpu[0] == name
                    || name.starts_with("GPU-")
                        && gpu.get(1).is_some_and(|uuid| uuid.starts_with(name))
            })
        };
        let cards: Vec<&Vec<String>> = match &visible {
            Some(list) => list
                .split(',')
                .map_while(|name| named(name.trim()))
                .collect(),
            None => self.gpus.iter().collect(),
        };
        let Some(card) = cards.get(device) else {
            let limit = visible
                .map(|list| format!(" under CUDA_VISIBLE_DEVICES={list}"))
                .unwrap_or_default();
            return Err(format!(
                "--vram auto: there is no device {device} among {}{limit}. {BY_HAND}",
                counted(cards.len(), "card")
            ));
        };
        let (Some(size), Some(reserved)) = (mebibytes(card.get(2)), mebibytes(card.get(3))) else {
            return Err(format!(
                "--vram auto: nvidia-smi gave no size for the card, but \"{}\". {SICK_CARD} {BY_HAND}",
                clipped(&card.join(", "), 200)
            ));
        };
        let mut holders: Vec<_> = self
            .processes
            .iter()
            .filter(|process| process.len() >= 4 && process[0] == card[1])
            .collect();
        holders.sort_by_key(|process| std::cmp::Reverse(mebibytes(process.last())));
        let describe = |process: &Vec<String>| {
            let held = mebibytes(process.last())
                .map(|held| format!(", {}", bytes(held)))
                .unwrap_or_default();
            format!("{} (pid {}{held})", process[2], process[1])
        };
        Ok(Budget {
            size,
            reserved,
            holders: Some(holders.into_iter().map(describe).collect()),
        })
    }
}

fn mebibytes(cell: Option<&String>) -> Option<u64> {
    cell?
        .trim_end_matches("MiB")
        .trim()
        .parse::<u32>()
        .ok()
        .map(|count| u64::from(count) << 20)
}

fn query(what: &str) -> Result<Vec<Vec<String>>, String> {
    let mut command = Command::new("nvidia-smi");
    command
        .args([what, "--format=csv,noheader,nounits"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null());
    let mut child = command.spawn().map_err(|error| match error.kind() {
        ErrorKind::NotFound => {
            format!("--vram auto: nvidia-smi is not on the PATH. It comes with NVIDIA's driver. {BY_HAND}")
        }
        _ => format!("--vram auto: nvidia-smi does not start: {error}. {BY_HAND}"),
    })?;
    let (sender, receiver) = mpsc::channel();
    let stdout = child.stdout.take();
    std::thread::spawn(move || {
        let mut output = Vec::new();
        let _ = stdout.map(|stdout| stdout.take(1 << 20).read_to_end(&mut output));
        sender.send(output)
    });
    let answer = receiver.recv_timeout(TIME_LIMIT);
    // One that is stuck in the driver cannot be killed, so nothing waits for it.
    let _ = child.kill();
    std::thread::spawn(move || child.wait());
    let output = answer.map_err(|_| {
        format!(
            "--vram auto: nvidia-smi gave no answer in {} seconds. {SICK_CARD} {BY_HAND}",
            TIME_LIMIT.as_secs()
        )
    })?;
    let text = String::from_utf8_lossy(&output);
    let rows: Vec<Vec<String>> = text
        .lines()
        .map(|line| line.split(',').map(|cell| cell.trim().to_owned()).collect())
        .filter(|row: &Vec<_>| row.len() >= 4)
        .collect();
    if rows.is_empty() {
        return Err(format!(
            "--vram auto: nvidia-smi lists no card, and says \"{}\". {SICK_CARD} {BY_HAND}",
            clipped(text.trim(), 200)
        ));
    }
    Ok(rows)
}
