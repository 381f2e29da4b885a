//! One page to explore: the picture's data as JSON, and the script from `web/src/picture/` that draws it.

use super::{escaped, picture};
use crate::lint::FileReport;
use crate::project::Model;
use crate::report::spelled_out;

/// In the head of every page.
pub const GENERATOR: &str = r#"<meta name="generator" content="caffelint">"#;

pub fn page(model: &Model, reports: &[FileReport]) -> Result<String, String> {
    if let Some(refusal) = picture::refusal(model) {
        return Err(refusal);
    }
    let path = model.document().source.path.to_string_lossy();
    // A `<` could end the script element that holds the JSON.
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
