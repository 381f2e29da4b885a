//! Standard output.

use std::io::{self, BufWriter, Write};

use anstream::AutoStream;

/// Bytes pass unchanged, except to an old Windows console, which takes colours by system calls.
pub fn buffered() -> impl Write {
    BufWriter::with_capacity(1 << 16, Output(AutoStream::always(io::stdout())))
}

/// A reader that stops early, as `head` does, changes neither the work nor the exit status.
struct Output(AutoStream<io::Stdout>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // On an old console, `write` would drop what a partial write leaves.
        allow_closed_pipe(self.0.write_all(bytes)).map(|()| bytes.len())
    }

    fn flush(&mut self) -> io::Result<()> {
        allow_closed_pipe(self.0.flush())
    }
}

fn allow_closed_pipe(result: io::Result<()>) -> io::Result<()> {
    match result {
        Err(error) if error.kind() == io::ErrorKind::BrokenPipe => Ok(()),
        other => other,
    }
}
