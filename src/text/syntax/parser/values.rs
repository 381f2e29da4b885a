//! Parses lists and scalar values.

use super::{PARSE_ERROR, Parser, TooDeep};
use crate::base::fault::FaultKind;
use crate::base::finding::{Finding, Fix};
use crate::base::source::Span;
use crate::text::syntax::lexer::TokenKind as T;
use crate::text::syntax::literal;
use crate::text::syntax::tree::{Field, FieldId, ValueKind};

impl Parser<'_> {
    pub(super) fn list(
        &mut self,
        name: Span,
        has_colon: bool,
        depth: usize,
    ) -> Result<(), TooDeep> {
        let opener = self.advance().span;
        if self.eat(T::ListClose) {
            self.push(name, opener.to(self.previous), ValueKind::EmptyList, true);
            return Ok(());
        }
        if !has_colon && !matches!(self.token.kind, T::Open(_)) {
            self.missing_colon(name);
        }
        loop {
            match self.token.kind {
                T::Open(_) => self.block(name, true, depth)?,
                _ => self.scalar(name, true),
            }
            if !self.eat(T::Comma) {
                break;
            }
            if self.token.kind == T::ListClose {
                let finding = Finding::new(self.previous, "a list may not end with a comma")
                    .help(format!("{PARSE_ERROR} Delete the comma."))
                    .fix(Fix::replace(self.previous, "", "Delete the comma"));
                self.report(FaultKind::Syntax, finding);
                break;
            }
        }
        if !self.eat(T::ListClose) {
            self.skip_line();
            self.damaged(
                opener,
                "this list is not closed by ]".into(),
                "Separate the values with commas, and end with ].",
            );
        }
        Ok(())
    }

    pub(super) fn scalar(&mut self, name: Span, in_list: bool) {
        let first = self.token;
        if first.is_plain && self.lookahead.kind != T::Text {
            let value = self.advance().span;
            let next = self.tree.fields.len() as FieldId + 1;
            return self.tree.fields.push(Field {
                name,
                value,
                next,
                kind: ValueKind::Text,
                in_list,
                is_plain: true,
            });
        }
        let can_be_value = matches!(
            first.kind,
            T::Word | T::Number | T::Text | T::Minus | T::Junk | T::Reported
        );
        if !can_be_value
            || self.at_field() && (first.starts_line || first.span.start() > self.previous.end())
        {
            self.damaged(
                name,
                format!("the field {} has no value", self.text(name)),
                "Add a value, or delete the field.",
            );
            return self.push(
                name,
                Span::at(self.previous.end()),
                ValueKind::Broken,
                in_list,
            );
        }
        self.advance();
        let is_signed = first.kind == T::Minus && matches!(self.token.kind, T::Number | T::Word);
        let last = if is_signed { self.advance() } else { first };
        let kind = match last.kind {
            T::Text => {
                while self.eat(T::Text) {}
                return self.push(name, first.span.to(self.previous), ValueKind::Text, in_list);
            }
            T::Word => ValueKind::Word,
            T::Number if literal::is_number(&self.bytes[last.span.range()]) => ValueKind::Number,
            _ => ValueKind::Broken,
        };
        let mut is_reported = first.kind == T::Reported;
        while self.token.span.start() == self.previous.end()
            && matches!(
                self.token.kind,
                T::Word | T::Number | T::Text | T::Minus | T::Junk | T::Reported
            )
        {
            let clinging = self.advance();
            is_reported |= clinging.kind == T::Reported
                || self
                    .lexer
                    .damage
                    .binary_search(&clinging.span.start())
                    .is_ok();
        }
        let value = first.span.to(self.previous);
        let kind = if self.previous == last.span {
            kind
        } else {
            ValueKind::Broken
        };
        if kind == ValueKind::Broken && !is_reported {
            self.bad_value(value);
        }
        self.push(name, value, kind, in_list);
    }

    #[cold]
    fn bad_value(&mut self, value: Span) {
        let text = self.text(value);
        let (noun, advice) = match self.bytes[value.range()] {
            [b'0', b'0'..=b'9', ..] => (
                "number",
                "Remove the leading 0, which makes the number octal.",
            ),
            [b'+', ..] => ("number", "Leave out the plus sign."),
            [b'0'..=b'9' | b'-', ..] => (
                "number",
                "Write one plain number, with no unit or arithmetic. Text needs quotes.",
            ),
            _ => ("value", "A name or a path needs quotes around it."),
        };
        self.damaged(value, format!("{text} is not a valid {noun}"), advice);
    }
}
