//! The names and shapes of an HDF5 file's datasets. No value is read.

use std::io;
use std::sync::{Arc, Mutex, PoisonError};

use hdf5_reader::error::Error;
use hdf5_reader::{
    Dataset, Datatype, ExternalLinkResolver, Hdf5File, OpenOptions, RangeRequestStorage,
};

use super::wire::{Wire, foreign, truncated};
use crate::base::shape::Shape;
use crate::caffe::layers::MAX_AXES;

pub const SIGNATURE: &[u8] = b"\x89HDF\r\n\x1A\n";

/// Ends the reading of a damaged file whose headers are endless or refer to each other.
const MOST_HEADER_BYTES: u64 = 64 << 20;
const COST_OF_A_READ: u64 = 1 << 10;

pub struct File(Hdf5File);

pub struct Array {
    pub shape: Shape,
    /// Caffe reads only integers and floats.
    pub is_numeric: bool,
}

/// Without this, a link to another file would read as a dataset that is absent.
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
        let length = wire.length;
        let reader = Mutex::new((wire, MOST_HEADER_BYTES));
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

    /// `None` if there is no dataset of that name.
    pub fn array(&self, name: &str) -> io::Result<Option<Array>> {
        match self.0.dataset(name).map_err(reason) {
            Ok(dataset) => describe(&dataset).map(Some),
            Err(error) if error.kind() == io::ErrorKind::NotFound => Ok(None),
            Err(error) => Err(error),
        }
    }

    /// The groups, and then the datasets, that a group holds. The root is `/`.
    pub fn members(&self, group: &str) -> io::Result<(Vec<String>, Vec<String>)> {
        self.0
            .group(group)
            .and_then(|group| group.member_names())
            .map_err(reason)
    }
}

fn describe(dataset: &Dataset) -> io::Result<Array> {
    if dataset.ndim() > MAX_AXES {
        return Err(foreign());
    }
    let sizes: Result<Shape, _> = dataset
        .shape()
        .iter()
        .map(|size| i64::try_from(*size))
        .collect();
    Ok(Array {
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
        "its headers are larger than 64 MiB, the limit",
    )
}

/// `Unsupported` is for what the real library may well read.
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
