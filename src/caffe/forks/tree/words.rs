//! Finds the string values that a fork accepts for its solver and filler settings, by looking for comparisons in its
//! sources.

use std::path::Path;

use super::SourceListing;
use super::sources::text_of;
use super::tokens::tokens;
use crate::base::files::Files;

const SOLVER_FIELDS: [&str; 4] = [
    "lr_policy",
    "regularization_type",
    "eval_type",
    "ap_version",
];
const MOST_SOLVER_FILES: usize = 64;

/// Pairs of a field name and a value that the field accepts.
pub type Words = Vec<(&'static str, String)>;

pub fn of_fillers(files: &dyn Files, root: &Path) -> Words {
    let text = text_of(files, &root.join("include/caffe/filler.hpp"));
    let fillers = compared_with(&tokens(&text), "type").into_iter();
    fillers.map(|word| ("filler", word)).collect()
}

pub fn of_solvers(listing: &dyn SourceListing, root: &Path) -> Words {
    let files = listing.files();
    let mut paths = listing.sources_below(&root.join("src/caffe/solvers"), 1, &|_| false);
    paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "cpp"));
    paths.truncate(MOST_SOLVER_FILES);
    paths.push(root.join("src/caffe/solver.cpp"));
    paths.push(root.join("src/caffe/util/bbox_util.cpp"));
    let mut words = Words::new();
    for path in paths {
        let text = text_of(files, &path);
        let tokens = tokens(&text);
        for field in SOLVER_FIELDS {
            words.extend(
                compared_with(&tokens, field)
                    .into_iter()
                    .map(|word| (field, word)),
            );
        }
        words.extend(solver_types(&tokens).into_iter().map(|word| ("type", word)));
    }
    words
}

/// Returns each string `word` that appears in `name == "word"` or `name() == "word"`.
fn compared_with(tokens: &[&str], name: &str) -> Vec<String> {
    let mut words = Vec::new();
    for at in (0..tokens.len()).filter(|&at| tokens[at] == name) {
        if let ["=", "=", literal, ..] | ["(", ")", "=", "=", literal, ..] = tokens[at + 1..]
            && let Some(word) = literal.strip_prefix('"')
        {
            words.push(word.trim_end_matches('"').to_owned());
        }
    }
    words
}

fn solver_types(tokens: &[&str]) -> Vec<String> {
    let mut types = Vec::new();
    for window in tokens.windows(3) {
        if let [
            "REGISTER_SOLVER_CLASS" | "REGISTER_SOLVER_CREATOR",
            "(",
            name,
        ] = *window
        {
            types.push(name.to_owned());
        }
    }
    types
}
