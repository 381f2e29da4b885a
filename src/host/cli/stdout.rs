//! Standard output.

use std::io::{self, BufWriter, Write};

use anstream::AutoStream;

/// Returns buffered standard output. Bytes pass through unchanged, except on an old Windows
/// console, where colour codes become system calls.
pub fn buffered() -> impl Write {
    BufWriter::with_capacity(1 << 16, Output(AutoStream::always(io::stdout())))
}

/// Standard output that ignores a closed pipe, so that piping into `head` does not change the work
/// done or the exit status.
struct Output(AutoStream<io::Stdout>);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        // Use `write_all`, because on an old Windows console `write` loses the rest of a partial
        // write.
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
