//! A file that people download by mistake instead of the real file.

use super::UTF8_BOM;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum StandIn {
    WebPage,
    LfsPointer,
}

impl StandIn {
    /// Detects a web page or a Git LFS pointer from the first bytes of a file.
    pub fn of(bytes: &[u8]) -> Option<Self> {
        let start = bytes
            .strip_prefix(UTF8_BOM)
            .unwrap_or(bytes)
            .trim_ascii_start();
        let starts_with = |mark: &str| {
            start
                .get(..mark.len())
                .is_some_and(|start| start.eq_ignore_ascii_case(mark.as_bytes()))
        };
        // `{"payload"` starts a GitHub web page that was downloaded as JSON instead of HTML.
        let pages = [
            "<!doctype html",
            "<html",
            "<head",
            "<?xml",
            "{\"payload\"",
            "404: Not Found",
        ];
        if pages.into_iter().any(starts_with) {
            Some(Self::WebPage)
        } else if starts_with("version https://git-lfs") {
            Some(Self::LfsPointer)
        } else {
            None
        }
    }

    pub fn noun(self) -> &'static str {
        match self {
            Self::WebPage => "a saved web page",
            Self::LfsPointer => "a Git LFS pointer",
        }
    }

    pub fn remedy(self) -> &'static str {
        match self {
            Self::WebPage => "Download the raw file, not the HTML page that shows it.",
            Self::LfsPointer => "Fetch the file itself with `git lfs pull`.",
        }
    }
}
