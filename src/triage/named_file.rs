//! Looks at the file that a failure names, if that file exists on this machine.
//!
//! The log may come from another machine, so a file that is absent here proves nothing.

use std::path::{Path, PathBuf};

use super::failures::Failure;
use super::refine::Reading;
use super::{has_any, names};
use crate::artifacts::weights;
use crate::artifacts::wire::Wire;
use crate::base::files::{self, FileKind, Files, Locator, folder_of};
use crate::base::source::{StandIn, is_binary};
use crate::base::wording::{bytes, counted, did_you_mean, quoted};

/// What Caffe, pycaffe and OpenCV print before the path.
const BEFORE_A_PATH: [&str; 9] = [
    "Parameter file: ",
    "File not found: ",
    "Could not open file ",
    "Could not open or find file ",
    "Could not load ",
    "Can't open ",
    "Couldn't open solver state file ",
    "Couldn't open ",
    "No such file or directory: ",
];
/// What follows the path on the same line.
const AFTER_A_PATH: [&str; 7] = ["\n", "\"", "'", " in function", ") in ", "***", "\\r"];
/// The first byte of a solver state: the protobuf tag for field 1 as a number (the iteration). In a
/// net, field 1 is a string.
const STATE_TAG: u8 = 0x08;

pub struct NamedFiles<'a> {
    pub files: &'a dyn Files,
    pub locator: Locator<'a>,
}

/// Returns the path in a failure's message, as written in the log.
pub fn name_in(failure: &Failure) -> Option<String> {
    let text = format!("{}\n{}", failure.text, failure.rest()).replace("\\\"", "\"");
    let after = BEFORE_A_PATH
        .iter()
        .find_map(|marker| Some(text.split_once(marker)?.1))?;
    let after = after.trim_start_matches(['"', '\'']);
    let end = AFTER_A_PATH.iter().filter_map(|end| after.find(end)).min();
    let name = after[..end.unwrap_or(after.len())].trim();
    (!name.is_empty()).then(|| name.to_owned())
}

impl NamedFiles<'_> {
    /// Returns the prototxt that the program could not parse, if it exists on this machine and is a
    /// text file.
    pub fn refused_prototxt(&self, failure: &Failure) -> Option<PathBuf> {
        let path = self.locator.find(&name_in(failure)?)?;
        let is_text = !is_binary(&self.files.start(&path).ok()?);
        (is_text && failure.around().contains("ReadProtoFromTextFile")).then_some(path)
    }

    /// Explains why a file could not be parsed as a prototxt.
    pub fn as_prototxt(&self, name: &str) -> Option<Reading> {
        let (shown, start) = self.start_of(name)?;
        stand_in(&shown, &start).or_else(|| {
            is_binary(&start)
                .then(|| Reading::with(names::SWAPPED_FILES, format!("{shown} is a binary file.")))
        })
    }

    /// Explains why a file could not be parsed as weights.
    pub fn as_weights(&self, name: &str) -> Option<Reading> {
        let (shown, start) = self.start_of(name)?;
        let opened = self.files.open(&self.locator.find(name)?).ok()?;
        let size = bytes(opened.1);
        let is_archive = start.starts_with(b"PK\x03\x04") || start.starts_with(b"\x1f\x8b");
        let is_prototxt = !is_binary(&start)
            && has_any(
                &String::from_utf8_lossy(&start),
                &["layer", "name:", "input", "net:"],
            );
        let (cause, detail) = match weights::layers(Wire::new(opened)) {
            _ if StandIn::of(&start).is_some() => return stand_in(&shown, &start),
            Ok(_) if start.starts_with(b"\x89HDF") => (
                names::UNREADABLE_WEIGHTS,
                format!(
                    "{shown} is in HDF5 format, which only Caffe reads, and only if the name ends in .h5."
                ),
            ),
            Ok(layers) => (
                names::FOREIGN_WEIGHTS,
                format!(
                    "caffelint reads {} from {shown}.",
                    counted(layers.len(), "layer")
                ),
            ),
            Err(_) if start.first() == Some(&STATE_TAG) => (
                names::STATE_AS_WEIGHTS,
                format!("{shown} starts as a solver state does."),
            ),
            Err(_) if is_prototxt => (names::SWAPPED_FILES, format!("{shown} is a prototxt.")),
            Err(_) if is_archive => (
                names::TRUNCATED_WEIGHTS,
                format!("{shown} is a compressed archive. Unpack it first."),
            ),
            Err(error) => (
                names::TRUNCATED_WEIGHTS,
                format!("{shown} has {size}, and {}.", files::reason(&error)),
            ),
        };
        Some(Reading::with(cause, detail))
    }

    /// Returns a sentence about what exists at a path that the program could not open.
    pub fn describe_unopened(&self, name: &str) -> String {
        let shown = quoted(name);
        let Some(path) = self.locator.find(name) else {
            return format!("The path is {shown}.{}", self.similar_name(name));
        };
        if self
            .files
            .kind(&path)
            .is_ok_and(|kind| kind == FileKind::Folder)
        {
            return format!("{shown} is a folder, not a file.");
        }
        match self.files.start(&path) {
            Ok(start) => match StandIn::of(&start) {
                Some(stand_in) => format!("{shown} is {}. {}", stand_in.noun(), stand_in.remedy()),
                None if start.is_empty() => format!("{shown} is empty."),
                None => format!(
                    "The file exists now, at {}, so the program was probably started in another folder.",
                    self.files.identity(&path).display()
                ),
            },
            Err(error) => format!(
                "{shown} exists, but cannot be read: {}.",
                files::reason(&error)
            ),
        }
    }

    fn similar_name(&self, name: &str) -> String {
        let path = Path::new(name);
        let folder = self.locator.find(&folder_of(path).to_string_lossy());
        let siblings = folder
            .map(|folder| files::names_in(self.files, &folder))
            .unwrap_or_default();
        let own = path.file_name().unwrap_or_default().to_string_lossy();
        did_you_mean(&own, siblings.iter().map(String::as_str))
    }

    /// Returns the quoted name and the first bytes of the file, or `None` if it cannot be read.
    fn start_of(&self, name: &str) -> Option<(String, Vec<u8>)> {
        let start = self.files.start(&self.locator.find(name)?).ok()?;
        Some((quoted(name), start))
    }
}

fn stand_in(shown: &str, start: &[u8]) -> Option<Reading> {
    let noun = StandIn::of(start)?.noun();
    Some(Reading::with(
        names::WRONG_FILE,
        format!("{shown} is {noun}."),
    ))
}
