//! A streaming reader for protobuf's binary format. It skips unwanted fields by seeking, so their size does not matter.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use crate::base::files::Stream;
use crate::base::source::StandIn;

// A tag holds the field number, followed by three bits for one of the wire types below.
const TYPE_BITS: u32 = 3;
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// How many bytes are read to detect a saved web page, which may start with blank lines.
const START_BYTES: u64 = 256;

pub type Extent = Range<u64>;

pub enum Value {
    Number(u64),
    /// A message, a string or packed values.
    Bytes(Extent),
    /// A float or a double.
    Fixed(Extent),
}

pub struct Wire {
    stream: BufReader<Box<dyn Stream>>,
    position: u64,
    pub length: u64,
}

pub fn foreign() -> io::Error {
    io::Error::other("it is damaged, or it is another kind of file")
}

pub fn truncated() -> io::Error {
    io::Error::other("it ends too early, so it is truncated or another kind of file")
}

impl Wire {
    pub fn new((stream, length): (Box<dyn Stream>, u64)) -> Self {
        Self {
            stream: BufReader::new(stream),
            position: 0,
            length,
        }
    }

    fn go(&mut self, position: u64) -> io::Result<()> {
        self.stream
            .seek_relative(position.wrapping_sub(self.position) as i64)?;
        self.position = position;
        Ok(())
    }

    pub fn extent(&self, start: u64, length: u64) -> io::Result<Extent> {
        start
            .checked_add(length)
            .filter(|end| *end <= self.length)
            .map(|end| start..end)
            .ok_or_else(truncated)
    }

    /// Reads up to `most` bytes from the start of `extent`.
    pub fn bytes(&mut self, extent: Extent, most: u64) -> io::Result<Vec<u8>> {
        let extent = self.extent(extent.start, (extent.end - extent.start).min(most))?;
        self.go(extent.start)?;
        let mut bytes = vec![0; (extent.end - extent.start) as usize];
        self.stream.read_exact(&mut bytes)?;
        self.position = extent.end;
        Ok(bytes)
    }

    /// Returns an error if the file is a saved web page or a Git LFS pointer. For a pointer the error kind is
    /// `Unsupported`, because the real file exists elsewhere.
    pub fn refuse_stand_in(&mut self) -> io::Result<()> {
        let Some(stand_in) = StandIn::of(&self.bytes(0..self.length, START_BYTES)?) else {
            return Ok(());
        };
        let kind = match stand_in {
            StandIn::WebPage => io::ErrorKind::InvalidData,
            StandIn::LfsPointer => io::ErrorKind::Unsupported,
        };
        Err(io::Error::new(
            kind,
            format!("it is {}, not the file itself", stand_in.noun()),
        ))
    }

    /// Reads a varint from the start of `rest`, and advances `rest` past it.
    pub fn number(&mut self, rest: &mut Extent) -> io::Result<u64> {
        self.go(rest.start)?;
        let mut number = 0;
        let mut byte = [0];
        for shift in (0..64).step_by(7) {
            rest.next().ok_or_else(truncated)?;
            self.stream.read_exact(&mut byte)?;
            self.position += 1;
            number |= u64::from(byte[0] & 0x7F) << shift;
            if byte[0] < 0x80 {
                return Ok(number);
            }
        }
        Err(foreign())
    }

    /// Reads a field's number and value from the start of `rest`, and advances `rest`. Returns `None` at the end.
    pub fn field(&mut self, rest: &mut Extent) -> io::Result<Option<(u64, Value)>> {
        if rest.is_empty() {
            return Ok(None);
        }
        let tag = self.number(rest)?;
        let number = tag >> TYPE_BITS;
        if number == 0 {
            return Err(foreign());
        }
        let value = match tag % (1 << TYPE_BITS) {
            VARINT => Value::Number(self.number(rest)?),
            DELIMITED => {
                let length = self.number(rest)?;
                Value::Bytes(self.skip(rest, length)?)
            }
            FIXED_64 => Value::Fixed(self.skip(rest, 8)?),
            FIXED_32 => Value::Fixed(self.skip(rest, 4)?),
            _ => return Err(foreign()),
        };
        Ok(Some((number, value)))
    }

    /// Advances `rest` by `length` bytes without reading them, and returns the skipped range.
    fn skip(&self, rest: &mut Extent, length: u64) -> io::Result<Extent> {
        let extent = self.extent(rest.start, length)?;
        if extent.end > rest.end {
            return Err(foreign());
        }
        rest.start = extent.end;
        Ok(extent)
    }
}
