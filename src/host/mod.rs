//! The only module that accesses the machine: disk, threads, terminal and `nvidia-smi`. It also
//! holds the command line and the language server.

pub mod cli;
mod disk;
mod lsp;
mod nvidia_smi;
mod terminal;

use rayon::prelude::*;

use crate::base::files::Files;
use crate::base::workers::Workers;
use crate::lint;
use crate::project::Project;
use crate::project::settings::Settings;

struct Threads;

impl Workers for Threads {
    fn run_each(&self, count: usize, job: &(dyn Fn(usize) + Sync)) {
        // For a single job, starting the threads would take longer than the job itself.
        if count < 2 {
            (0..count).for_each(job);
        } else {
            (0..count).into_par_iter().with_max_len(1).for_each(job);
        }
    }
}

/// Returns a project that can use this machine's threads and query its GPUs.
fn project(files: &dyn Files, flags: Settings) -> Project<'_> {
    lint::project(files, flags).on_machine(&Threads, nvidia_smi::budget)
}
