//! Reads the values that a PNG mask has after OpenCV decodes it to one channel.

use std::collections::BTreeSet;
use std::io::{self, Cursor};

use png::{Decoder, Limits, Transformations};

use super::image::PNG_SIGNATURE;
use super::wire::{Extent, Wire};

/// The size limit for both the file and its decoded pixels.
const MOST_BYTES: usize = 32 << 20;

/// Returns the distinct grey values. As in Caffe, a palette is applied first, so the palette indices are lost.
pub fn values(wire: &mut Wire, extent: Extent) -> io::Result<BTreeSet<i64>> {
    let bytes = wire.bytes(extent, MOST_BYTES as u64)?;
    if !bytes.starts_with(PNG_SIGNATURE) {
        return Err(io::Error::other("it is a mask that is not in PNG format"));
    }
    let damaged = |_| io::Error::other("it is a damaged or very large PNG");
    let mut decoder = Decoder::new_with_limits(Cursor::new(bytes), Limits { bytes: MOST_BYTES });
    decoder.set_transformations(Transformations::normalize_to_color8());
    let mut image = decoder.read_info().map_err(damaged)?;
    if image
        .output_buffer_size()
        .is_none_or(|size| size > MOST_BYTES)
    {
        return Err(io::Error::other("it is a very large PNG"));
    }
    let channels = image.output_color_type().0.samples();
    let mut occurs = [false; 256];
    while let Some(row) = image.next_row().map_err(damaged)? {
        for pixel in row.data().chunks(channels) {
            occurs[usize::from(grey(pixel))] = true;
        }
    }
    Ok((0..)
        .zip(occurs)
        .filter_map(|(value, occurs)| occurs.then_some(value))
        .collect())
}

/// Converts a pixel to grey as OpenCV does, with the weights 0.299, 0.587 and 0.114 in 15-bit fixed point.
fn grey(pixel: &[u8]) -> u8 {
    match *pixel {
        [red, green, blue, ..] => {
            ((9797 * u32::from(red) + 19234 * u32::from(green) + 3737 * u32::from(blue)) >> 15)
                as u8
        }
        _ => pixel[0],
    }
}
