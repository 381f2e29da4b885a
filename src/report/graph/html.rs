//! Writes the interactive HTML graph. It embeds the net's data as JSON, and the script from
//! `web/src/picture/` that draws it.

use super::{escaped, picture};
use crate::lint::FileReport;
use crate::project::Model;
use crate::report::spelled_out;

/// A tag in the head of every page, by which caffelint recognises its own output.
pub const GENERATOR: &str = r#"<meta name="generator" content="caffelint">"#;

pub fn page(model: &Model, reports: &[FileReport]) -> Result<String, String> {
    if let Some(refusal) = picture::refusal(model) {
        return Err(refusal);
    }
    let path = model.document().source.path.to_string_lossy();
    // Escape `<`, because it could end the script element that holds the JSON.
    let data = picture::picture_data(model, reports)
        .to_string()
        .replace('<', "\\u003c");
    Ok(format!(
        include_str!("page/page.html"),
        title = escaped(&spelled_out(&path), "&#"),
        data = data,
        script = include_str!("page/bundle.js"),
    ))
}
