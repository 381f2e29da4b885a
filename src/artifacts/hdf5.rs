//! Reads the names, shapes and values of an HDF5 file's datasets.

use std::io;
use std::ops::Range;
use std::sync::{Arc, Mutex, PoisonError};

use hdf5_reader::error::Error;
use hdf5_reader::messages::HdfMessage;
use hdf5_reader::{
    Dataset, Datatype, ExternalLinkResolver, Hdf5File, OpenOptions, RangeRequestStorage, SliceInfo,
    SliceInfoElem,
};

use super::wire::{Wire, foreign, truncated};
use crate::base::shape::Shape;
use crate::caffe::layers::MAX_AXES;

const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1A\n";
const SMALLEST_USER_BLOCK: u64 = 512;
/// The first filter ID that belongs to a plugin. Filters with lower IDs are built into the HDF5 library.
const FIRST_PLUGIN: u16 = 256;
const LZF: u16 = 32000;

/// Limits how much header data is read, because the headers of a damaged file may form a cycle.
const MOST_HEADER_BYTES: u64 = 64 << 20;
const COST_OF_A_READ: u64 = 1 << 10;
const MOST_CHUNK_VALUES: u64 = 16 << 20;

pub struct File(Hdf5File);

pub struct Array {
    pub shape: Shape,
    /// True if the values are integers or floats. Caffe reads no other types.
    pub is_numeric: bool,
    /// The name of the filter (such as a compression) that the dataset needs and the standard HDF5 library lacks, if
    /// any.
    pub plugin: Option<String>,
}

/// Looks for the HDF5 signature. It is at the start of the file, or after a user block whose length is a power of two.
pub fn is_hdf5(wire: &mut Wire) -> io::Result<bool> {
    let mut start = 0;
    while start < wire.length {
        if wire.bytes(start..wire.length, SIGNATURE.len() as u64)? == SIGNATURE {
            return Ok(true);
        }
        start = start.saturating_mul(2).max(SMALLEST_USER_BLOCK);
    }
    Ok(false)
}

/// Turns a link to another file into an error. Otherwise the linked dataset would seem to be missing.
struct Unfollowed;

impl ExternalLinkResolver for Unfollowed {
    fn resolve_external_link(&self, _: &str) -> Result<Option<Hdf5File>, Error> {
        Err(io::Error::new(
            io::ErrorKind::Unsupported,
            "it links to another file, which caffelint does not follow",
        )
        .into())
    }
}

impl File {
    pub fn open(wire: Wire) -> io::Result<Self> {
        Self::with_allowance(wire, MOST_HEADER_BYTES)
    }

    /// Opens a file without the read limit. Use it only after `open` has read the file's headers successfully.
    pub fn open_for_values(wire: Wire) -> io::Result<Self> {
        Self::with_allowance(wire, u64::MAX)
    }

    fn with_allowance(wire: Wire, most_bytes: u64) -> io::Result<Self> {
        let length = wire.length;
        let reader = Mutex::new((wire, most_bytes));
        let storage = RangeRequestStorage::new(length, move |start, count| {
            let (wire, allowance) = &mut *reader.lock().unwrap_or_else(PoisonError::into_inner);
            let count = count as u64;
            *allowance = allowance
                .checked_sub(count.max(COST_OF_A_READ))
                .ok_or_else(too_large)?;
            Ok(wire.bytes(wire.extent(start, count)?, count)?)
        });
        let options = OpenOptions::default().with_external_link_resolver(Arc::new(Unfollowed));
        let file =
            Hdf5File::from_storage_with_options(Arc::new(storage), options).map_err(reason)?;
        if file.superblock().eof_address > length {
            return Err(truncated());
        }
        Ok(Self(file))
    }

    /// Describes the dataset with this name, or returns `None` if there is none.
    pub fn array(&self, name: &str) -> io::Result<Option<Array>> {
        match self.0.dataset(name).map_err(reason) {
            Ok(dataset) => describe(&dataset, self.plugin(&dataset)).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    pub fn count_floats(&self, name: &str) -> io::Result<u64> {
        let dataset = self.0.dataset(name).map_err(reason)?;
        match dataset.dtype() {
            Datatype::FloatingPoint { size: 4 | 8, .. } => {
                Ok(dataset.shape().iter().copied().fold(1, u64::saturating_mul))
            }
            _ => Err(io::Error::other(
                "its values are neither floats nor doubles",
            )),
        }
    }

    /// Passes the dataset's values to `take` in order, a few rows at a time.
    pub fn read_floats(
        &self,
        name: &str,
        mut take: impl FnMut(Vec<f32>) -> io::Result<()>,
    ) -> io::Result<()> {
        const VALUES_AT_ONCE: u64 = 1 << 18;
        let dataset = self.0.dataset(name).map_err(reason)?;
        let rows = dataset.shape().first().copied().unwrap_or(1);
        let rows_at_once = (VALUES_AT_ONCE * rows / self.count_floats(name)?.max(1)).max(1);
        for start in (0..rows).step_by(rows_at_once as usize) {
            let slice = rows_of(&dataset, start..rows.min(start + rows_at_once));
            take(match dataset.dtype() {
                Datatype::FloatingPoint { size: 8, .. } => {
                    let doubles = dataset.read_slice::<f64>(&slice).map_err(reason)?;
                    doubles.iter().map(|&value| value as f32).collect()
                }
                _ => Vec::from_iter(dataset.read_slice::<f32>(&slice).map_err(reason)?),
            })?;
        }
        Ok(())
    }

    /// Returns up to `most` values from the first rows of a dataset, and whether those are all of its values. The
    /// values are truncated to integers, as a loss layer truncates its labels.
    pub fn first_integers(&self, name: &str, most: u64) -> io::Result<(Vec<i64>, bool)> {
        let dataset = self.0.dataset(name).map_err(reason)?;
        let product = |sizes: &[u64]| sizes.iter().copied().fold(1, u64::saturating_mul);
        let (&rows, row) = dataset.shape().split_first().ok_or_else(foreign)?;
        let chunk = Vec::from_iter(dataset.chunks().into_iter().flatten().map(u64::from));
        let read = rows.min(most / product(row).max(1));
        // Skip datasets with huge chunks, because reading any value decompresses its whole chunk.
        if read == 0 || product(&chunk) > MOST_CHUNK_VALUES {
            return Ok((Vec::new(), rows == 0));
        }
        let slice = rows_of(&dataset, 0..read);
        macro_rules! read_as {
            ($number:ty) => {
                dataset
                    .read_slice::<$number>(&slice)
                    .map_err(reason)?
                    .iter()
                    .map(|&value| value as i64)
                    .collect()
            };
        }
        let values = match *dataset.dtype() {
            Datatype::FloatingPoint { size: 4, .. } => read_as!(f32),
            Datatype::FloatingPoint { size: 8, .. } => read_as!(f64),
            Datatype::FixedPoint { size, signed, .. } => match (size, signed) {
                (1, true) => read_as!(i8),
                (1, false) => read_as!(u8),
                (2, true) => read_as!(i16),
                (2, false) => read_as!(u16),
                (4, true) => read_as!(i32),
                (4, false) => read_as!(u32),
                (_, true) => read_as!(i64),
                (_, false) => read_as!(u64),
            },
            _ => {
                return Err(io::Error::other(
                    "its labels have a number type that caffelint does not read",
                ));
            }
        };
        Ok((values, read == rows))
    }

    fn plugin(&self, dataset: &Dataset) -> Option<String> {
        let header = self.0.get_or_parse_header(dataset.address()).ok()?;
        let pipeline = header.messages.iter().find_map(|message| match message {
            HdfMessage::FilterPipeline(pipeline) => Some(pipeline),
            _ => None,
        })?;
        let filter = pipeline
            .filters
            .iter()
            .find(|filter| filter.id >= FIRST_PLUGIN)?;
        Some(match filter.id {
            LZF => "lzf".to_owned(),
            number => format!("number {number}"),
        })
    }

    /// Returns the names of a group's subgroups, and the names of its datasets. The root group is `/`.
    pub fn members(&self, group: &str) -> io::Result<(Vec<String>, Vec<String>)> {
        self.0
            .group(group)
            .and_then(|group| group.member_names())
            .map_err(reason)
    }
}

fn rows_of(dataset: &Dataset, rows: Range<u64>) -> SliceInfo {
    let axes = dataset.shape().iter().skip(1).map(|&size| 0..size);
    // A scalar has no axes, not even one for its rows.
    let ranges = [rows].into_iter().chain(axes).take(dataset.ndim());
    SliceInfo {
        selections: ranges
            .map(|Range { start, end }| SliceInfoElem::Slice {
                start,
                end,
                step: 1,
            })
            .collect(),
    }
}

fn describe(dataset: &Dataset, plugin: Option<String>) -> io::Result<Array> {
    if dataset.ndim() > MAX_AXES {
        return Err(foreign());
    }
    let sizes: Result<Shape, _> = dataset
        .shape()
        .iter()
        .map(|size| i64::try_from(*size))
        .collect();
    Ok(Array {
        plugin,
        shape: sizes.map_err(|_| foreign())?,
        is_numeric: matches!(
            dataset.dtype(),
            Datatype::FixedPoint { .. } | Datatype::FloatingPoint { .. }
        ),
    })
}

fn too_large() -> io::Error {
    io::Error::new(
        io::ErrorKind::Unsupported,
        "its headers are larger than the limit of 64 MiB",
    )
}

/// Converts an HDF5 error. The kind `Unsupported` means that the HDF5 library in Caffe may still read the file.
fn reason(error: Error) -> io::Error {
    match error {
        Error::Context { source, .. } => reason(*source),
        Error::Io(error) => error,
        Error::DatasetNotFound(_) | Error::GroupNotFound(_) => io::ErrorKind::NotFound.into(),
        Error::InvalidMagic => io::Error::other("it is another kind of file"),
        Error::UnsupportedLinkType(_)
        | Error::UnsupportedLayoutClass(_)
        | Error::UnsupportedEncoding(_)
        | Error::ResourceLimit(_) => io::Error::new(
            io::ErrorKind::Unsupported,
            "it uses a part of HDF5 that caffelint does not read",
        ),
        _ => foreign(),
    }
}
