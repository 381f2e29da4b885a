//! Lists the options for the drop-down menus of caffelint's web page, such as the GPU names.

use std::collections::BTreeSet;

use serde::Serialize;

use crate::analysis::memory::{Card, Platform};
use crate::analysis::targets::Target;
use crate::base::keyword::Keyword;

#[derive(Serialize)]
pub struct Choices {
    version: &'static str,
    cards: Vec<CardChoice>,
    cudas: Vec<String>,
    targets: Vec<&'static str>,
}

#[derive(Serialize)]
struct CardChoice {
    id: String,
    name: &'static str,
    bytes: u64,
}

pub fn all() -> Choices {
    let choice = |card: &Card| CardChoice {
        id: card.flag_value(),
        name: card.title,
        bytes: card.size(),
    };
    let usual_cuda = |&card| Platform::new(Some(card), None).cuda;
    let cudas = BTreeSet::from_iter(Card::ALL.iter().map(usual_cuda));
    Choices {
        version: env!("CARGO_PKG_VERSION"),
        cards: Card::ALL.iter().map(choice).collect(),
        cudas: cudas.iter().map(ToString::to_string).collect(),
        targets: Target::words(),
    }
}
