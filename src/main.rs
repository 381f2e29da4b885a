use std::process::ExitCode;
use std::{panic, thread};

/// It asks for huge pages, and page faults are otherwise a third of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

/// As on Linux and macOS. Windows gives the main thread 1 MiB, too little to lay out a long net.
const STACK_BYTES: usize = 8 << 20;

fn main() -> ExitCode {
    // No shell on Windows expands wildcards.
    let run = || caffelint::run(wild::args_os());
    if !cfg!(windows) {
        return run();
    }
    let thread = thread::Builder::new().stack_size(STACK_BYTES).spawn(run);
    let outcome = thread.expect("a thread can be started").join();
    outcome.unwrap_or_else(|cause| panic::resume_unwind(cause))
}
