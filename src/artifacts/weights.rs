//! Reads the layer names and blob shapes in a `.caffemodel`, and the shape in a mean file.

use std::io;
use std::sync::LazyLock;

use protobuf::reflect::MessageDescriptor;

use super::hdf5;
use super::reflect::{self, StoredSettings};
use super::wire::{Extent, Value, Wire, foreign};
use crate::base::shape::Shape;
use crate::caffe::forks::Dialect;
use crate::caffe::layers::MAX_AXES;

const MOST_BLOBS: usize = 1 << 10;
/// How many bytes of a blob's values are read to see whether the blob starts with zeros.
const FIRST_VALUE_BYTES: u64 = 256;
const MOST_BLOCKS: usize = 16;
const MOST_BLOCK_FIELDS: usize = 256;
const MOST_LAYERS: usize = 1 << 18;

// Field numbers of `BlobProto`. In old files, the fields from `num` to `width` give the shape.
const BLOB_NUM: u64 = 1;
const BLOB_WIDTH: u64 = 4;
pub(super) const BLOB_DATA: u64 = 5;
const BLOB_SHAPE: u64 = 7;
pub(super) const BLOB_DOUBLE_DATA: u64 = 8;
/// The last field number in BVLC Caffe. Forks use higher numbers: NVCaffe stores the values in field 12, and their type
/// (such as half floats) in field 10.
const LAST_BLOB_FIELD: u64 = 9;
const BLOB_RAW_TYPE: u64 = 10;
const BLOB_RAW_DATA: u64 = 12;
const RAW_HALF: u64 = 2;
/// A layer's settings blocks, such as `convolution_param`, have field numbers from this one upwards.
const FIRST_BLOCK: u64 = 100;
/// The only field of `BlobShape`.
const SHAPE_DIM: u64 = 1;

static NET_TYPE: LazyLock<MessageDescriptor> = LazyLock::new(|| {
    reflect::net_type(Dialect::stock().schema().files[0].clone())
        .expect("the built-in schema has a net")
});

#[derive(Default)]
pub struct StoredLayer {
    pub name: String,
    pub kind: String,
    pub blobs: Vec<StoredBlob>,
    /// The layer's other fields as prototxt text, without the fields that BVLC Caffe does not know.
    text: String,
    is_wired: bool,
    pub blocks: Vec<StoredBlock>,
}

/// A stored settings block, identified only by its field number. Different forks may use that number for different
/// blocks.
#[derive(Clone, Copy, PartialEq, Eq, Hash)]
pub struct StoredBlock {
    pub number: u64,
    /// Bit masks of the field numbers below 64 that are present: `integers` for integer fields, and `floats` for float
    /// fields.
    integers: u64,
    floats: u64,
}

impl StoredBlock {
    pub fn has(self, field: u32, is_float: bool) -> bool {
        let given = if is_float { self.floats } else { self.integers };
        given.checked_shr(field).is_none_or(|bits| bits & 1 == 1)
    }
}

/// How a blob's values are stored, if the format is not BVLC Caffe's.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ForeignValues {
    /// NVCaffe's `raw_data`.
    Raw {
        is_half: bool,
    },
    Field(u64),
}

pub struct StoredBlob {
    pub shape: Shape,
    /// Whether the blob's first values are all 0, or `None` if they were not read.
    pub starts_with_zeros: Option<bool>,
    /// True if the shape is stored in the old format, which always has four axes.
    is_legacy: bool,
    pub place: Place,
    pub foreign_values: Option<ForeignValues>,
}

/// The location of a blob in its weights file.
#[derive(Clone)]
pub enum Place {
    Message(Extent),
    Dataset(Box<str>),
}

impl StoredBlob {
    /// Whether Caffe certainly refuses to load this blob into a blob of shape `target`.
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

pub fn layers(mut wire: Wire) -> io::Result<Vec<StoredLayer>> {
    wire.refuse_stand_in()?;
    if hdf5::is_hdf5(&mut wire)? {
        return hdf5_layers(&hdf5::File::open(wire)?);
    }
    let mut rest = 0..wire.length;
    let mut layers = Vec::new();
    while let Some((number, value)) = wire.field(&mut rest)? {
        if layers.len() == MOST_LAYERS {
            return Err(foreign());
        }
        if let Value::Bytes(extent) = value
            && let Some(field) = reflect::field_of(&NET_TYPE, number)
            && matches!(field.name(), "layer" | "layers")
            && let Some(kind) = reflect::message_type(&field)
        {
            let mut stored = layer(&mut wire, extent, &kind)?;
            stored.text = format!("{} {{ {} }}\n", field.name(), stored.text);
            layers.push(stored);
        }
    }
    if layers.iter().all(|layer| layer.name.is_empty()) {
        return Err(io::Error::other("it holds no layers"));
    }
    Ok(layers)
}

/// Returns the net that the layers were saved from, as prototxt text. Returns an empty string if no layer has a bottom,
/// as in the files that some converters write.
pub fn net_text(layers: &[StoredLayer]) -> String {
    if !layers.iter().any(|layer| layer.is_wired) {
        return String::new();
    }
    layers.iter().map(|layer| layer.text.as_str()).collect()
}

/// Reads HDF5 weights. Caffe saves one group per layer under `data`. Each group has one dataset per blob, named by its
/// index.
fn hdf5_layers(file: &hdf5::File) -> io::Result<Vec<StoredLayer>> {
    let (names, _) = file.members("data").map_err(|error| match error.kind() {
        io::ErrorKind::NotFound => io::Error::other(
            "it is an HDF5 file without the group \"data\", where Caffe stores weights",
        ),
        _ => error,
    })?;
    let mut layers = Vec::new();
    for name in names {
        let (_, mut numbers) = file.members(&format!("data/{name}"))?;
        numbers.sort_by_key(|number| number.parse::<usize>().ok());
        let mut blobs = Vec::new();
        for number in numbers {
            let dataset = format!("data/{name}/{number}");
            let array = file.array(&dataset)?.ok_or_else(foreign)?;
            blobs.push(StoredBlob {
                shape: array.shape,
                starts_with_zeros: None,
                is_legacy: false,
                foreign_values: None,
                place: Place::Dataset(dataset.into()),
            });
        }
        layers.push(StoredLayer {
            name,
            blobs,
            ..StoredLayer::default()
        });
    }
    Ok(layers)
}

/// Reads one layer. `kind` is the layer's message type in the current, V1 or V0 format.
fn layer(wire: &mut Wire, mut rest: Extent, kind: &MessageDescriptor) -> io::Result<StoredLayer> {
    let mut stored = StoredLayer::default();
    let mut settings = StoredSettings::new(kind);
    loop {
        let start = rest.start;
        let Some((number, value)) = wire.field(&mut rest)? else {
            break;
        };
        if stored.blobs.len() > MOST_BLOBS {
            return Err(foreign());
        }
        if let Value::Bytes(extent) = &value
            && number >= FIRST_BLOCK
            && stored.blocks.len() < MOST_BLOCKS
        {
            stored.blocks.push(block(wire, number, extent.clone()));
        }
        let Some(field) = reflect::field_of(kind, number) else {
            continue;
        };
        match (field.name(), value, reflect::message_type(&field)) {
            ("blobs", Value::Bytes(extent), _) => stored.blobs.push(blob(wire, extent)?),
            // In the V0 format, the whole layer and its blobs are nested inside a V1 layer.
            ("layer", Value::Bytes(extent), Some(v0)) => stored = layer(wire, extent, &v0)?,
            // Drop the phase and the include and exclude rules, because the weights file has only the layers that were active
            // when it was saved.
            ("include" | "exclude" | "phase", ..) => {}
            _ => settings.add(wire, &field, start..rest.start)?,
        }
    }
    if let Some(name) = settings.text("name") {
        stored.name = name;
        stored.kind = settings
            .text("type")
            .or_else(|| settings.choice("type"))
            .unwrap_or_default();
        stored.is_wired = settings.has("bottom");
        stored.text = settings.printed();
    }
    Ok(stored)
}

fn block(wire: &mut Wire, number: u64, mut rest: Extent) -> StoredBlock {
    let mut block = StoredBlock {
        number,
        integers: 0,
        floats: 0,
    };
    // Stop at a decoding error, because a fork may store something other than a message under this number.
    let fields = std::iter::from_fn(|| wire.field(&mut rest).ok()?);
    for (field, value) in fields
        .take(MOST_BLOCK_FIELDS)
        .filter(|(field, _)| *field < 64)
    {
        match value {
            Value::Number(_) => block.integers |= 1 << field,
            Value::Bytes(_) => {}
            _ => block.floats |= 1 << field,
        }
    }
    block
}

/// Returns the channels, height and width of a mean file.
pub fn mean(wire: &mut Wire) -> io::Result<Shape> {
    let shape = blob(wire, 0..wire.length)?.shape;
    match shape.rank() {
        _ if shape.count().is_below(1) => Err(foreign()),
        Some(4) => Ok(shape.tail(1)),
        Some(rank @ 2..=3) => Err(io::Error::other(format!(
            "its shape {shape} lacks the first {} (Caffe needs {}{shape})",
            if rank == 3 { "axis" } else { "axes" },
            "1×".repeat(4 - rank)
        ))),
        _ => Err(foreign()),
    }
}

fn blob(wire: &mut Wire, mut rest: Extent) -> io::Result<StoredBlob> {
    let place = Place::Message(rest.clone());
    let mut legacy = None;
    let mut starts_with_zeros = None;
    let mut dims = Vec::new();
    let (mut has_values, mut is_half, mut foreign_field) = (false, false, None);
    while let Some(field) = wire.field(&mut rest)? {
        has_values |= matches!(field.0, BLOB_DATA | BLOB_DOUBLE_DATA);
        match field {
            (BLOB_RAW_TYPE, Value::Number(kind)) => is_half = kind == RAW_HALF,
            (number, Value::Bytes(_)) if number > LAST_BLOB_FIELD => {
                foreign_field = foreign_field.or(Some(number))
            }
            (axis @ BLOB_NUM..=BLOB_WIDTH, Value::Number(size)) => {
                legacy.get_or_insert([0; 4])[(axis - BLOB_NUM) as usize] = size
            }
            (BLOB_DATA | BLOB_DOUBLE_DATA, Value::Bytes(values)) if !values.is_empty() => {
                let first = wire.bytes(values, FIRST_VALUE_BYTES)?;
                starts_with_zeros = Some(first.iter().all(|byte| *byte == 0));
            }
            (BLOB_SHAPE, Value::Bytes(shape)) => dims = axes(wire, shape)?,
            _ => {}
        }
    }
    let sizes = legacy
        .map_or(dims, Vec::from)
        .into_iter()
        .map(|size| i32::try_from(size).map(i64::from));
    Ok(StoredBlob {
        shape: sizes.collect::<Result<_, _>>().map_err(|_| foreign())?,
        starts_with_zeros,
        is_legacy: legacy.is_some(),
        foreign_values: foreign_field
            .filter(|_| !has_values)
            .map(|number| match number {
                BLOB_RAW_DATA => ForeignValues::Raw { is_half },
                _ => ForeignValues::Field(number),
            }),
        place,
    })
}

fn axes(wire: &mut Wire, mut rest: Extent) -> io::Result<Vec<u64>> {
    let mut dims = Vec::new();
    while let Some(field) = wire.field(&mut rest)? {
        match field {
            (SHAPE_DIM, Value::Number(size)) => dims.push(size),
            (SHAPE_DIM, Value::Bytes(mut packed)) => {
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

#[cfg(test)]
mod tests {
    use std::io::Cursor;

    use protobuf::CodedOutputStream;

    use super::*;

    fn field(number: u32, content: &[u8]) -> Vec<u8> {
        let mut bytes = Vec::new();
        let mut stream = CodedOutputStream::vec(&mut bytes);
        stream.write_bytes(number, content).unwrap();
        stream.flush().unwrap();
        drop(stream);
        bytes
    }

    /// Returns the name and the blob count of the file's only layer.
    fn read(file: Vec<u8>) -> (String, usize) {
        let length = file.len() as u64;
        let wire = Wire::new((Box::new(Cursor::new(file)), length));
        let layer = layers(wire).unwrap().remove(0);
        (layer.name, layer.blobs.len())
    }

    #[test]
    fn each_format_gives_its_name_and_blobs() {
        let current = field(100, &[field(1, b"a"), field(7, b"")].concat());
        let v1 = field(2, &[field(4, b"a"), field(6, b"")].concat());
        let v0 = field(2, &field(1, &[field(1, b"a"), field(50, b"")].concat()));
        for file in [current, v1, v0] {
            assert_eq!(read(file), ("a".to_owned(), 1));
        }
    }

    #[test]
    fn a_forks_clashing_fields_are_passed_over() {
        let layer = [
            field(10, b"text where the phase is"),
            field(106, b"\xFF\xFF no convolution_param"),
            field(100, &vec![0; 1 << 20]),
            field(1, b"a"),
            field(7, b""),
        ];
        assert_eq!(read(field(100, &layer.concat())), ("a".to_owned(), 1));
    }

    #[test]
    fn a_name_need_not_be_utf8() {
        assert_eq!(read(field(100, &field(1, b"caf\xE9"))).0, "caf\\xe9");
    }
}
