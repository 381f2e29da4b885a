//! Searches a fork's C++ files for a name. Each file is read only when it is first needed.

use std::path::{Path, PathBuf};
use std::sync::OnceLock;

use super::outline::{Class, Function, Maker, Outline, Registration};
use crate::base::files::{FileKind, Files};

/// Larger files are skipped. Caffe's longest source file is about a tenth of this size.
const MOST_BYTES: u64 = 1 << 20;
const MOST_FILES: usize = 2000;
const MOST_BYTES_IN_ALL: u64 = 32 << 20;

pub struct SourceFile {
    path: PathBuf,
    /// The file name without its suffix, normalised by [`letters`].
    stem: String,
    is_header: bool,
    text: OnceLock<String>,
    outline: OnceLock<Outline>,
}

impl SourceFile {
    pub fn is_named(&self, name: &str) -> bool {
        self.path.ends_with(name)
    }
}

pub struct Sources<'a> {
    files: &'a dyn Files,
    listed: &'a [SourceFile],
}

/// A class, with the members that are defined outside its braces.
pub struct Definition<'s> {
    pub class: &'s Class,
    pub outside: Vec<&'s Function>,
}

/// Returns the file's text, or an empty string if the file is unreadable or too long to be a layer's source.
pub fn text_of(files: &dyn Files, path: &Path) -> String {
    if readable_length(files, path).is_none() {
        return String::new();
    }
    String::from_utf8_lossy(&files.bytes(path).unwrap_or_default()).into_owned()
}

fn readable_length(files: &dyn Files, path: &Path) -> Option<u64> {
    match files.kind(path) {
        Ok(FileKind::File { length }) if length <= MOST_BYTES => Some(length),
        _ => None,
    }
}

/// Returns the C++ files among `paths`, and whether any were left unread because of a limit.
pub fn list(files: &dyn Files, paths: Vec<PathBuf>) -> (Vec<SourceFile>, bool) {
    let mut has_unread = false;
    let mut listed = Vec::new();
    let mut bytes = 0;
    for path in paths {
        let is_header = match path.extension().and_then(|suffix| suffix.to_str()) {
            Some("hpp" | "h") => true,
            Some("cpp" | "cc" | "cu") => false,
            _ => continue,
        };
        let length = readable_length(files, &path);
        has_unread |= length.is_none();
        bytes += length.unwrap_or(0);
        if listed.len() == MOST_FILES || bytes > MOST_BYTES_IN_ALL {
            return (listed, true);
        }
        listed.push(SourceFile {
            stem: letters(&path.file_stem().unwrap_or_default().to_string_lossy()),
            path,
            is_header,
            text: OnceLock::new(),
            outline: OnceLock::new(),
        });
    }
    (listed, has_unread)
}

impl<'a> Sources<'a> {
    pub fn new(files: &'a dyn Files, listed: &'a [SourceFile]) -> Self {
        Self { files, listed }
    }

    /// Returns every registration of this layer type in the sources.
    pub fn makers(&self, layer_type: &str) -> Vec<&Maker> {
        let class = format!("{layer_type}Layer");
        let marks = ["REGISTER_LAYER_C", "LayerParameter_LayerType_"];
        let found = self.search(
            &class,
            false,
            &marks,
            |outline| &outline.registrations,
            |found| registers(found, layer_type),
        );
        found.into_iter().map(|found| &found.maker).collect()
    }

    /// Returns the creator function with this name, or `None` unless there is exactly one.
    pub fn creator(&self, name: &str) -> Option<&Function> {
        let found = self.search(
            name,
            false,
            &[name],
            |outline| &outline.functions,
            |function| function.name == name,
        );
        (found.len() == 1).then(|| found[0])
    }

    /// Returns the definitions of the class. It returns at most two, which is enough to show that the name is
    /// ambiguous.
    pub fn definitions(&self, name: &str) -> Vec<Definition<'_>> {
        let classes = self.search(
            name,
            true,
            &[name],
            |outline| &outline.classes,
            |class| class.name == name,
        );
        let mut definitions = Vec::new();
        for class in classes.into_iter().take(2) {
            let mut outside = Vec::new();
            if class.members.iter().any(|member| member.body.is_none()) {
                outside = self.search(
                    name,
                    false,
                    &[name],
                    |outline| &outline.functions,
                    |member| member.owner.as_deref() == Some(name),
                );
            }
            definitions.push(Definition { class, outside });
        }
        definitions
    }

    /// Searches the files whose names resemble `name` first, and the other files only if that finds nothing. To save
    /// time, a file is parsed only if it contains one of the strings in `marks`.
    fn search<T>(
        &self,
        name: &str,
        is_in_header: bool,
        marks: &[&str],
        list: fn(&Outline) -> &Vec<T>,
        is_wanted: impl Fn(&T) -> bool,
    ) -> Vec<&T> {
        let name = letters(name);
        let is_likely =
            |file: &SourceFile| file.stem == "layerfactory" || is_abbreviation(&file.stem, &name);
        let rounds: [&dyn Fn(&SourceFile) -> bool; 3] = [
            &is_likely,
            &|file| file.is_header == is_in_header,
            &|file| file.is_header != is_in_header,
        ];
        let mut found = Vec::new();
        for is_in_round in rounds {
            for file in self.listed.iter().filter(|file| is_in_round(file)) {
                let text = file.text.get_or_init(|| text_of(self.files, &file.path));
                if marks.iter().any(|mark| text.contains(mark)) {
                    let outline = file.outline.get_or_init(|| Outline::of(text));
                    found.extend(list(outline).iter().filter(|item| is_wanted(item)));
                }
            }
            if !found.is_empty() {
                break;
            }
        }
        found
    }
}

/// Whether the registration is for this layer type. A V1 name such as `INNER_PRODUCT` matches `InnerProduct`. Otherwise
/// case matters, because `LSTM` and `Lstm` are different layers.
fn registers(registration: &Registration, layer_type: &str) -> bool {
    let name = &registration.name;
    if name == layer_type {
        return true;
    }
    if registration.is_enum_value
        && registration.maker == Maker::Class(format!("{layer_type}Layer"))
    {
        return true;
    }
    let may_be_v1 =
        registration.is_enum_value || layer_type.contains('_') && is_capitals(layer_type);
    may_be_v1 && letters(name) == letters(layer_type)
}

fn is_capitals(name: &str) -> bool {
    !name.contains(|letter: char| letter.is_ascii_lowercase())
}

/// Converts a name to lower case and removes its underscores.
fn letters(name: &str) -> String {
    name.replace('_', "").to_ascii_lowercase()
}

/// Whether the letters of `short` appear in order in `long`, as with `convlayer` and `convolutionlayer`.
fn is_abbreviation(short: &str, long: &str) -> bool {
    let mut rest = long.bytes();
    short
        .bytes()
        .all(|letter| rest.any(|other| other == letter))
}
