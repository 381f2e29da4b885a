//! Protobuf's binary format, read in place: a field that is not wanted is skipped by seeking, whatever its size.

use std::io::{self, BufReader, Read};
use std::ops::Range;

use crate::disk::Stream;

pub type Extent = Range<u64>;

pub enum Value {
    Number(u64),
    /// A message, a string or packed values.
    Bytes(Extent),
    Fixed,
}

pub struct Wire {
    stream: BufReader<Box<dyn Stream>>,
    position: u64,
    pub length: u64,
}

pub fn foreign() -> io::Error {
    io::Error::other("it is damaged, or another kind of file")
}

fn truncated() -> io::Error {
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

    /// Takes a varint off the front of `rest`.
    pub fn number(&mut self, rest: &mut Extent) -> io::Result<u64> {
        self.go(rest.start)?;
        let (mut number, mut byte) = (0, [0]);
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
        let length = match tag & 7 {
            _ if tag < 8 => return Err(foreign()),
            0 => return Ok(Some((tag >> 3, Value::Number(self.number(rest)?)))),
            1 => 8,
            2 => self.number(rest)?,
            5 => 4,
            _ => return Err(foreign()),
        };
        let extent = Some(self.extent(rest.start, length)?)
            .filter(|extent| extent.end <= rest.end)
            .ok_or_else(foreign)?;
        rest.start = extent.end;
        Ok(Some((
            tag >> 3,
            if tag & 7 == 2 {
                Value::Bytes(extent)
            } else {
                Value::Fixed
            },
        )))
    }
}
