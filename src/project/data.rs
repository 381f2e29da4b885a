//! What the files that a data layer names say, where they are present.

use std::io;
use std::path::Path;

use crate::disk::{self, Files, Locator};
use crate::files::datum::{Datum, image_size};
use crate::files::wire::Wire;
use crate::files::{self, label_map, lmdb, weights};
use crate::finding::Finding;
use crate::layers::facts::Storage;
use crate::layers::{Dim, Shape, data_source, listed_image_size};
use crate::model::{Layer, Net};
use crate::source::{Span, Spanned, decode};
use crate::wording::quoted;

const FIRST_RECORDS: usize = 100;
const LIST_START: u64 = 64 << 10;
const MOST_LAYERS: usize = 64;

pub struct LayerData<'a> {
    pub layer: &'a Layer<'a>,
    /// Channels, height and width of the first record or image.
    pub record: [Dim; 3],
    pub mean: Option<Spanned<Shape>>,
    /// Those of the first records.
    pub labels: Vec<i64>,
    pub unreadable: Vec<Finding>,
}

pub fn read<'a>(files: &dyn Files, locator: &Locator, net: &'a Net<'a>) -> Vec<LayerData<'a>> {
    let reads_files = |layer: &&Layer| data_source(layer).is_some();
    let read_layer = |layer| {
        let data = LayerData {
            layer,
            record: [Dim::UNKNOWN; 3],
            mean: None,
            labels: vec![],
            unreadable: vec![],
        };
        Reader {
            files,
            locator,
            data,
        }
        .read()
    };
    net.layers
        .iter()
        .filter(reads_files)
        .take(MOST_LAYERS)
        .map(read_layer)
        .collect()
}

impl LayerData<'_> {
    /// Caffe demands a mean of the records' size, so the mean stands in for absent ones.
    pub fn size(&self) -> [Dim; 3] {
        [0, 1, 2].map(|axis| self.record[axis].or(self.mean_size(axis)))
    }

    /// Unknown where it says nothing of the records, since they are resized first.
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
    locator: &'r Locator<'r>,
    data: LayerData<'a>,
}

impl<'a> Reader<'_, 'a> {
    fn read(mut self) -> LayerData<'a> {
        let layer = self.data.layer;
        let files = self.files;
        let Some(source) = data_source(layer) else {
            return self.data;
        };
        if source.storage == Storage::ImageList
            && let Some(list) = source.path()
        {
            let image = self.attempt(&list.value, list.span, "an image list", Self::image_list);
            let size = image.and_then(|name| {
                self.attempt(&name, list.span, "an image", |_, path| {
                    let mut wire = Wire::new(files.open(path)?);
                    let whole = 0..wire.length;
                    image_size(&mut wire, whole)
                })
            });
            let set = listed_image_size(source.settings);
            let stored = size.unwrap_or([Dim::UNKNOWN; 3]);
            self.data.record = [0, 1, 2].map(|axis| set[axis].or(stored[axis]));
        } else if let Some(folder) = source.path() {
            let file = format!("{}/data.mdb", folder.value.trim_end_matches('/'));
            self.attempt(&file, folder.span, "an LMDB", |reader, path| {
                reader.database(path, source.storage)
            });
        }
        if let Some(name) = layer.transform("mean_file").text("mean_file") {
            let read = |_: &mut Self, path: &Path| weights::mean(&mut Wire::new(files.open(path)?));
            self.data.mean = self
                .attempt(&name.value, name.span, "a mean file", read)
                .map(|value| Spanned {
                    value,
                    span: name.span,
                });
        }
        if let Some(name) = layer
            .settings("annotated_data_param")
            .text("label_map_file")
        {
            let read = |_: &mut Self, path: &Path| {
                label_map::class_count(&files.source(path)?).map_err(io::Error::other)
            };
            self.attempt(&name.value, name.span, "a label map", read);
        }
        self.data
    }

    /// A file that is absent is passed over in silence.
    fn attempt<T>(
        &mut self,
        name: &str,
        span: Span,
        kind: &str,
        read: impl FnOnce(&mut Self, &Path) -> io::Result<T>,
    ) -> Option<T> {
        let path = self.locator.find(name)?;
        let finding = |error: io::Error| {
            format!(
                "cannot read {} as {kind}: {}",
                quoted(name),
                disk::reason(&error)
            )
        };
        read(self, &path)
            .map_err(|error| {
                self.data
                    .unreadable
                    .push(self.data.layer.finding(span, finding(error)))
            })
            .ok()
    }

    fn database(&mut self, path: &Path, storage: Storage) -> io::Result<()> {
        let mut wire = Wire::new(self.files.open(path)?);
        let read = if storage == Storage::AnnotatedDatabase {
            Datum::read_annotated
        } else {
            Datum::read
        };
        for (index, value) in lmdb::first_values(&mut wire, FIRST_RECORDS)?
            .into_iter()
            .enumerate()
        {
            let datum = read(&mut wire, value)?;
            if index == 0 {
                self.data.record = datum.size(&mut wire)?;
                let transform = self.data.layer.settings("transform_param");
                for (field, channels) in [("force_color", 3), ("force_gray", 1)] {
                    if datum.is_encoded && transform.flag_or_default(field) {
                        self.data.record[0] = channels.into();
                    }
                }
            }
            self.data.labels.extend(datum.labels);
        }
        Ok(())
    }

    /// Returns the path of the first image.
    fn image_list(&mut self, path: &Path) -> io::Result<String> {
        let mut wire = Wire::new(self.files.open(path)?);
        let start = wire.bytes(0..wire.length, LIST_START)?;
        if crate::source::is_binary(&start) {
            return Err(files::wire::foreign());
        }
        let text = decode(&start);
        let whole_lines = if wire.length > LIST_START {
            text.rsplit_once('\n').map_or("", |(lines, _)| lines)
        } else {
            &text
        };
        let entries = whole_lines
            .lines()
            .take(FIRST_RECORDS)
            .filter_map(|line| line.trim_end().rsplit_once([' ', '\t']));
        self.data.labels.extend(
            entries
                .clone()
                .filter_map(|(_, label)| label.parse::<i64>().ok()),
        );
        let (image, _) = entries
            .clone()
            .next()
            .ok_or_else(|| io::Error::other("it has no line with a path and a label"))?;
        let folder = self
            .data
            .layer
            .settings("image_data_param")
            .text("root_folder");
        Ok(folder
            .map(|folder| folder.value.into_owned())
            .unwrap_or_default()
            + image)
    }
}
