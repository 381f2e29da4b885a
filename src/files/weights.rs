//! The names and shapes in a `.caffemodel`, and the shape in a mean file.

use std::io;

use super::wire::{Extent, Value, Wire, foreign};
use crate::layers::{MAX_AXES, Shape};
use crate::source::decode;

const MOST_BLOBS: usize = 1 << 10;
const MOST_LAYERS: usize = 1 << 18;
const LONGEST_NAME: u64 = 1 << 10;

pub struct StoredLayer {
    pub name: String,
    pub blobs: Vec<StoredBlob>,
}

pub struct StoredBlob {
    pub shape: Shape,
    /// It has the four fixed axes of old files.
    is_legacy: bool,
}

impl StoredBlob {
    /// Whether Caffe certainly refuses to copy it into a blob of this shape.
    pub fn differs(&self, target: &Shape) -> bool {
        match target.rank() {
            Some(rank @ ..4) if self.is_legacy => self.shape.differs(
                &std::iter::repeat_n(1, 4 - rank)
                    .collect::<Shape>()
                    .then(target),
            ),
            _ => self.shape.differs(target),
        }
    }
}

/// The numbers of a layer's `name` and `blobs` fields.
#[derive(Clone, Copy, PartialEq)]
struct Format(u64, u64);
const CURRENT: Format = Format(1, 7);
const V1: Format = Format(4, 6);
const V0: Format = Format(1, 50);

pub fn layers(wire: &mut Wire) -> io::Result<Vec<StoredLayer>> {
    let start = wire.bytes(0..wire.length, 32)?;
    if start.starts_with(b"\x89HDF") {
        return Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "caffelint does not read HDF5",
        ));
    }
    if start.starts_with(b"version https:") {
        return Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "it is a Git LFS pointer, not the file itself",
        ));
    }
    let (mut rest, mut layers) = (0..wire.length, Vec::new());
    while let Some(field) = wire.field(&mut rest)? {
        match field {
            _ if layers.len() == MOST_LAYERS => return Err(foreign()),
            (100, Value::Bytes(extent)) => layers.push(layer(wire, extent, CURRENT)?),
            (2, Value::Bytes(extent)) => layers.push(layer(wire, extent, V1)?),
            _ => {}
        }
    }
    if layers.iter().all(|layer| layer.name.is_empty()) {
        Err(io::Error::other("it holds no layers"))
    } else {
        Ok(layers)
    }
}

fn layer(wire: &mut Wire, mut rest: Extent, format: Format) -> io::Result<StoredLayer> {
    let mut stored = StoredLayer {
        name: String::new(),
        blobs: Vec::new(),
    };
    while let Some((number, value)) = wire.field(&mut rest)? {
        match value {
            _ if stored.blobs.len() > MOST_BLOBS => return Err(foreign()),
            Value::Bytes(name) if number == format.0 => {
                stored.name = decode(&wire.bytes(name, LONGEST_NAME)?).into()
            }
            Value::Bytes(extent) if number == format.1 => stored.blobs.push(blob(wire, extent)?),
            Value::Bytes(extent) if number == 1 && format == V1 => {
                stored = layer(wire, extent, V0)?
            }
            _ => {}
        }
    }
    Ok(stored)
}

/// Channels, height and width.
pub fn mean(wire: &mut Wire) -> io::Result<Shape> {
    let shape = blob(wire, 0..wire.length)?.shape;
    if shape.rank() == Some(4) && !shape.count().is_below(1) {
        Ok(shape.tail(1))
    } else {
        Err(foreign())
    }
}

fn blob(wire: &mut Wire, mut rest: Extent) -> io::Result<StoredBlob> {
    let (mut legacy, mut dims) = (None, Vec::new());
    while let Some(field) = wire.field(&mut rest)? {
        match field {
            (axis @ 1..=4, Value::Number(size)) => {
                legacy.get_or_insert([0; 4])[axis as usize - 1] = size
            }
            (7, Value::Bytes(shape)) => dims = axes(wire, shape)?,
            _ => {}
        }
    }
    let sizes = legacy
        .map_or(dims, Vec::from)
        .into_iter()
        .map(|size| i32::try_from(size).map(i64::from));
    Ok(StoredBlob {
        shape: sizes.collect::<Result<_, _>>().map_err(|_| foreign())?,
        is_legacy: legacy.is_some(),
    })
}

fn axes(wire: &mut Wire, mut rest: Extent) -> io::Result<Vec<u64>> {
    let mut dims = Vec::new();
    while let Some(field) = wire.field(&mut rest)? {
        match field {
            (1, Value::Number(size)) => dims.push(size),
            (1, Value::Bytes(mut packed)) => {
                while !packed.is_empty() && dims.len() <= MAX_AXES {
                    dims.push(wire.number(&mut packed)?);
                }
            }
            _ => {}
        }
        if dims.len() > MAX_AXES {
            return Err(foreign());
        }
    }
    Ok(dims)
}
