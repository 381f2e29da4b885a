use std::hash::BuildHasher;
use std::io;

use rustc_hash::{FxBuildHasher, FxHashSet};

use super::{OddRecord, Reader};
use crate::artifacts::datum::Datum;
use crate::artifacts::image::Decoding;
use crate::artifacts::lmdb;
use crate::artifacts::wire::{Extent, Wire};
use crate::base::files::FileKind;
use crate::base::wording::{grouped, quoted};
use crate::caffe::layers::facts::Storage;
use crate::caffe::model::Text;

/// A database with at most this many records is read completely.
const FEW_RECORDS: usize = 1000;
/// A larger database is sampled: the first `FIRST_RECORDS` records, and then `NEIGHBOURS` records at each of `PLACES`
/// positions.
const FIRST_RECORDS: usize = 100;
const PLACES: u32 = 128;
const NEIGHBOURS: usize = 4;
const FIRST_MASKS: usize = 8;
/// The number of bytes to hash from each of the first few records and the last record, to recognise a copy of a
/// database.
const FINGERPRINT_BYTES: u64 = 16 << 10;

impl Reader<'_, '_> {
    pub(super) fn database(&mut self, folder: &Text, storage: Storage) {
        let Some(path) = self.find(&folder.value, folder.span) else {
            return;
        };
        let name = quoted(&folder.value);
        let inside = |file: &str| format!("{}/{file}", folder.value.trim_end_matches('/'));
        if self.locator.find(&inside("data.mdb")).is_none()
            && self.locator.find(&inside("CURRENT")).is_some()
        {
            return self.cannot_read(&folder.value, folder.span, "it is a LevelDB".to_owned());
        }
        // The path names a file inside an LMDB folder instead of the folder. The `data-source` rule reports that mistake.
        if path.ends_with("data.mdb") || path.ends_with("lock.mdb") {
            return;
        }
        if matches!(self.files.kind(&path), Ok(FileKind::File { .. })) {
            let finding = self.data.layer.finding(
                folder.span,
                format!("has the file {name} as its source, but a database must be a folder"),
            );
            return self.data.unreadable.push(finding.help(
                "If the file is an LMDB (written with subdir=False), move it into a new folder, rename it to \
                     data.mdb, and set source to that folder. Otherwise Caffe aborts with \
                     \"Not a directory\".",
            ));
        }
        let read = self.attempt(
            &inside("data.mdb"),
            folder.span,
            "an LMDB",
            |reader, mut wire| reader.records(&mut wire, storage),
        );
        let Some(read) = read else { return };
        let most = if self.data.mask_values.is_empty() || self.data.layer.tops.len() > 1 {
            read
        } else {
            FIRST_MASKS
        };
        if let Some(count) = self.data.count.filter(|count| *count > most as i64) {
            self.stops_early(
                folder.span,
                format!(
                    "the other {} of the {} records in {name}",
                    grouped(count - most as i64),
                    grouped(count)
                ),
            );
        }
    }

    /// Reads all records of a small LMDB, or a sample of a large one. Returns the number of records read.
    fn records(&mut self, wire: &mut Wire, storage: Storage) -> io::Result<usize> {
        let count = lmdb::count(wire)?;
        let is_small = count <= FEW_RECORDS as u64;
        let first = lmdb::first_values(wire, if is_small { FEW_RECORDS } else { FIRST_RECORDS })?;
        for (index, value) in first.iter().enumerate() {
            self.record(wire, value.clone(), storage, Some(index))?;
        }
        let mut seen: FxHashSet<u64> = first.iter().map(|value| value.start).collect();
        for place in (1..=PLACES).filter(|_| !is_small) {
            self.data.labels.skip();
            for value in lmdb::values_at(wire, f64::from(place) / f64::from(PLACES), NEIGHBOURS)? {
                if seen.insert(value.start) {
                    self.record(wire, value, storage, None)?;
                }
            }
        }
        let mut ends = Vec::new();
        let last = lmdb::values_at(wire, 1.0, 1)?;
        for value in first.iter().take(NEIGHBOURS).chain(&last) {
            ends.extend(wire.bytes(value.clone(), FINGERPRINT_BYTES)?);
        }
        self.data.fingerprint = Some(FxBuildHasher.hash_one((count, ends)));
        self.data.count = i64::try_from(count).ok();
        Ok(seen.len())
    }

    fn record(
        &mut self,
        wire: &mut Wire,
        value: Extent,
        storage: Storage,
        index: Option<usize>,
    ) -> io::Result<()> {
        let datum = match storage {
            Storage::AnnotatedDatabase => Datum::read_annotated(wire, value)?,
            _ => Datum::read(wire, value)?,
        };
        if index == Some(0) {
            self.data.record = datum.size(wire, self.decoding())?;
            self.data.is_encoded = datum.is_encoded;
        } else if self.data.odd_record.is_none()
            && let Some(channels) = datum.channels(wire, self.decoding())?
            && self.data.record[0].differs(channels)
        {
            self.data.odd_record = Some(OddRecord {
                number: index.map(|index| index + 1),
                channels,
                is_encoded: datum.is_encoded && self.data.is_encoded,
            });
        }
        if index.is_some_and(|index| index < FIRST_MASKS) {
            let values = datum.mask_values(wire, self.decoding())?;
            self.data.mask_values.extend(values);
        }
        for label in datum.labels {
            self.data.labels.add(label);
        }
        Ok(())
    }

    fn decoding(&self) -> Decoding {
        let transform = self.data.layer.settings("transform_param");
        if transform.flag_or_default("force_color") {
            Decoding::To(3)
        } else if transform.flag_or_default("force_gray") {
            Decoding::To(1)
        } else {
            Decoding::Unchanged
        }
    }
}
