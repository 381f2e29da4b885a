//! Parses bytes into a syntax tree with spans. It always returns a tree, even for invalid input, and knows nothing
//! about Caffe.

mod braces;
mod lexer;
pub mod literal;
mod parser;
mod pasted;
mod tree;

pub use lexer::{Token, TokenKind};
pub use tree::{Field, FieldId, Siblings, Tree, ValueKind};

use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Fix};
use crate::base::source::{Source, Span, StandIn, is_binary};

pub const MAX_DEPTH: usize = 100;
/// The parser stops after this many errors. A file with more errors is probably not a prototxt at all.
pub const MAX_FAULTS: usize = 200_000;

/// The limit on names, values and punctuation marks. It keeps a run within 1 GB of memory.
const MAX_TOKENS: usize = 12_000_000;

pub fn parse(source: &Source) -> Tree {
    let bytes = &source.bytes[..];
    if let Some(stand_in) = StandIn::of(bytes) {
        let finding = Finding::new(
            Span::at(0),
            format!("this is {}, not a prototxt", stand_in.noun()),
        )
        .help(format!("Caffe cannot parse it. {}", stand_in.remedy()));
        return Tree::refused(finding.of_kind(FaultKind::StandIn));
    }
    if is_binary(bytes) {
        let finding = Finding::new(Span::at(0), "this is a binary file, not prototxt text")
            .help("Caffe cannot parse it as text.")
            .on_command_line(
                "If it holds trained weights (.caffemodel), pass it with --weights.",
                None,
            );
        return Tree::refused(finding.of_kind(FaultKind::Encoding));
    }
    let mut tree = parser::parse(bytes, &[]);
    if !tree.is_balanced {
        tree = parser::parse(bytes, &braces::repairs(bytes));
    }
    if source.was_utf16 {
        let is_whole = !source
            .text(Span::new(0, bytes.len()))
            .contains(char::REPLACEMENT_CHARACTER);
        // The text is already UTF-8 in memory, so a fix with an empty edit is enough to rewrite the file as UTF-8.
        let finding = Finding::new(Span::at(0), "the file is saved as UTF-16")
            .help("Caffe cannot parse UTF-16. Save the file as UTF-8 without a BOM. A common cause is PowerShell's > operator, which writes UTF-16.")
            .fix(Fix::replace(Span::at(0), "", "Save as UTF-8").safe_if(is_whole));
        tree.faults.push(finding.of_kind(FaultKind::Encoding));
    }
    tree
}

/// Returns the tokens of a valid text, without its comments.
pub fn tokens(bytes: &[u8]) -> Vec<Token> {
    let mut lexer = lexer::Lexer::new(bytes);
    std::iter::repeat_with(|| lexer.next_token())
        .take_while(|token| token.kind != TokenKind::End)
        .collect()
}
