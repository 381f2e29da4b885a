//! The parser, which turns tokens into a tree. Error recovery never skips a brace.

mod values;

use super::braces::{Action, Repair};
use super::lexer::{Lexer, Token, TokenKind as T};
use super::tree::{Field, FieldId, Tree, ValueKind};
use super::{MAX_DEPTH, MAX_TOKENS};
use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Fix};
use crate::base::source::Span;
use crate::base::wording::{clipped, grouped};

const PARSE_ERROR: &str = "Caffe stops here with a parse error.";

struct TooDeep(Span);

struct Parser<'a> {
    bytes: &'a [u8],
    lexer: Lexer<'a>,
    token: Token,
    lookahead: Token,
    /// The span of the last consumed token.
    previous: Span,
    repairs: &'a [Repair],
    /// True if error recovery has guessed where a missing or extra brace is, inside the current top-level field.
    has_guessed: bool,
    tree: Tree,
}

pub fn parse(bytes: &[u8], repairs: &[Repair]) -> Tree {
    let mut lexer = Lexer::new(bytes);
    let token = lexer.next_token();
    let lookahead = lexer.next_token();
    let tree = Tree {
        // Reserve generously: untouched capacity costs nothing, but growing the vector would copy every field.
        fields: Vec::with_capacity(bytes.len() / 10),
        is_balanced: true,
        ..Tree::default()
    };
    let mut parser = Parser {
        bytes,
        lexer,
        token,
        lookahead,
        previous: Span::at(0),
        repairs,
        has_guessed: false,
        tree,
    };
    let outcome = parser.file();
    if parser.lexer.count > MAX_TOKENS {
        let message = format!(
            "it exceeds the limit of {} names, values and punctuation marks",
            grouped(MAX_TOKENS)
        );
        return Tree {
            is_too_large: true,
            ..Tree::refused(Finding::new(Span::at(0), message).of_kind(FaultKind::Syntax))
        };
    }
    if let Err(TooDeep(span)) = outcome {
        let finding = Finding::new(
            span,
            format!("blocks are nested more than {MAX_DEPTH} deep"),
        )
        .help(
            "Look for missing closing braces. No Caffe model is nested this deeply, \
                 so caffelint does not read the file.",
        );
        return Tree::refused(finding.of_kind(FaultKind::Brace));
    }
    let Parser {
        lexer, mut tree, ..
    } = parser;
    tree.damage.extend(lexer.damage);
    Tree {
        faults: lexer.faults,
        comments: lexer.comments,
        ..tree
    }
}

impl Parser<'_> {
    fn advance(&mut self) -> Token {
        let next = self.lexer.next_token();
        self.previous = self.token.span;
        std::mem::replace(
            &mut self.token,
            std::mem::replace(&mut self.lookahead, next),
        )
    }

    fn eat(&mut self, kind: T) -> bool {
        let matches = self.token.kind == kind;
        if matches {
            self.advance();
        }
        matches
    }

    fn text(&self, span: Span) -> String {
        clipped(
            &String::from_utf8_lossy(&self.bytes[span.start()..span.end().min(span.start() + 400)]),
            60,
        )
    }

    fn report(&mut self, kind: FaultKind, finding: Finding) {
        self.lexer.faults.push(finding.of_kind(kind));
    }

    #[cold]
    fn damaged(&mut self, span: Span, message: String, advice: &str) {
        self.tree.damage.push(span.start());
        self.report(
            FaultKind::Syntax,
            Finding::new(span, message).help(format!("{PARSE_ERROR} {advice}")),
        );
    }

    /// If error recovery has planned `action` for a brace at the current token, consumes and returns that repair.
    fn repair(&mut self, action: Action) -> Option<Repair> {
        if self.repairs.is_empty() {
            None
        } else {
            self.due_repair(action)
        }
    }

    #[cold]
    fn due_repair(&mut self, action: Action) -> Option<Repair> {
        let offset = self.token.span.start();
        while let [first, rest @ ..] = self.repairs {
            if first.offset > offset || first.offset == offset && first.action != action {
                break;
            }
            self.repairs = rest;
            if first.offset == offset {
                self.has_guessed |= !first.is_sure;
                return Some(*first);
            }
        }
        None
    }

    fn at_field(&self) -> bool {
        self.token.kind == T::Word && matches!(self.lookahead.kind, T::Colon | T::Open(_))
    }

    fn file(&mut self) -> Result<(), TooDeep> {
        while self.token.kind != T::End {
            let start = self.token.span;
            if matches!(self.token.kind, T::Close(_)) {
                self.tree.is_balanced = false;
                self.surplus_brace();
            } else {
                self.field(0)?;
            }
            if std::mem::take(&mut self.has_guessed) {
                self.tree.misnested.push(start.to(self.previous));
                self.tree.damage.push(start.start());
            }
        }
        Ok(())
    }

    #[cold]
    fn surplus_brace(&mut self) {
        let span = self.advance().span;
        let finding = Finding::new(span, format!("this {} closes no block", self.text(span))).help(
            format!("{PARSE_ERROR} Delete this brace, or add the missing opening brace."),
        );
        self.report(FaultKind::Brace, finding);
    }

    fn field(&mut self, depth: usize) -> Result<(), TooDeep> {
        if self.token.kind != T::Word {
            return self.stray(depth);
        }
        let name = self.advance().span;
        if self.repair(Action::OpenBefore).is_some() {
            let finding = Finding::new(name, format!("{} has no opening {{", self.text(name)))
                .help(format!("{PARSE_ERROR} Add {{ after the name."));
            self.report(FaultKind::Brace, finding);
            return self.block_body(name, Span::at(name.end()), b'}', false, depth);
        }
        let has_colon = self.eat(T::Colon) || self.equals_sign();
        match self.token.kind {
            T::Open(_) => self.block(name, false, depth)?,
            T::ListOpen => self.list(name, has_colon, depth)?,
            _ if has_colon => self.scalar(name, false),
            T::Text | T::Number | T::Minus | T::Word
                if !self.token.starts_line && !self.at_field() && self.is_lone_value() =>
            {
                self.missing_colon(name);
                self.scalar(name, false);
            }
            _ => {
                self.skip_line();
                self.damaged(
                    name.to(self.previous),
                    format!("{} is not followed by : or {{", self.text(name)),
                    "Write name: value, or name { … }. If this is a comment, start it with #.",
                );
            }
        }
        if !self.eat(T::Comma) {
            self.eat(T::Semicolon);
        }
        Ok(())
    }

    /// Whether the current token is a single value. This distinguishes `pool MAX` (a missing colon) from a line of
    /// prose.
    fn is_lone_value(&self) -> bool {
        self.token.kind != T::Word
            || self.lookahead.starts_line
            || matches!(self.lookahead.kind, T::Close(_) | T::End)
    }

    fn equals_sign(&mut self) -> bool {
        let found = self.token.kind == T::Junk && self.bytes[self.token.span.start()] == b'=';
        if found {
            let span = self.advance().span;
            let finding = Finding::new(span, "found = instead of :")
                .help(format!("{PARSE_ERROR} Write the field as name: value."))
                .fix(Fix::replace(span, ":", "Write :"));
            self.report(FaultKind::Syntax, finding);
        }
        found
    }

    #[cold]
    fn missing_colon(&mut self, name: Span) {
        let finding = Finding::new(
            name,
            format!(
                "the field {} needs a colon before its value",
                self.text(name)
            ),
        )
        .help(format!("{PARSE_ERROR} Add a colon after the name."))
        .fix(Fix::replace(Span::at(name.end()), ":", "Add the colon"));
        self.report(FaultKind::Syntax, finding);
    }

    fn skip_line(&mut self) {
        while !self.token.starts_line
            && !self.at_field()
            && !matches!(self.token.kind, T::Open(_) | T::Close(_) | T::End)
        {
            self.advance();
        }
    }

    /// Reports and skips a token that cannot start a field.
    #[cold]
    fn stray(&mut self, depth: usize) -> Result<(), TooDeep> {
        let first = self.token;
        if matches!(first.kind, T::Open(_)) {
            self.damaged(
                first.span,
                "this block has no name".into(),
                "Put the field's name before the brace, or delete the brace.",
            );
            let kept = self.tree.fields.len();
            self.block(first.span, false, depth)?;
            self.tree.fields.truncate(kept);
            return Ok(());
        }
        let follows_comma = self.bytes[self.previous.range()] == *b",";
        self.advance();
        self.skip_line();
        let advice = match first.kind {
            T::Reported => {
                self.tree.damage.push(first.span.start());
                return Ok(());
            }
            T::Number if follows_comma => {
                "Use a dot as the decimal point. To give several values, put them in brackets: [1, 2]."
            }
            T::ListOpen => {
                "If this is a list, put the field's name and a colon before it. Caffe \
                     does not use protobuf extensions."
            }
            _ => "Delete this text, or put # in front of it if it is a comment.",
        };
        let span = first.span.to(self.previous);
        self.damaged(
            span,
            format!("expected a field's name, found {}", self.text(span)),
            advice,
        );
        Ok(())
    }

    fn push(&mut self, name: Span, value: Span, kind: ValueKind, in_list: bool) {
        let next = self.tree.fields.len() as FieldId + 1;
        self.tree.fields.push(Field {
            name,
            value,
            next,
            kind,
            in_list,
            is_plain: false,
        });
        if kind == ValueKind::Broken {
            self.tree.damage.push(name.start());
        }
    }

    fn block(&mut self, name: Span, in_list: bool, depth: usize) -> Result<(), TooDeep> {
        let opener = self.advance();
        let closer = if opener.kind == T::Open(b'>') {
            b'>'
        } else {
            b'}'
        };
        self.block_body(name, opener.span, closer, in_list, depth)
    }

    fn block_body(
        &mut self,
        name: Span,
        opener: Span,
        closer: u8,
        in_list: bool,
        depth: usize,
    ) -> Result<(), TooDeep> {
        if depth >= MAX_DEPTH {
            return Err(TooDeep(opener));
        }
        let index = self.tree.fields.len();
        self.push(name, opener, ValueKind::Block, in_list);
        let end = loop {
            if self.repair(Action::CloseBefore).is_some() || self.token.kind == T::End {
                self.tree.is_balanced = false;
                self.unclosed(name.to(opener), closer);
                // Extend the block to the next token, so that an editor's cursor in an unfinished block counts as
                // inside it.
                break Span::at(self.token.span.start());
            } else if self.repair(Action::Drop).is_some() {
                self.surplus_brace();
            } else if let T::Close(found) = self.token.kind {
                let span = self.advance().span;
                if found != closer {
                    let message = format!(
                        "{} must be closed by {}",
                        self.text(name.to(opener)),
                        char::from(closer)
                    );
                    self.report(
                        FaultKind::Brace,
                        Finding::new(span, message)
                            .related(opener, "opened here")
                            .help(PARSE_ERROR),
                    );
                }
                break span;
            } else {
                self.field(depth + 1)?;
            }
        };
        let next = self.tree.fields.len() as FieldId;
        self.tree.fields[index] = Field {
            value: opener.to(end),
            next,
            ..self.tree.fields[index]
        };
        Ok(())
    }

    #[cold]
    fn unclosed(&mut self, head: Span, closer: u8) {
        let closer = char::from(closer);
        let name = self.text(head);
        let message = format!(
            "the {} block has no closing {closer}",
            name.trim_end_matches(['{', '<', ':', ' ', '\t', '\r', '\n'])
        );
        let finding = Finding::new(self.previous, message)
            .label(format!("{closer} belongs after this"))
            .related(head, "opened here")
            .help(
                "Caffe reads the fields that follow as part of this block, and stops \
                 with a parse error further down. Add the missing brace.",
            );
        self.report(FaultKind::Brace, finding);
    }
}
