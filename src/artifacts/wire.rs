//! Protobuf's binary format, read in place: a field that is not wanted is skipped by seeking, whatever its size.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use crate::base::files::Stream;
use crate::base::source::StandIn;

// A tag is a field's number, and then three bits for one of these types.
const TYPE_BITS: u32 = 3;
const VARINT: u64 = 0;
const FIXED_64: u64 = 1;
const DELIMITED: u64 = 2;
const FIXED_32: u64 = 5;

/// Enough to get past the blank lines before a web page.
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

    /// At most the first `most` bytes.
    pub fn bytes(&mut self, extent: Extent, most: u64) -> io::Result<Vec<u8>> {
        let extent = self.extent(extent.start, (extent.end - extent.start).min(most))?;
        self.go(extent.start)?;
        let mut bytes = vec![0; (extent.end - extent.start) as usize];
        self.stream.read_exact(&mut bytes)?;
        self.position = extent.end;
        Ok(bytes)
    }

    /// Fails for a web page or a pointer that stands in for the file. A pointer is `Unsupported`: the file exists elsewhere.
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

    /// Takes a varint off the front of `rest`.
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

    /// Takes a field off the front of `rest`.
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

    /// Takes bytes off the front of `rest`, unread.
    fn skip(&self, rest: &mut Extent, length: u64) -> io::Result<Extent> {
        let extent = self.extent(rest.start, length)?;
        if extent.end > rest.end {
            return Err(foreign());
        }
        rest.start = extent.end;
        Ok(extent)
    }
}
