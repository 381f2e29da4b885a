//! What the page's menus offer.

use serde_json::{Value, json};

use crate::analysis::memory::{Card, Platform};
use crate::analysis::targets::Target;
use crate::base::keyword::Keyword;

pub fn all() -> Value {
    let cards = Card::ALL
        .iter()
        .map(|card| json!({ "id": card.flag_value(), "name": card.title, "bytes": card.size() }));
    let mut cudas = Vec::from_iter(
        Card::ALL
            .iter()
            .map(|&card| Platform::new(Some(card), None).cuda),
    );
    cudas.sort();
    cudas.dedup();
    json!({
        "version": env!("CARGO_PKG_VERSION"),
        "cards": Value::from_iter(cards),
        "cudas": Value::from_iter(cudas.iter().map(ToString::to_string)),
        "targets": Target::words(),
    })
}
