use std::io;
use std::path::PathBuf;
use std::sync::Arc;

use super::{ListText, Reader};
use crate::artifacts::image::{self, Decoding};
use crate::artifacts::image_list::{ImageList, MOST_BYTES, MOST_PATHS, Slip, Splitting};
use crate::artifacts::wire::Wire;
use crate::base::files;
use crate::base::finding::{Finding, Severity};
use crate::base::memo::Memo;
use crate::base::shape::Dim;
use crate::base::source::decode;
use crate::base::wording::{bytes, grouped, quoted};
use crate::caffe::forks::{Stability, Trait};
use crate::caffe::layers::listed_image_size;
use crate::caffe::model::{Block, Text};

/// A cache of parsed image lists. A list can have millions of lines, so a run reads it only once, even if many models
/// use it.
pub type ImageLists = Memo<(PathBuf, Splitting), Result<Arc<ImageList>, String>>;

fn in_root_folder(settings: Block, name: &str) -> String {
    settings.text_or_default("root_folder").into_owned() + name
}

impl Reader<'_, '_> {
    pub(super) fn image_list(&mut self, source: &Text, settings: Block) {
        self.data.record = listed_image_size(settings);
        let Some(list) = self.attempt(
            &source.value,
            source.span,
            "an image list",
            |reader, mut wire| reader.entries(source, &mut wire),
        ) else {
            return;
        };
        self.data.fingerprint = Some(list.fingerprint);
        if let Some((line, slip)) = list.slip {
            let finding = self.slip(source, line, slip);
            self.data.list_faults.push(finding);
        }
        let Some(name) = list.first_paths.first() else {
            return;
        };
        let folder = settings.text("root_folder");
        if let Some(folder) = &folder {
            self.check_root_folder(folder, name);
        }
        self.data.listed = Vec::from_iter(
            list.first_paths
                .iter()
                .map(|name| in_root_folder(settings, name)),
        );
        let path = in_root_folder(settings, name);
        let decoding = Decoding::To(if settings.flag_or_default("is_color") {
            3
        } else {
            1
        });
        let stored = self.attempt(&path, source.span, "an image", |_, mut wire| {
            let whole = 0..wire.length;
            image::size(&mut wire, whole, decoding)
        });
        // Any text file can be parsed as an image list. If the list is outside the project, it might be a private file, so use
        // its labels only if its first line names a real image.
        if self.data.outside_list.is_none() || stored.is_some() {
            self.data.labels = list.labels.clone();
        }
        let stored = stored.unwrap_or([Dim::UNKNOWN; 3]);
        self.data.record = [0, 1, 2].map(|axis| self.data.record[axis].or(stored[axis]));
    }

    /// Reads a list in which each line names an image and its mask. Only the values of the masks are checked.
    pub(super) fn image_pairs(&mut self, source: &Text, settings: Block) {
        let read = |_: &mut Self, mut wire| ListText::read(&mut wire);
        let Some(list) = self.attempt(&source.value, source.span, "a list of images", read) else {
            return;
        };
        let text = decode(&list.bytes);
        let masks = text.split_ascii_whitespace().skip(1).step_by(2);
        if masks.clone().next().is_none() {
            self.cannot_read(
                &source.value,
                source.span,
                "it names no image with a mask".to_owned(),
            );
        }
        self.data.count = list.is_whole.then(|| masks.clone().count() as i64);
        self.data.listed = masks
            .take(MOST_PATHS)
            .map(|name| in_root_folder(settings, name))
            .collect();
    }

    fn entries(&mut self, source: &Text, wire: &mut Wire) -> io::Result<Arc<ImageList>> {
        let splitting = if self.data.layer.fork().has(Trait::ListsByWords) {
            Splitting::Words
        } else {
            Splitting::Lines
        };
        let path = self.data.identity.clone().ok_or(io::ErrorKind::NotFound)?;
        let read = || {
            ImageList::read(wire, splitting)
                .map(Arc::new)
                .map_err(|error| files::reason(&error).to_string())
        };
        let list = self
            .lists
            .get(&(path, splitting), read)
            .map_err(io::Error::other)?;
        if list.count == 0 && list.slip.is_none() {
            return Err(io::Error::other("it has no line with a path and a label"));
        }
        if list.is_whole {
            self.data.count = Some(list.count);
        } else {
            self.stops_early(
                source.span,
                format!(
                    "the lines after the first {} of {}",
                    bytes(MOST_BYTES),
                    quoted(&source.value)
                ),
            );
        }
        Ok(list)
    }

    pub(super) fn slip(&self, source: &Text, line: usize, slip: Slip) -> Finding {
        const NO_SUCH_FILE: &str = "Otherwise Caffe reads a wrong path from this line, and aborts because \
             it cannot find that file.";
        const NO_BOM: &str = "Save the list as UTF-8 without a BOM.";
        const ONE_SPACE: &str = "Put one plain space between the path and the label.";
        let (what, remedy) = match slip {
            Slip::ByteOrderMark => ("starts with a byte order mark", NO_BOM),
            Slip::Utf16 => ("is in UTF-16", NO_BOM),
            Slip::BlankLine => ("is blank", "Remove the blank line."),
            Slip::Tab => ("has a tab before its label", ONE_SPACE),
            Slip::TrailingSpace => ("ends in a space", "Remove the space."),
            Slip::TwoSpaces => ("has two spaces before its label", ONE_SPACE),
            Slip::CarriageReturn => (
                "has no label and ends in CRLF",
                "Add a label, or save the list with LF line endings.",
            ),
            Slip::LoneCarriageReturn => (
                "ends in a CR without LF, so Caffe joins it to the next line",
                "Save the list with LF line endings.",
            ),
            Slip::Csv => ("has a comma between the path and the label", ONE_SPACE),
            Slip::Header => (
                "is a header, not a path and a label",
                "Remove the header line.",
            ),
            Slip::Quotes => ("has its path in quotes", "Remove the quotes."),
            Slip::NoBreakSpace => (
                "has a special space character (no-break or full-width)",
                ONE_SPACE,
            ),
            Slip::SeveralLabels => (
                "has several labels",
                "Keep one label for each image, or use HDF5Data for several labels.",
            ),
            Slip::WordAsLabel => (
                "has a word as its label",
                "Use class numbers as labels, starting at 0.",
            ),
            Slip::FractionAsLabel => (
                "has a fraction as its label",
                "Use HDF5Data for a regression.",
            ),
        };
        let outcome = match slip {
            Slip::WordAsLabel => {
                "Caffe reads a word as the label 0, and older versions stop reading the list \
                 there."
            }
            Slip::FractionAsLabel => "Caffe silently drops the fractional part of a label.",
            _ => NO_SUCH_FILE,
        };
        let predicate = format!(
            "reads the list {}, in which line {} {what}",
            quoted(&source.value),
            grouped(line)
        );
        let layer = self.data.layer;
        let finding = layer
            .finding(source.span, predicate)
            .help(format!("{remedy} {outcome}"))
            .detail(format!("{slip:?}"));
        if slip.is_about_labels() && !layer.is_sure_of(Stability::Stable) {
            return finding
                .help(format!(
                    "Check that your fork supports such a label. {outcome}"
                ))
                .severity(Severity::Note);
        }
        finding
    }

    /// Reports a `root_folder` that gives a wrong path. Caffe joins the folder and each listed path without adding a
    /// `/`.
    fn check_root_folder(&mut self, folder: &Text, name: &str) {
        let exists = |path: &str| self.locator.find(path).is_some();
        let prefix = &*folder.value;
        let joined = format!("{prefix}{name}");
        if prefix.is_empty() || exists(&joined) {
            return;
        }
        let is_doubled = name.starts_with(prefix)
            && (prefix.trim_matches(['.', '/']).contains('/') || exists(name));
        let remedy = if is_doubled {
            "Remove root_folder, because the paths in the list already start with it."
        } else if exists(&format!("{prefix}/{name}")) {
            "Add a / to the end of root_folder."
        } else if exists(name) {
            "Remove root_folder, because the paths in the list are already complete."
        } else {
            return;
        };
        let finding = self.data.layer.finding(
            folder.span,
            format!(
                "looks for its first image at {}, which is the wrong path",
                quoted(&self.data.shown(&joined))
            ),
        );
        self.data
            .list_faults
            .push(finding.help(format!("{remedy} Caffe aborts with \"Could not load\".")));
    }
}
