//! The size and labels of a database record, and the size of an encoded image.

use std::io;

use super::wire::{Extent, Value, Wire};
use crate::layers::Dim;

/// Enough to get past the thumbnails and colour profiles before a JPEG's frame.
const IMAGE_HEADER: u64 = 256 << 10;

// Fields of `Datum`. Its height lies between its channels and its width.
const CHANNELS: u64 = 1;
const WIDTH: u64 = 3;
const DATA: u64 = 4;
const LABEL: u64 = 5;
const ENCODED: u64 = 7;
// Fields of SSD's `AnnotatedDatum`, and of its groups.
const DATUM: u64 = 1;
const ANNOTATION_GROUP: u64 = 3;
const GROUP_LABEL: u64 = 1;

const PNG_COLOUR_TYPE_AT: usize = 25;
const PNG_GREY: u8 = 0;
const PNG_RGB: u8 = 2;
const PNG_RGBA: u8 = 6;

#[derive(Default)]
pub struct Datum {
    size: [i64; 3],
    data: Extent,
    pub is_encoded: bool,
    /// Its class, or those of its boxes.
    pub labels: Vec<i64>,
}

impl Datum {
    pub fn read(wire: &mut Wire, mut rest: Extent) -> io::Result<Self> {
        let mut datum = Self::default();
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

    /// Channels, height and width.
    pub fn size(&self, wire: &mut Wire) -> io::Result<[Dim; 3]> {
        match self.size {
            _ if self.is_encoded => image_size(wire, self.data.clone()),
            size if size.iter().all(|side| *side > 0) => Ok(size.map(Dim::from)),
            _ => Err(io::Error::other(
                "its first record is not of the kind that this layer reads",
            )),
        }
    }
}

/// Unknown for a format that OpenCV may read and we do not.
pub fn image_size(wire: &mut Wire, extent: Extent) -> io::Result<[Dim; 3]> {
    let bytes = wire.bytes(extent, IMAGE_HEADER)?;
    let side = |pixels: usize| {
        Dim::from(
            i32::try_from(pixels)
                .ok()
                .filter(|pixels| *pixels > 0)
                .map(i64::from),
        )
    };
    match imagesize::blob_size(&bytes) {
        Ok(size) => Ok([channels(&bytes).into(), side(size.height), side(size.width)]),
        Err(imagesize::ImageError::NotSupported) if !bytes.is_ascii() => Ok([Dim::UNKNOWN; 3]),
        Err(_) if bytes.len() as u64 == IMAGE_HEADER => Ok([Dim::UNKNOWN; 3]),
        Err(_) => Err(io::Error::other("its image is truncated, or no image")),
    }
}

/// As OpenCV decodes it unchanged.
fn channels(bytes: &[u8]) -> Option<i64> {
    if bytes.starts_with(b"\x89PNG") {
        return match *bytes.get(PNG_COLOUR_TYPE_AT)? {
            PNG_GREY => Some(1),
            PNG_RGB => Some(3),
            PNG_RGBA => Some(4),
            _ => None,
        };
    }
    let mut rest = bytes.strip_prefix(b"\xFF\xD8")?;
    loop {
        match *rest {
            [0xFF, 0xC0..=0xC2, _, _, _, _, _, _, _, components, ..] => {
                return Some(if components > 1 { 3 } else { 1 });
            }
            [0xFF, _, high, low, ..] => {
                rest = rest.get(2 + usize::from(u16::from_be_bytes([high, low]))..)?
            }
            _ => return None,
        }
    }
}
