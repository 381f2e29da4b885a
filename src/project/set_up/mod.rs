//! What `caffelint init` writes, and where.

mod card;
pub mod hook;
mod stock;

use std::path::Path;

pub use card::ChosenCard;
pub use stock::skip_stock_files;

use super::settings::Config;
use crate::base::files::{Files, nearest_with};

pub const BASELINE_NAME: &str = "caffelint-baseline.json";

/// Returns the root of the Git repository. A home folder that is itself in Git does not count for the projects inside
/// it.
pub fn repository(files: &dyn Files) -> Option<&Path> {
    nearest_with(files, files.working_folder(), ".git")
}

/// Returns the folder to set up: the repository root, or else the nearest folder with a `caffelint.toml`, or else the
/// working folder.
pub fn top_folder(files: &dyn Files) -> &Path {
    repository(files)
        .or_else(|| nearest_with(files, files.working_folder(), Config::NAME))
        .unwrap_or(files.working_folder())
}

/// Returns the text of a new `caffelint.toml`.
pub fn config_text(card: &ChosenCard, has_baseline: bool) -> String {
    let mut lines = vec!["version = 1".to_owned()];
    lines.extend(card.config_lines());
    if card.is_none() {
        lines.push("# To check GPU memory, name the card or give its size:".to_owned());
        lines.push("# gpu = \"gtx1080ti\"".to_owned());
        lines.push("# vram = \"8GiB\"".to_owned());
    }
    if has_baseline {
        lines.push(format!("baseline = \"{BASELINE_NAME}\""));
    }
    lines.join("\n") + "\n"
}
