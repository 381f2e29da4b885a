//! A user's text, made plain for formats that would otherwise interpret it.

use std::path::Path;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_encode};

use super::spelled_out;

pub fn markdown(text: &str) -> String {
    spelled_out(text)
        .chars()
        .flat_map(|character| {
            character
                .is_ascii_punctuation()
                .then_some('\\')
                .into_iter()
                .chain([character])
        })
        .collect()
}

/// A URI for an absolute path, and a relative reference for a relative one.
pub fn file_reference(path: &Path) -> String {
    const RESERVED: &AsciiSet = &NON_ALPHANUMERIC
        .remove(b'/')
        .remove(b'-')
        .remove(b'.')
        .remove(b'_')
        .remove(b'~');
    let bytes = path.as_os_str().as_encoded_bytes().iter().map(|&byte| {
        if cfg!(windows) && byte == b'\\' {
            b'/'
        } else {
            byte
        }
    });
    let encoded = percent_encode(&bytes.collect::<Vec<_>>(), RESERVED).to_string();
    if path.is_absolute() {
        format!("file:///{}", encoded.trim_start_matches('/'))
    } else {
        encoded
    }
}
