//! Reads the values of the blobs in a weights file. They are streamed in pieces, so even a large file needs little
//! memory.

use std::io::{self, Write};

use super::hdf5;
use super::weights::{BLOB_DATA, BLOB_DOUBLE_DATA, Place};
use super::wire::{Extent, Value, Wire, foreign};

/// Small enough to fit in the CPU cache, and a multiple of the size of a float and of a double.
const PIECE_BYTES: u64 = 256 << 10;

pub enum Reader {
    Protobuf(Wire),
    Hdf5(Box<hdf5::File>),
}

/// The byte ranges that hold a blob's values. Protobuf allows a repeated field to be split into any number of ranges.
struct Runs {
    extents: Vec<Extent>,
    are_doubles: bool,
}

impl Reader {
    pub fn new(mut wire: Wire) -> io::Result<Self> {
        Ok(if hdf5::is_hdf5(&mut wire)? {
            Self::Hdf5(Box::new(hdf5::File::open_for_values(wire)?))
        } else {
            Self::Protobuf(wire)
        })
    }

    /// Returns the number of values that are actually stored, which may not match the blob's shape.
    pub fn count(&mut self, place: &Place) -> io::Result<u64> {
        match (self, place) {
            (Self::Protobuf(wire), Place::Message(message)) => {
                let runs = Runs::find(wire, message.clone())?;
                let bytes: u64 = runs.extents.iter().map(|run| run.end - run.start).sum();
                Ok(bytes / if runs.are_doubles { 8 } else { 4 })
            }
            (Self::Hdf5(file), Place::Dataset(name)) => file.count_floats(name),
            _ => Err(foreign()),
        }
    }

    /// Writes the blob's values as little-endian 32-bit floats.
    pub fn copy(&mut self, place: &Place, out: &mut dyn Write) -> io::Result<()> {
        match (self, place) {
            (Self::Protobuf(wire), Place::Message(message)) => {
                Runs::find(wire, message.clone())?.copy(wire, out)
            }
            (Self::Hdf5(file), Place::Dataset(name)) => {
                file.read_floats(name, |values| write_floats(out, values))
            }
            _ => Err(foreign()),
        }
    }
}

pub fn write_floats(out: &mut dyn Write, values: impl IntoIterator<Item = f32>) -> io::Result<()> {
    let mut values = values.into_iter().peekable();
    while values.peek().is_some() {
        let piece = values.by_ref().take(PIECE_BYTES as usize / 4);
        out.write_all(Vec::from_iter(piece.map(f32::to_le_bytes)).as_flattened())?;
    }
    Ok(())
}

impl Runs {
    /// Finds the blob's values. If it has both floats and doubles, the doubles are used, as in Caffe.
    fn find(wire: &mut Wire, mut rest: Extent) -> io::Result<Self> {
        let (mut floats, mut doubles) = (Vec::new(), Vec::new());
        while let Some((number, value)) = wire.field(&mut rest)? {
            let (runs, width) = match number {
                BLOB_DATA => (&mut floats, 4),
                BLOB_DOUBLE_DATA => (&mut doubles, 8),
                _ => continue,
            };
            match value {
                Value::Bytes(run) if run.is_empty() => {}
                Value::Bytes(run) if (run.end - run.start) % width == 0 => runs.push(run),
                Value::Fixed(run) if run.end - run.start == width => runs.push(run),
                _ => return Err(foreign()),
            }
        }
        let are_doubles = !doubles.is_empty();
        Ok(Self {
            extents: if are_doubles { doubles } else { floats },
            are_doubles,
        })
    }

    fn copy(self, wire: &mut Wire, out: &mut dyn Write) -> io::Result<()> {
        for run in self.extents {
            for start in run.clone().step_by(PIECE_BYTES as usize) {
                let piece = wire.bytes(start..run.end, PIECE_BYTES)?;
                if self.are_doubles {
                    let doubles = piece.as_chunks().0.iter();
                    write_floats(out, doubles.map(|&bytes| f64::from_le_bytes(bytes) as f32))?;
                } else {
                    out.write_all(&piece)?;
                }
            }
        }
        Ok(())
    }
}
