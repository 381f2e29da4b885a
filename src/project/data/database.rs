use std::io;

use super::Reader;
use crate::artifacts::datum::Datum;
use crate::artifacts::image::Decoding;
use crate::artifacts::lmdb;
use crate::artifacts::wire::Wire;
use crate::base::files::FileKind;
use crate::base::wording::{grouped, quoted};
use crate::caffe::layers::facts::Storage;
use crate::caffe::model::Text;

const FIRST_RECORDS: usize = 100;
const FIRST_MASKS: usize = 8;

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
            return self.stops_early(
                folder.span,
                format!("the records of the LevelDB {name} were not read"),
            );
        }
        // A source that names the file itself has a finding of its own.
        if path.ends_with("data.mdb") || path.ends_with("lock.mdb") {
            return;
        }
        if matches!(self.files.kind(&path), Ok(FileKind::File { .. })) {
            let finding = self.data.layer.finding(
                folder.span,
                format!("has the file {name} as its source, where a database is a folder"),
            );
            return self.data.unreadable.push(finding.help(
                "Caffe aborts with \"Not a directory\". If it is an LMDB written with subdir=False, \
                 move it into a folder as data.mdb, and name that folder.",
            ));
        }
        self.attempt(
            &inside("data.mdb"),
            folder.span,
            "an LMDB",
            |reader, mut wire| reader.records(&mut wire, storage),
        );
        let most = if self.data.mask_values.is_empty() || self.data.layer.tops.len() > 1 {
            FIRST_RECORDS
        } else {
            FIRST_MASKS
        };
        if let Some(count) = self.data.count.filter(|count| *count > most as i64) {
            self.stops_early(
                folder.span,
                format!(
                    "only {most} of the {} records of {name} were read",
                    grouped(count)
                ),
            );
        }
    }

    fn records(&mut self, wire: &mut Wire, storage: Storage) -> io::Result<()> {
        let read = if storage == Storage::AnnotatedDatabase {
            Datum::read_annotated
        } else {
            Datum::read
        };
        for (index, value) in lmdb::first_values(wire, FIRST_RECORDS)?
            .into_iter()
            .enumerate()
        {
            let datum = read(wire, value)?;
            if index == 0 {
                self.data.record = datum.size(wire, self.decoding())?;
                self.data.is_encoded = datum.is_encoded;
            }
            if index < FIRST_MASKS {
                self.data.mask_values.extend(datum.mask_values(wire)?);
            }
            self.data.labels.extend(datum.labels);
        }
        self.data.count = i64::try_from(lmdb::count(wire)?).ok();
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
