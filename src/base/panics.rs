use std::panic::{self, AssertUnwindSafe};
use std::path::Path;

/// Runs `work` and turns a panic into an error, so that a bug on one file does not end the run or the language server.
pub fn contained<T>(path: &Path, work: impl FnOnce() -> T) -> Result<T, String> {
    panic::catch_unwind(AssertUnwindSafe(work)).map_err(|payload| {
        let formatted = payload.downcast_ref::<String>().map(String::as_str);
        let reason = formatted
            .or(payload.downcast_ref::<&str>().copied())
            .unwrap_or("no reason given");
        format!(
            "cannot check {}: caffelint has a bug ({reason}). Please report it and attach the file",
            path.display()
        )
    })
}
