//! Standard output.

use std::io::{self, BufWriter, Write};

pub fn buffered() -> impl Write {
    BufWriter::with_capacity(1 << 16, Output(io::stdout()))
}

/// A reader that stops early, as `head` does, changes neither the work nor the exit status.
struct Output(io::Stdout);

impl Write for Output {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.0.write(bytes).or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                Ok(bytes.len())
            } else {
                Err(error)
            }
        })
    }

    fn flush(&mut self) -> io::Result<()> {
        self.0.flush().or_else(|error| {
            if error.kind() == io::ErrorKind::BrokenPipe {
                Ok(())
            } else {
                Err(error)
            }
        })
    }
}
