//! A user's text, made plain for formats that would otherwise interpret it.

use std::path::Path;

use url::{Url, form_urlencoded};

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

/// A URI for an absolute path, and a relative reference for a relative one.
pub fn file_reference(path: &Path) -> String {
    if let Ok(url) = Url::from_file_path(path) {
        // A URL may hold these, but a URI may not.
        return url
            .as_str()
            .replace('[', "%5B")
            .replace(']', "%5D")
            .replace('|', "%7C")
            .replace('^', "%5E");
    }
    let mut segments = Vec::new();
    for segment in path {
        let encoded: String = form_urlencoded::byte_serialize(segment.as_encoded_bytes()).collect();
        // Only a form writes a space as a plus.
        segments.push(encoded.replace('+', "%20"));
    }
    segments.join("/")
}
