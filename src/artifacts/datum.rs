//! Reads the image size and the labels of a database record.

use std::io;

use super::image::{self, Decoding};
use super::wire::{Extent, Value, Wire};
use crate::base::shape::Dim;

const MOST_PIXELS: u64 = 1 << 20;

// Field numbers of `Datum`. The height is field 2, between `CHANNELS` and `WIDTH`.
const CHANNELS: u64 = 1;
const WIDTH: u64 = 3;
const DATA: u64 = 4;
const LABEL: u64 = 5;
const ENCODED: u64 = 7;
// Field numbers of SSD's `AnnotatedDatum` and `AnnotationGroup`.
const DATUM: u64 = 1;
const ANNOTATION_GROUP: u64 = 3;
const GROUP_LABEL: u64 = 1;

#[derive(Default)]
pub struct Datum {
    size: [i64; 3],
    data: Extent,
    pub is_encoded: bool,
    /// The record's class label, or the labels of its boxes.
    pub labels: Vec<i64>,
}

impl Datum {
    pub fn read(wire: &mut Wire, mut rest: Extent) -> io::Result<Self> {
        // A record without a label field has label 0.
        let mut datum = Self {
            labels: vec![0],
            ..Self::default()
        };
        while let Some(field) = wire.field(&mut rest)? {
            match field {
                (axis @ CHANNELS..=WIDTH, Value::Number(size)) => {
                    datum.size[(axis - CHANNELS) as usize] = (size as i32).into()
                }
                (DATA, Value::Bytes(data)) => datum.data = data,
                (LABEL, Value::Number(label)) => datum.labels = vec![(label as i32).into()],
                (ENCODED, Value::Number(flag)) => datum.is_encoded = flag != 0,
                _ => {}
            }
        }
        Ok(datum)
    }

    pub fn read_annotated(wire: &mut Wire, mut rest: Extent) -> io::Result<Self> {
        let mut datum = Self::default();
        let mut labels = Vec::new();
        while let Some(field) = wire.field(&mut rest)? {
            match field {
                (DATUM, Value::Bytes(inner)) => datum = Self::read(wire, inner)?,
                (ANNOTATION_GROUP, Value::Bytes(mut group)) => {
                    if let Some((GROUP_LABEL, Value::Number(label))) = wire.field(&mut group)? {
                        labels.push((label as i32).into());
                    }
                }
                _ => {}
            }
        }
        Ok(Self { labels, ..datum })
    }

    /// Returns the distinct pixel values of a record that may be a mask, which is one channel of raw bytes or a PNG
    /// that decodes to one channel. Returns an empty list for other records.
    pub fn mask_values(&self, wire: &mut Wire, decoding: Decoding) -> io::Result<Vec<i64>> {
        if self.is_encoded && self.channels(wire, decoding)? == Some(1) {
            let values = super::mask::values(wire, self.data.clone());
            return Ok(values.into_iter().flatten().collect());
        }
        if self.is_encoded || self.size[0] != 1 {
            return Ok(Vec::new());
        }
        let mut occurs = [false; 256];
        for pixel in wire.bytes(self.data.clone(), MOST_PIXELS)? {
            occurs[usize::from(pixel)] = true;
        }
        Ok((0..=u8::MAX)
            .filter(|value| occurs[usize::from(*value)])
            .map(i64::from)
            .collect())
    }

    /// Returns the number of channels. This reads less of the image than `size` does.
    pub fn channels(&self, wire: &mut Wire, decoding: Decoding) -> io::Result<Option<i64>> {
        match decoding {
            _ if !self.is_encoded => Ok(Some(self.size[0]).filter(|channels| *channels > 0)),
            Decoding::To(channels) => Ok(Some(channels)),
            Decoding::Unchanged => image::channels(wire, self.data.clone()),
        }
    }

    /// Returns the channels, height and width.
    pub fn size(&self, wire: &mut Wire, decoding: Decoding) -> io::Result<[Dim; 3]> {
        match self.size {
            _ if self.is_encoded => image::size(wire, self.data.clone(), decoding),
            size if size.iter().all(|side| *side > 0) => Ok(size.map(Dim::from)),
            _ => Err(io::Error::other(
                "its first record is not in the format that this layer reads",
            )),
        }
    }
}
