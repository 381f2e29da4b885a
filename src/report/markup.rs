//! Escapes a user's text for formats that would otherwise interpret it as markup.

use std::path::{Component, Path, Prefix};

use super::spelled_out;

pub fn markdown(text: &str) -> String {
    let mut plain = String::new();
    for character in spelled_out(text).chars() {
        if character.is_ascii_punctuation() {
            plain.push('\\');
        }
        plain.push(character);
    }
    plain
}

/// Returns a `file:` URI for an absolute path, or a relative URI reference for a relative path.
pub fn file_reference(path: &Path) -> String {
    // Form encoding writes a space as `+`, but a URI needs `%20`.
    let encoded = |name: &std::ffi::OsStr| {
        String::from_iter(form_urlencoded::byte_serialize(name.as_encoded_bytes()))
            .replace('+', "%20")
    };
    let mut start = String::from(if path.has_root() { "file:///" } else { "" });
    let mut segments = Vec::new();
    for part in path.components() {
        match part {
            Component::Prefix(prefix) => match prefix.kind() {
                Prefix::Disk(drive) | Prefix::VerbatimDisk(drive) => {
                    segments.push(format!("{}:", char::from(drive)))
                }
                Prefix::UNC(host, share) | Prefix::VerbatimUNC(host, share) => {
                    start = format!("file://{}/{}/", encoded(host), encoded(share))
                }
                _ => {}
            },
            Component::RootDir => {}
            name => segments.push(encoded(name.as_os_str())),
        }
    }
    start + &segments.join("/")
}

/// Escapes punctuation as numeric character references. `opening` is `&#` for XML and HTML, and `#`
/// for Mermaid.
pub fn escaped(text: &str, opening: &str) -> String {
    let is_plain =
        |character: char| !character.is_ascii_punctuation() || "_-./+".contains(character);
    text.chars()
        .map(|one| {
            if is_plain(one) {
                one.to_string()
            } else {
                format!("{opening}{};", u32::from(one))
            }
        })
        .collect()
}
