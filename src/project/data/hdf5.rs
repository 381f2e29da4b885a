//! Checks the files of an HDF5Data layer. For each top, Caffe loads the dataset with the top's name from every listed
//! file.

use std::io;

use super::{ListText, Reader};
use crate::artifacts::hdf5::{self, File};
use crate::artifacts::image_list::encoding_slip;
use crate::base::finding::Severity;
use crate::base::shape::Shape;
use crate::base::source::{Span, decode};
use crate::base::wording::{counted, grouped, listed, quoted};
use crate::caffe::model::Text;

const MOST_FILES: usize = 32;
const MOST_TOPS: usize = 64;

impl Reader<'_, '_> {
    pub(super) fn hdf5_list(&mut self, source: &Text) {
        let text = self.attempt(
            &source.value,
            source.span,
            "a list of HDF5 files",
            |_, mut wire| {
                if hdf5::is_hdf5(&mut wire)? {
                    return Ok(None);
                }
                ListText::read(&mut wire).map(Some)
            },
        );
        match text {
            Some(Some(text)) => self.listed_files(source, &text),
            Some(None) => {
                let predicate = format!(
                    "has the HDF5 file {} as its source, instead of a list of files",
                    quoted(&source.value)
                );
                self.refuse(
                    source.span,
                    predicate,
                    "Set source to a text file that lists the .h5 files, one on each line.",
                );
            }
            None => {}
        }
    }

    fn listed_files(&mut self, source: &Text, text: &ListText) {
        if let Some((line, slip)) = encoding_slip(&text.bytes) {
            let finding = self.slip(source, line, slip);
            return self.data.hdf5_faults.push(finding);
        }
        let list = decode(&text.bytes);
        let names: Vec<&str> = list.split_ascii_whitespace().take(MOST_FILES + 1).collect();
        if names.is_empty() {
            return self.refuse(
                source.span,
                format!("reads {}, which lists no file", quoted(&source.value)),
                "List the .h5 files, one on each line.",
            );
        }
        let mut lines = list.lines().map(str::trim).take(MOST_FILES);
        if let Some(path) =
            lines.find(|line| line.contains(' ') && self.locator.find(line).is_some())
        {
            return self.refuse(
                source.span,
                format!(
                    "lists {}, which Caffe splits at its spaces",
                    quoted(&self.data.shown(path))
                ),
                "Use a path without spaces.",
            );
        }
        if names.len() > MOST_FILES || !text.is_whole {
            self.stops_early(
                source.span,
                format!(
                    "the files after the first {MOST_FILES} in {}",
                    quoted(&source.value)
                ),
            );
        }
        if let Some(top) = self.data.layer.tops.get(MOST_TOPS) {
            self.stops_early(
                top.span,
                format!("the datasets of the tops after the first {MOST_TOPS}"),
            );
        }
        let mut count = (names.len() <= MOST_FILES).then_some(0_i64);
        for name in names.into_iter().take(MOST_FILES) {
            let rows = self.attempt(name, source.span, "HDF5", |reader, wire| {
                reader.datasets(&File::open(wire)?, name)
            });
            if rows.flatten().is_some() {
                self.data.listed.push(name.to_owned());
            }
            count = count
                .zip(rows.flatten())
                .map(|(before, rows)| before.saturating_add(rows));
            // Stop at the first HDF5 file with an error. One script usually writes all the files, so the rest would repeat the
            // error.
            if !self.data.hdf5_faults.is_empty() || !self.data.unreadable.is_empty() {
                return;
            }
        }
        self.data.count = count;
    }

    /// Checks the datasets in one HDF5 file. Returns the number of rows, or `None` if the file has an error.
    fn datasets(&mut self, file: &File, name: &str) -> io::Result<Option<i64>> {
        let tops = &self.data.layer.tops;
        let may_quote = self.may_quote(name);
        let name = &self.data.shown(name);
        let mut shapes = Vec::new();
        for top in tops.iter().take(MOST_TOPS) {
            shapes.extend(self.dataset(file, name, top, may_quote)?);
        }
        if shapes.is_empty() || !self.data.hdf5_faults.is_empty() {
            return Ok(None);
        }
        let first = &shapes[0];
        for (top, shape) in tops.iter().zip(&shapes) {
            if shape.dim(0).differs(first.dim(0)) {
                let predicate = format!(
                    "reads datasets with different numbers of rows from {}: {} has the shape \
                     {first}, and {} has the shape {shape}",
                    quoted(name),
                    quoted(&tops[0].value),
                    quoted(&top.value)
                );
                self.refuse(
                    top.span,
                    predicate,
                    "Give every dataset the same size on its first axis, which counts the samples \
                     (MATLAB writes the axes in reverse order).",
                );
                return Ok(None);
            }
        }
        self.compare_rows(name, shapes.iter().map(|shape| shape.tail(1)).collect());
        Ok(first.dim(0).get())
    }

    fn dataset(
        &mut self,
        file: &File,
        name: &str,
        top: &Text,
        may_quote: bool,
    ) -> io::Result<Option<Shape>> {
        let place = format!("{} in {}", quoted(&top.value), quoted(name));
        // Caffe looks only at the direct members of the root group, so it never finds a name that contains a `/`.
        let found = if top.value.contains('/') {
            None
        } else {
            file.array(&top.value)?
        };
        let Some(array) = found else {
            let (groups, datasets) = file.members("/")?;
            let held = match (&datasets[..], &groups[..]) {
                ([], []) => "nothing".to_owned(),
                ([], _) => format!("{} and no datasets", counted(groups.len(), "group")),
                _ if !may_quote => counted(datasets.len(), "other dataset"),
                _ => listed(datasets.iter().map(|name| quoted(name)), "and"),
            };
            self.refuse(
                top.span,
                format!(
                    "has the top {}, but {} has no dataset with this name",
                    quoted(&top.value),
                    quoted(name)
                ),
                &format!(
                    "Give the top and the dataset the same name. The dataset must be at the \
                     top level of the file, which contains {held}."
                ),
            );
            return Ok(None);
        };
        if let Some(plugin) = &array.plugin {
            let predicate = format!(
                "reads the dataset {place}, which is compressed with the HDF5 filter {plugin}"
            );
            let help = "Write the dataset with gzip, or without compression. Caffe aborts unless \
                        this filter is installed as an HDF5 plugin.";
            let finding = self.data.layer.finding(top.span, predicate);
            self.data
                .unreadable
                .push(finding.help(help).once_for(plugin));
        }
        let count = array.shape.count();
        if !array.is_numeric {
            self.refuse(
                top.span,
                format!("reads the dataset {place}, which does not hold numbers"),
                "Store floats or integers, not strings, booleans or records.",
            );
        } else if array.shape.rank() == Some(0) || count.is_below(1) {
            self.refuse(
                top.span,
                format!("finds no rows of {place}"),
                "Store an array with a row for each sample.",
            );
        } else if count.get().is_none_or(|count| count > i32::MAX.into()) {
            let predicate = format!(
                "loads the whole dataset {place} at once, but its shape {} has more than {} values",
                array.shape,
                grouped(i32::MAX)
            );
            self.refuse(
                top.span,
                predicate,
                "Split the data into smaller files (a smaller batch size does not help).",
            );
        }
        Ok(Some(array.shape))
    }

    /// Compares a file's row shapes with those of the first file. Caffe shapes the tops from the first file, and does
    /// not check later files.
    fn compare_rows(&mut self, name: &str, rows: Vec<Shape>) {
        if self.data.rows.is_empty() {
            self.data.rows = rows;
            return;
        }
        let layer = self.data.layer;
        for ((top, first), row) in layer.tops.iter().zip(&self.data.rows).zip(&rows) {
            if first.count().differs(row.count()) {
                let predicate = format!(
                    "finds rows of shape {row} for {} in {}, but rows of shape {first} in an \
                     earlier file",
                    quoted(&top.value),
                    quoted(name)
                );
                let help = "Use the same row shape in all files. Caffe does not check the shape, \
                    so it reads the wrong values or crashes.";
                self.data.hdf5_faults.push(
                    layer
                        .finding(top.span, predicate)
                        .help(help)
                        .severity(Severity::Warning),
                );
            }
        }
    }

    fn refuse(&mut self, span: Span, predicate: String, remedy: &str) {
        let finding = self.data.layer.finding(span, predicate);
        self.data
            .hdf5_faults
            .push(finding.help(format!("{remedy} Otherwise Caffe aborts.")));
    }
}
