//! Reads the size that an encoded image has after OpenCV decodes it.

use std::io::{self, Cursor};

use super::wire::{Extent, Wire};
use crate::base::shape::Dim;

/// The number of bytes to read. It is enough to get past the thumbnails and colour profiles before a JPEG's frame
/// header.
const HEADER: u64 = 256 << 10;

/// The number of bytes to try first, which is enough for most JPEGs and PNGs.
const SHORT_HEADER: u64 = 4 << 10;

const JPEG_SIGNATURE: &[u8] = b"\xFF\xD8";
pub(super) const PNG_SIGNATURE: &[u8] = b"\x89PNG\r\n\x1A\n";
const PNG_BIT_DEPTH_AT: usize = 24;
const PNG_COLOUR_TYPE_AT: usize = 25;
const PNG_GREY: u8 = 0;
const PNG_RGB: u8 = 2;
const PNG_PALETTE: u8 = 3;
const PNG_GREY_ALPHA: u8 = 4;
const PNG_RGBA: u8 = 6;
/// The bytes that a PNG chunk's length, name and checksum take together.
const PNG_CHUNK_FRAME: usize = 12;

#[derive(Clone, Copy)]
pub enum Decoding {
    /// Keeps the image's stored channels and orientation.
    Unchanged,
    /// Converts the image to this many channels, and rotates it according to its EXIF tag.
    To(i64),
}

/// Returns the channels, height and width. Sizes are unknown for a format that OpenCV may read but caffelint cannot.
pub fn size(wire: &mut Wire, extent: Extent, decoding: Decoding) -> io::Result<[Dim; 3]> {
    let bytes = wire.bytes(extent, HEADER)?;
    let side = |pixels: usize| {
        Dim::from(
            i32::try_from(pixels)
                .ok()
                .filter(|pixels| *pixels > 0)
                .map(i64::from),
        )
    };
    let [height, width] = match imagesize::blob_size(&bytes) {
        Ok(size) => [side(size.height), side(size.width)],
        Err(imagesize::ImageError::NotSupported) if !bytes.is_ascii() => [Dim::UNKNOWN; 2],
        Err(_) if bytes.len() as u64 == HEADER => [Dim::UNKNOWN; 2],
        Err(_) => {
            return Err(io::Error::other(
                "its image is truncated or is not an image",
            ));
        }
    };
    Ok(match decoding {
        Decoding::Unchanged
            if bytes.starts_with(PNG_SIGNATURE) && bytes.get(PNG_BIT_DEPTH_AT) == Some(&16) =>
        {
            return Err(io::Error::other(
                "it holds a 16-bit PNG image, which Caffe reads only with force_color or force_gray",
            ));
        }
        Decoding::To(channels) if lies_on_its_side(&bytes) => [channels.into(), width, height],
        Decoding::To(channels) => [channels.into(), height, width],
        Decoding::Unchanged => [
            png_channels(&bytes).or(jpeg_channels(&bytes)).into(),
            height,
            width,
        ],
    })
}

/// Returns the number of stored channels of a JPEG or PNG, or `None` for other formats.
pub fn channels(wire: &mut Wire, extent: Extent) -> io::Result<Option<i64>> {
    for most in [SHORT_HEADER, HEADER] {
        let bytes = wire.bytes(extent.clone(), most)?;
        let channels = png_channels(&bytes).or(jpeg_channels(&bytes));
        let may_come_later = bytes.starts_with(JPEG_SIGNATURE) || bytes.starts_with(PNG_SIGNATURE);
        if channels.is_some() || !may_come_later {
            return Ok(channels);
        }
    }
    Ok(None)
}

fn lies_on_its_side(bytes: &[u8]) -> bool {
    const QUARTER_TURNS: std::ops::RangeInclusive<u32> = 5..=8;
    let Ok(tags) = exif::Reader::new().read_from_container(&mut Cursor::new(bytes)) else {
        return false;
    };
    let orientation = tags.get_field(exif::Tag::Orientation, exif::In::PRIMARY);
    orientation
        .and_then(|field| field.value.get_uint(0))
        .is_some_and(|turn| QUARTER_TURNS.contains(&turn))
}

fn png_channels(bytes: &[u8]) -> Option<i64> {
    let mut chunks = bytes.strip_prefix(PNG_SIGNATURE)?;
    match *bytes.get(PNG_COLOUR_TYPE_AT)? {
        PNG_GREY => Some(1),
        PNG_GREY_ALPHA | PNG_RGBA => Some(4),
        // A `tRNS` (transparency) chunk before the pixel data makes OpenCV add a fourth channel.
        PNG_RGB | PNG_PALETTE => loop {
            let (length, rest) = chunks.split_first_chunk()?;
            match rest.first_chunk()? {
                b"tRNS" => return Some(4),
                b"IDAT" => return Some(3),
                _ => {
                    chunks = chunks
                        .get(PNG_CHUNK_FRAME..)?
                        .get(u32::from_be_bytes(*length) as usize..)?
                }
            }
        },
        _ => None,
    }
}

fn jpeg_channels(bytes: &[u8]) -> Option<i64> {
    let mut rest = bytes.strip_prefix(JPEG_SIGNATURE)?;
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
