//! Finds where an unbalanced file has a missing or an extra brace.
//!
//! Counting braces shows which top-level block is wrong. The indentation then shows where in that block the error is.

use super::lexer::{Lexer, Token, TokenKind};
use super::{MAX_DEPTH, MAX_FAULTS};

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Action {
    CloseBefore,
    OpenBefore,
    Drop,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Repair {
    /// The offset of the token that the repair applies to.
    pub offset: usize,
    pub action: Action,
    /// Whether the indentation confirms this repair.
    pub is_sure: bool,
}

#[derive(Clone, Copy, PartialEq)]
enum Role {
    /// The name that starts a block, even if its `{` is missing.
    Opens,
    Closes,
    Field,
}

#[derive(Clone, Copy)]
struct Mark<'a> {
    role: Role,
    name: &'a [u8],
    offset: usize,
    /// The indentation of the line that contains this brace or block name.
    indent: usize,
    starts_line: bool,
}

/// Returns the repairs that balance the braces, in file order.
pub fn repairs(bytes: &[u8]) -> Vec<Repair> {
    let mut repairs = Vec::new();
    let marks = marks(bytes, &mut repairs);
    let mut open: Vec<usize> = Vec::new();
    let mut last_block = 0;
    for (index, mark) in marks.iter().enumerate() {
        match mark.role {
            Role::Opens => {
                let restarts = |&outer: &usize| {
                    marks[outer].name == mark.name && mark.indent <= marks[outer].indent + 2
                };
                if let Some(depth) = open.iter().position(restarts) {
                    repairs.extend(missing(
                        &marks[open[depth]..index],
                        open.len() - depth,
                        mark.offset,
                    ));
                    open.truncate(depth);
                }
                if open.len() > MAX_DEPTH {
                    return Vec::new();
                }
                if open.is_empty() && (mark.starts_line && mark.indent <= marks[last_block].indent)
                {
                    last_block = index;
                }
                open.push(index);
            }
            Role::Closes if open.pop().is_none() => {
                repairs.push(surplus(&marks[last_block..=index]));
                last_block = index;
            }
            _ => {}
        }
    }
    if let Some(&outermost) = open.first() {
        repairs.extend(missing(&marks[outermost..], open.len(), bytes.len()));
    }
    repairs.sort();
    repairs.truncate(MAX_FAULTS);
    repairs
}

fn marks<'a>(bytes: &'a [u8], repairs: &mut Vec<Repair>) -> Vec<Mark<'a>> {
    use TokenKind::{Close, Colon, End, Open, Word};
    let mut lexer = Lexer::new(bytes);
    let mut window = [lexer.next_token(), lexer.next_token(), lexer.next_token()];
    let mut marks = Vec::<Mark>::new();
    let mut indent = 0;
    let mut previous = End;
    while window[0].kind != End {
        let [token, next, after] = window;
        if token.starts_line {
            indent = indentation(bytes, token);
        }
        let name = &bytes[token.span.range()];
        let offset = token.span.start();
        let mut mark = |role| {
            marks.push(Mark {
                role,
                name,
                offset,
                indent,
                starts_line: token.starts_line,
            })
        };
        match (token.kind, next.kind, after.kind) {
            (Word, Open(_), _) | (Word, Colon, Open(_)) => mark(Role::Opens),
            (Word, Word, Colon | Open(_)) | (Word, Close(_), _) if previous != Colon => {
                mark(Role::Opens);
                repairs.push(Repair {
                    offset: next.span.start(),
                    action: Action::OpenBefore,
                    is_sure: true,
                });
            }
            (Open(_), ..) if !matches!(previous, Word | Colon) => mark(Role::Opens),
            (Close(_), ..) => mark(Role::Closes),
            (Word, ..) if token.starts_line => mark(Role::Field),
            _ => {}
        }
        previous = token.kind;
        window = [next, after, lexer.next_token()];
    }
    marks
}

fn indentation(bytes: &[u8], token: Token) -> usize {
    let before = bytes[..token.span.start()]
        .iter()
        .rev()
        .take_while(|byte| matches!(byte, b' ' | b'\t'));
    before.map(|&byte| if byte == b'\t' { 4 } else { 1 }).sum()
}

/// Returns repairs that close `count` blocks. `marks` starts with the outermost unclosed block and ends before the
/// offset `end`.
fn missing(marks: &[Mark], count: usize, end: usize) -> Vec<Repair> {
    let mut offsets = Vec::new();
    let mut open = vec![marks[0].indent];
    for mark in &marks[1..] {
        let has_ended = |indent: usize| {
            mark.indent < indent || mark.indent == indent && mark.role != Role::Closes
        };
        while mark.starts_line
            && open.len() > 1
            && open.last().is_some_and(|&indent| has_ended(indent))
        {
            offsets.push(mark.offset);
            open.pop();
        }
        match mark.role {
            Role::Opens
                if mark.starts_line
                    && open.len() == 1
                    && mark.indent == open[0]
                    && offsets.len() < count =>
            {
                offsets.push(mark.offset);
            }
            Role::Opens => open.push(mark.indent),
            Role::Closes => drop(open.pop()),
            Role::Field => {}
        }
    }
    let is_sure = offsets.len() + open.len() == count || offsets.len() == count;
    let is_sure = is_sure && marks.iter().filter(|mark| mark.starts_line).count() > 1;
    if !is_sure {
        offsets.clear();
    }
    offsets.resize(count, end);
    offsets
        .into_iter()
        .map(|offset| Repair {
            offset,
            action: Action::CloseBefore,
            is_sure,
        })
        .collect()
}

/// Chooses which `}` to remove. `marks` ends with a `}` that closes no block.
fn surplus(marks: &[Mark]) -> Repair {
    let mut open = Vec::new();
    for mark in marks {
        match mark.role {
            Role::Opens => open.push(mark.indent),
            Role::Closes if open.pop().is_none_or(|indent| mark.indent > indent) => {
                return Repair {
                    offset: mark.offset,
                    action: Action::Drop,
                    is_sure: false,
                };
            }
            _ => {}
        }
    }
    Repair {
        offset: marks.last().map_or(0, |mark| mark.offset),
        action: Action::Drop,
        is_sure: false,
    }
}
