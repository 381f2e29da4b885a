//! Reads the label values of a data layer's top. HDF5 labels and mask images are read lazily, when a rule knows that
//! they are labels.

use std::collections::BTreeSet;
use std::io;

use super::LayerData;
use crate::artifacts::wire::Wire;
use crate::artifacts::{hdf5, mask};
use crate::base::files;
use crate::base::gap::Cause;
use crate::base::wording::{grouped, quoted};
use crate::caffe::layers::data_source;
use crate::caffe::layers::facts::Storage;
use crate::project::Model;

/// The most label values to read, in total, from all the HDF5 files of one list.
const MOST_HDF5_VALUES: u64 = 2_000_000;

#[derive(Default)]
pub struct StoredLabels {
    pub distinct: BTreeSet<i64>,
    /// Why some labels were not read, if any. Reasons that are already in `LayerData::unchecked` are not repeated here.
    pub unread: Option<Cause>,
}

impl Model<'_> {
    pub fn labels_in(&self, data: &LayerData, top: usize) -> StoredLabels {
        let mut labels = StoredLabels::default();
        let Some(source) = data_source(data.layer) else {
            return labels;
        };
        let transform = data.layer.settings("transform_param");
        let keeps_pixels = !["scale", "mean_file", "mean_value"]
            .iter()
            .any(|field| transform.has(field));
        match (source.storage, top) {
            (Storage::Hdf5List, _) => {
                self.add_hdf5_labels(data, &data.layer.tops[top].value, &mut labels)
            }
            (Storage::ImagePairList, 1) => self.add_masks(data, &mut labels),
            (Storage::ImageList, 0)
                if keeps_pixels && !source.settings.flag_or_default("is_color") =>
            {
                self.add_masks(data, &mut labels);
            }
            (_, 0) if keeps_pixels => labels.distinct.extend(&data.mask_values),
            (_, 1) => labels.distinct.extend(data.labels.distinct()),
            _ => {}
        }
        labels
    }

    fn add_hdf5_labels(&self, data: &LayerData, dataset: &str, labels: &mut StoredLabels) {
        let mut room = MOST_HDF5_VALUES;
        let mut is_whole = true;
        for name in &data.listed {
            self.read_listed(data, name, labels, |wire| {
                let (values, is_all) = hdf5::File::open(wire)?.first_integers(dataset, room)?;
                room -= values.len() as u64;
                is_whole &= is_all;
                Ok(values.into_iter().collect())
            });
        }
        if !is_whole {
            let rest = format!(
                "the labels after the first {} in {}",
                grouped(MOST_HDF5_VALUES - room),
                quoted(dataset)
            );
            labels.unread = Some(Cause::limit(rest));
        }
    }

    fn add_masks(&self, data: &LayerData, labels: &mut StoredLabels) {
        let read = data.listed.len();
        if read > 0 && data.count != Some(read as i64) {
            labels.unread = Some(Cause::limit(format!("the masks after the first {read}")));
        }
        for name in &data.listed {
            self.read_listed(data, name, labels, |mut wire| {
                let whole = 0..wire.length;
                mask::values(&mut wire, whole)
            });
        }
    }

    fn read_listed(
        &self,
        data: &LayerData,
        name: &str,
        labels: &mut StoredLabels,
        read: impl FnOnce(Wire) -> io::Result<BTreeSet<i64>>,
    ) {
        let path = data.shown(name);
        match self.locator.find(name).map(|found| {
            self.project
                .files
                .open(&found)
                .map(Wire::new)
                .and_then(read)
        }) {
            Some(Ok(values)) => labels.distinct.extend(values),
            Some(Err(error)) => {
                labels.unread = Some(Cause::Unreadable {
                    path,
                    reason: files::reason(&error),
                })
            }
            None => labels.unread = Some(Cause::AbsentData { path }),
        }
    }
}
