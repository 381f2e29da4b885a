//! Fixes that add a field to a block.

use super::Block;
use crate::base::finding::Fix;
use crate::base::source::{Span, decode};
use crate::text::syntax::Field;

impl Block<'_> {
    /// Returns a fix that adds a field at the start of this block, indented like the first existing field.
    /// The fix needs `--unsafe-fixes`. Returns `None` if the chosen fork's schema lacks the field.
    pub fn insertion(self, name: &str, value: &str) -> Option<Fix> {
        if !self.takes(name) {
            return None;
        }
        let source = &self.document.source;
        let field = format!("{name}: {value}");
        let title = format!("Add {field}");
        let Some((_, first, _)) = self.fields().next() else {
            let end = Span::at(self.span().end().saturating_sub(1));
            return Some(Fix::replace(end, format!("{field} "), title).safe_if(false));
        };
        let line = source.lines().around(first.name.start());
        let before = &source.bytes[line.start()..first.name.start()];
        let gap = if before.trim_ascii().is_empty() {
            format!("{}{}", source.newline(), decode(before))
        } else {
            " ".to_owned()
        };
        Some(
            Fix::replace(Span::at(first.name.start()), format!("{field}{gap}"), title)
                .safe_if(false),
        )
    }

    /// Like `insertion`, but adds the field after the block's last field.
    pub fn appended(self, name: &str, value: &str) -> Option<Fix> {
        match self.field_ids().last() {
            Some(last) => self.insertion_behind(self.document.tree.field(last), name, value),
            None => self.insertion(name, value),
        }
    }

    /// Like `insertion`, but adds the field after the field named `earlier`.
    pub fn insertion_after(self, earlier: &str, name: &str, value: &str) -> Option<Fix> {
        let (_, field, _) = self.fields().find(|(.., known)| known.name == earlier)?;
        self.insertion_behind(field, name, value)
    }

    fn insertion_behind(self, earlier: &Field, name: &str, value: &str) -> Option<Fix> {
        if earlier.in_list || !self.takes(name) {
            return self.insertion(name, value);
        }
        let source = &self.document.source;
        let colon = if value.starts_with('{') { "" } else { ":" };
        let field = format!("{name}{colon} {value}");
        let (start, end) = (earlier.name.start(), earlier.value.end());
        let before = &source.bytes[source.lines().around(start).start()..start];
        let after = source.bytes[end..source.lines().around(end).end()].trim_ascii_end();
        let has_own_line =
            before.trim_ascii().is_empty() && matches!(after.trim_ascii_start(), [] | [b'#', ..]);
        let (at, gap) = if has_own_line {
            let gap = format!("{}{}", source.newline(), decode(before));
            (end + after.len(), gap)
        } else {
            (end, " ".to_owned())
        };
        let title = format!("Add {field}");
        Some(Fix::replace(Span::at(at), gap + &field, title).safe_if(false))
    }
}
