use std::ops::Range;

/// A range of bytes in one file. The limit on file size lets the offsets fit in 32 bits.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Hash, PartialOrd, Ord)]
pub struct Span {
    start: u32,
    end: u32,
}

impl Span {
    pub fn new(start: usize, end: usize) -> Self {
        Self {
            start: start as u32,
            end: end as u32,
        }
    }

    pub fn at(offset: usize) -> Self {
        Self::new(offset, offset)
    }

    pub fn start(self) -> usize {
        self.start as usize
    }

    pub fn end(self) -> usize {
        self.end as usize
    }

    pub fn range(self) -> Range<usize> {
        self.start()..self.end()
    }

    /// Returns the span from the start of this span to the end of `later`.
    pub fn to(self, later: Self) -> Self {
        Self {
            start: self.start,
            end: later.end.max(self.end),
        }
    }

    /// Whether the span contains `offset`. The end counts too, because the cursor is there after the user types a word.
    pub fn touches(self, offset: usize) -> bool {
        (self.start()..=self.end()).contains(&offset)
    }
}

/// A value together with its span in the file.
#[derive(Clone, Copy, Debug, PartialEq)]
pub struct Spanned<T> {
    pub value: T,
    pub span: Span,
}
