use std::io;

use super::Reader;
use crate::files::datum::Datum;
use crate::files::image::Decoding;
use crate::files::lmdb;
use crate::files::wire::Wire;
use crate::layers::facts::Storage;
use crate::model::Text;

const FIRST_RECORDS: usize = 100;
const FIRST_MASKS: usize = 8;

impl Reader<'_, '_> {
    pub(super) fn database(&mut self, folder: &Text, storage: Storage) {
        let file = format!("{}/data.mdb", folder.value.trim_end_matches('/'));
        self.attempt(&file, folder.span, "an LMDB", |reader, mut wire| {
            reader.records(&mut wire, storage)
        });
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
