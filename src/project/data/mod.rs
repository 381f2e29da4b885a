//! Reads the files that a data layer names, such as databases, lists and mean files, if they exist on this machine.

mod database;
mod hdf5;
mod images;
mod labels;

use std::io;
use std::path::PathBuf;

use crate::artifacts::labels::Labels;
use crate::artifacts::wire::Wire;
use crate::artifacts::{label_map, weights};
use crate::base::files::{self, Files, Locator};
use crate::base::finding::Finding;
use crate::base::gap::{Cause, Gap};
use crate::base::shape::{Dim, Shape};
use crate::base::source::{Source, Span, Spanned, is_binary};
use crate::base::wording::quoted;
use crate::caffe::layers::data_source;
use crate::caffe::layers::facts::{Sample, Storage};
use crate::caffe::model::{Layer, Net};

pub use images::ImageLists;

/// Only the files of this many data layers in a net are read and compared.
pub const MOST_DATA_LAYERS: usize = 64;
/// The most bytes to read from a list of HDF5 files or image pairs.
const MOST_LIST_BYTES: u64 = 4 << 20;

pub struct LayerData<'a> {
    pub layer: &'a Layer<'a>,
    /// Channels, height and width of the first record or image.
    pub record: [Dim; 3],
    pub mean: Option<Spanned<Shape>>,
    /// The labels in the image list, or in the database records that were read.
    pub labels: Labels,
    /// The first database record found whose number of channels differs from that of the database's first record.
    pub odd_record: Option<OddRecord>,
    /// The canonical path of the database or list that the layer reads, or `None` if it was not found.
    pub identity: Option<PathBuf>,
    /// A hash of the content of the layer's database or list. It is used to recognise copies of the same data.
    pub fingerprint: Option<u64>,
    /// The pixel values of the first records, if the records look like segmentation masks.
    pub mask_values: Vec<i64>,
    /// The first few HDF5 files or images in the layer's list. For a list of image and mask pairs, only the masks.
    listed: Vec<String>,
    /// The name of the layer's list file, if that file is outside the project. Messages must not quote its lines.
    outside_list: Option<String>,
    /// The number of samples in the layer's database or list, if known.
    pub count: Option<i64>,
    /// The paths that were not found, each with the span of the setting that names it.
    pub absent: Vec<Spanned<String>>,
    /// The data that exists but was not read, with the reasons.
    pub unchecked: Vec<Gap>,
    pub unreadable: Vec<Finding>,
    pub list_faults: Vec<Finding>,
    pub hdf5_faults: Vec<Finding>,
    is_encoded: bool,
    rows: Vec<Shape>,
}

pub struct OddRecord {
    /// The record's number, counted from 1. `None` if the record was found by sampling, so that its number is unknown.
    pub number: Option<usize>,
    pub channels: i64,
    pub is_encoded: bool,
}

pub fn read<'a>(
    files: &dyn Files,
    lists: &ImageLists,
    locator: &Locator,
    net: &'a Net<'a>,
) -> Vec<LayerData<'a>> {
    let reads_files = |layer: &&Layer| data_source(layer).is_some();
    let read_layer = |layer| {
        let data = LayerData {
            layer,
            record: [Dim::UNKNOWN; 3],
            mean: None,
            labels: Labels::default(),
            odd_record: None,
            identity: None,
            fingerprint: None,
            mask_values: Vec::new(),
            listed: Vec::new(),
            outside_list: None,
            count: None,
            absent: Vec::new(),
            unchecked: Vec::new(),
            unreadable: Vec::new(),
            list_faults: Vec::new(),
            hdf5_faults: Vec::new(),
            is_encoded: false,
            rows: Vec::new(),
        };
        Reader {
            files,
            lists,
            locator,
            data,
        }
        .read()
    };
    net.layers
        .iter()
        .filter(reads_files)
        .take(MOST_DATA_LAYERS)
        .map(read_layer)
        .collect()
}

impl LayerData<'_> {
    /// Returns the name to show for a list entry in a message. Entries of a list outside the project are hidden.
    fn shown(&self, entry: &str) -> String {
        match &self.outside_list {
            Some(list) if list != entry => format!("<an entry of {list}>"),
            _ => entry.to_owned(),
        }
    }

    pub fn sample(&self) -> Sample {
        Sample {
            // Caffe requires the mean to have the same size as the records, so use the mean's size if no record was
            // read.
            size: [0, 1, 2].map(|axis| self.record[axis].or(self.mean_size(axis))),
            is_encoded: self.is_encoded,
            is_raw: false,
            rows: self.rows.clone(),
        }
    }

    /// Returns the mean file's size on one axis. The result is unknown if the layer resizes its records, because the mean then
    /// says nothing about their stored size.
    pub fn mean_size(&self, axis: usize) -> Dim {
        let is_resized = axis > 0 && self.layer.settings("transform_param").has("resize_param");
        match &self.mean {
            Some(mean) if !is_resized => mean.value.dim(axis),
            _ => Dim::UNKNOWN,
        }
    }
}

struct Reader<'r, 'a> {
    files: &'r dyn Files,
    lists: &'r ImageLists,
    locator: &'r Locator<'r>,
    data: LayerData<'a>,
}

/// The start of a list file, cut at the end of a line.
struct ListText {
    bytes: Vec<u8>,
    is_whole: bool,
}

impl ListText {
    fn read(wire: &mut Wire) -> io::Result<Self> {
        let mut bytes = wire.bytes(0..wire.length, MOST_LIST_BYTES)?;
        if is_binary(&bytes) {
            return Err(io::Error::other("it is not text"));
        }
        let is_whole = wire.length <= MOST_LIST_BYTES;
        if !is_whole {
            bytes.truncate(memchr::memrchr(b'\n', &bytes).unwrap_or(0));
        }
        Ok(Self { bytes, is_whole })
    }
}

impl<'a> Reader<'_, 'a> {
    fn read(mut self) -> LayerData<'a> {
        let layer = self.data.layer;
        if let Some(source) = data_source(layer)
            && let Some(path) = source.path()
        {
            self.data.identity = self
                .locator
                .find(&path.value)
                .map(|found| self.files.identity(&found));
            if !source.is_database() && !self.may_quote(&path.value) {
                self.data.outside_list = Some(path.value.to_string());
            }
            match source.storage {
                Storage::ImageList => self.image_list(&path, source.settings),
                Storage::ImagePairList => self.image_pairs(&path, source.settings),
                Storage::Hdf5List => self.hdf5_list(&path),
                storage => self.database(&path, storage),
            }
        }
        // The paths below come from the prototxt and not from a list outside the project, so messages are allowed to show them.
        let outside_list = self.data.outside_list.take();
        if let Some(name) = layer.transform("mean_file").text("mean_file") {
            let mean = self.attempt(&name.value, name.span, "a mean file", |_, mut wire| {
                weights::mean(&mut wire)
            });
            self.data.mean = mean.map(|value| Spanned {
                value,
                span: name.span,
            });
        }
        if let Some(name) = layer
            .settings("annotated_data_param")
            .text("label_map_file")
        {
            self.attempt(&name.value, name.span, "a label map", |reader, mut wire| {
                let bytes = wire.bytes(0..wire.length, files::MAX_TEXT_BYTES)?;
                label_map::class_count(&Source::new(&*name.value, bytes)).map_err(|reason| {
                    io::Error::other(if reader.may_quote(&name.value) {
                        reason
                    } else {
                        "it is not a valid label map".to_owned()
                    })
                })
            });
        }
        self.data.outside_list = outside_list;
        self.data
    }

    /// Whether messages are allowed to quote this file's content. True for a missing file, because it has no content to leak.
    fn may_quote(&self, name: &str) -> bool {
        self.locator
            .find(name)
            .is_none_or(|path| self.locator.may_quote(&path))
    }

    /// Records that a limit stopped the reading. `rest` describes the data that was not read.
    fn stops_early(&mut self, span: Span, rest: String) {
        self.data.unchecked.push(Cause::limit(rest).at(span));
    }

    fn cannot_read(&mut self, path: &str, span: Span, reason: String) {
        let path = self.data.shown(path);
        self.data
            .unchecked
            .push(Cause::Unreadable { path, reason }.at(span));
    }

    fn find(&mut self, name: &str, span: Span) -> Option<PathBuf> {
        if self.locator.is_remote(name) {
            self.cannot_read(name, span, "it is on a network share".to_owned());
            return None;
        }
        let path = self.locator.find(name);
        if path.is_none()
            && !name.is_empty()
            && self.data.absent.iter().all(|absent| absent.span != span)
        {
            self.data.absent.push(Spanned {
                value: self.data.shown(name),
                span,
            });
        }
        path
    }

    fn attempt<T>(
        &mut self,
        name: &str,
        span: Span,
        kind: &str,
        read: impl FnOnce(&mut Self, Wire) -> io::Result<T>,
    ) -> Option<T> {
        let path = self.find(name, span)?;
        let result = self.files.open(&path).map(Wire::new).and_then(|mut wire| {
            wire.refuse_stand_in()?;
            read(self, wire)
        });
        if let Err(error) = &result {
            let reason = files::reason(error);
            // Do not report an error for a format that caffelint does not support, because Caffe might be able to read it.
            if error.kind() != io::ErrorKind::Unsupported {
                let predicate = format!(
                    "cannot read {} as {kind}: {reason}",
                    quoted(&self.data.shown(name))
                );
                let finding = self.data.layer.finding(span, predicate);
                self.data.unreadable.push(finding.help(
                    "Create the file again, or get a new copy of it. Caffe cannot use the file as it is.",
                ));
            }
            self.cannot_read(name, span, reason);
        }
        result.ok()
    }
}
