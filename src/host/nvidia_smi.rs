//! Asks `nvidia-smi` how much memory each GPU has, and which processes use it.

use std::io::{self, ErrorKind, Read};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::sync::{Mutex, PoisonError, mpsc};
use std::time::{Duration, Instant};

use crate::analysis::memory::{Budget, Card, Generation, fastest_first};
use crate::base::wording::{bytes, clipped, counted};

const TIME_LIMIT: Duration = Duration::from_secs(5);
const FRESH_FOR: Duration = Duration::from_secs(60);
const BY_HAND: &str = "To continue without it, give the card's size yourself, as in --vram 8GiB.";
const LONGEST_QUOTE: usize = 200;
/// What `nvidia-smi` prints in place of a value that a healthy GPU cannot report, for example under MIG (Multi-Instance
/// GPU), in a container, or with shared memory.
const HEALTHY_GAPS: [&str; 3] = ["N/A", "Insufficient Permissions", "Not Supported"];
const SICK_CARD: &str = "The driver or the card is probably faulty: reboot, and if that does not help, reinstall the driver.";

/// Returns the memory size and current usage of the GPU with CUDA device number `device`.
pub fn budget(device: usize) -> Result<Budget, String> {
    Cards::recent()?.budget(device)
}

#[derive(Clone)]
struct Cards {
    /// The GPUs in PCI bus order.
    gpus: Vec<Gpu>,
    /// One row for each process: the GPU's UUID, the process id, its name, and its memory in MiB.
    processes: Vec<Vec<String>>,
}

/// One GPU as `nvidia-smi` lists it. `total` and `free` hold a number of MiB, or the driver's text
/// for a missing value.
#[derive(Clone)]
struct Gpu {
    uuid: String,
    name: String,
    total: String,
    free: String,
    /// The GPU's architecture generation. It is queried only if the GPU is not in caffelint's built-in table.
    generation: Option<Generation>,
}

impl Cards {
    /// Returns a cached reading, so that `nvidia-smi` does not run for every file or every
    /// keystroke in an editor.
    fn recent() -> Result<Self, String> {
        static LAST: Mutex<Option<(Instant, Result<Cards, String>)>> = Mutex::new(None);
        let mut last = LAST.lock().unwrap_or_else(PoisonError::into_inner);
        last.take_if(|(taken, _)| taken.elapsed() > FRESH_FOR);
        last.get_or_insert_with(|| (Instant::now(), Self::read()))
            .1
            .clone()
    }

    fn read() -> Result<Self, String> {
        let rows = query("--query-gpu=uuid,name,memory.total,memory.free")?;
        let gpu = |row: &Vec<String>| Gpu {
            uuid: row[0].clone(),
            name: row[1].clone(),
            total: row[2].clone(),
            free: row[3].clone(),
            generation: unlisted_generation(&row[0], &row[1]),
        };
        Ok(Self {
            gpus: rows.iter().map(gpu).collect(),
            processes: query("--query-compute-apps=gpu_uuid,pid,process_name,used_memory")
                .unwrap_or_default(),
        })
    }

    /// Returns the GPU with this CUDA device number, assuming that all GPUs are visible.
    fn numbered(&self, number: usize) -> Result<&Gpu, String> {
        if number >= self.gpus.len() {
            return Err(format!(
                "there is no device {number} among {}.",
                counted(self.gpus.len(), "card")
            ));
        }
        if std::env::var("CUDA_DEVICE_ORDER").is_ok_and(|order| order == "PCI_BUS_ID") {
            return Ok(&self.gpus[number]);
        }
        let names: Vec<&str> = self.gpus.iter().map(|gpu| gpu.name.as_str()).collect();
        let place = fastest_first(&names, number).ok_or_else(|| format!(
"CUDA orders cards by speed and nvidia-smi by PCI bus, so it is not clear which card \
                 is device {number}. Set CUDA_DEVICE_ORDER=PCI_BUS_ID for Caffe and caffelint."))?;
        Ok(&self.gpus[place])
    }

    /// Returns the GPU at index `device` among those that `CUDA_VISIBLE_DEVICES` selects.
    fn visible(&self, device: usize) -> Result<&Gpu, String> {
        let Ok(list) = std::env::var("CUDA_VISIBLE_DEVICES") else {
            return self.numbered(device);
        };
        let lacking = || {
            format!(
                "there is no device {device} under CUDA_VISIBLE_DEVICES={}.",
                clipped(&list, LONGEST_QUOTE)
            )
        };
        let name = list.split(',').nth(device).ok_or_else(lacking)?.trim();
        if name.starts_with("MIG-") {
            return Err("the run gets a MIG instance, whose size could not be read; `nvidia-smi -L` shows it.".to_owned());
        }
        if name.starts_with("GPU-") {
            return self
                .gpus
                .iter()
                .find(|gpu| gpu.uuid.starts_with(name))
                .ok_or_else(lacking);
        }
        self.numbered(name.parse().map_err(|_| lacking())?)
    }

    fn budget(&self, device: usize) -> Result<Budget, String> {
        let explained = |reason| format!("--vram auto: {reason} {BY_HAND}");
        let gpu = self.visible(device).map_err(explained)?;
        let size = gpu.read("size", &gpu.total).map_err(explained)?;
        let free = gpu.read("free memory", &gpu.free).map_err(explained)?;
        Ok(Budget {
            size,
            reserved: size.saturating_sub(free),
            holders: Some(self.holders(gpu)),
            card: Card::named(&gpu.name).or_else(|| Some(Card::unlisted(gpu.generation?, size))),
            ..Budget::default()
        })
    }

    /// Describes the processes that use this GPU's memory, the largest first.
    fn holders(&self, gpu: &Gpu) -> Vec<String> {
        let mut holders: Vec<_> = self
            .processes
            .iter()
            .filter(|process| process[0] == gpu.uuid)
            .collect();
        holders.sort_by_key(|process| std::cmp::Reverse(mebibytes(process.last())));
        let describe = |process: &Vec<String>| {
            let held = mebibytes(process.last())
                .map(|held| format!(", {}", bytes(held)))
                .unwrap_or_default();
            format!("{} (pid {}{held})", process[2], process[1])
        };
        holders.into_iter().map(describe).collect()
    }
}

impl Gpu {
    fn read(&self, what: &str, cell: &String) -> Result<u64, String> {
        mebibytes(Some(cell)).ok_or_else(|| {
            let is_healthy = HEALTHY_GAPS.iter().any(|gap| cell.contains(gap));
            let meaning = if is_healthy {
                "This does not mean that the card is faulty."
            } else {
                SICK_CARD
            };
            format!(
                "nvidia-smi could not read the card's {what}, and says \"{}\". {meaning}",
                clipped(cell, LONGEST_QUOTE)
            )
        })
    }
}

/// Asks `nvidia-smi` for the architecture generation of a GPU that is not in caffelint's built-in table. This is a
/// separate query, because old drivers reject any query that includes `compute_cap`.
fn unlisted_generation(uuid: &str, name: &str) -> Option<Generation> {
    if Card::named(name).is_some() {
        return None;
    }
    let rows = query("--query-gpu=uuid,compute_cap").unwrap_or_default();
    rows.iter()
        .find(|row| row[0] == uuid)
        .and_then(|row| Generation::of_capability(&row[1]))
        .or_else(|| Generation::of_product(name))
}

fn mebibytes(cell: Option<&String>) -> Option<u64> {
    cell?
        .trim_end_matches("MiB")
        .trim()
        .parse::<u32>()
        .ok()
        .map(|count| u64::from(count) << 20)
}

fn start(program: &Path, what: &str) -> io::Result<Child> {
    Command::new(program)
        .args([what, "--format=csv,noheader,nounits"])
        .stdin(Stdio::null())
        .stdout(Stdio::piped())
        .stderr(Stdio::null())
        .spawn()
}

/// Returns the path where older Windows drivers install `nvidia-smi`. That folder is not on the
/// PATH.
fn in_program_files() -> Option<PathBuf> {
    let folder = PathBuf::from(std::env::var_os("ProgramW6432")?);
    Some(folder.join("NVIDIA Corporation/NVSMI/nvidia-smi.exe"))
}

fn query(what: &str) -> Result<Vec<Vec<String>>, String> {
    let started = start("nvidia-smi".as_ref(), what)
        .or_else(|error| start(&in_program_files().ok_or(error)?, what));
    let mut child = started.map_err(|error| match error.kind() {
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
    // A process that is stuck in the driver cannot be killed, so wait for it on a detached thread.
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
        .filter(|row: &Vec<_>| row.len() >= what.split(',').count())
        .collect();
    if rows.is_empty() {
        return Err(format!(
            "--vram auto: nvidia-smi lists no card, and says \"{}\". {SICK_CARD} {BY_HAND}",
            clipped(text.trim(), LONGEST_QUOTE)
        ));
    }
    Ok(rows)
}
