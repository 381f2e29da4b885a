/// It asks for huge pages, and page faults are otherwise a third of a run.
#[global_allocator]
static ALLOCATOR: mimalloc::MiMalloc = mimalloc::MiMalloc;

fn main() -> std::process::ExitCode {
    // No shell on Windows expands wildcards.
    caffelint::run(wild::args_os())
}
