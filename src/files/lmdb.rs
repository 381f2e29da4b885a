//! Finds the first values in an LMDB's `data.mdb`, as 64-bit little-endian machines write it.
//!
//! The LMDB library maps the file, and dies of SIGBUS on a truncated one. This checks every offset, and takes no lock.

use std::io;

use super::wire::{Extent, Wire, foreign};

const MAGIC: u64 = 0xBEEF_C0DE;
const PAGE_HEADER: usize = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
const VALUE_OVERFLOWS: u64 = 1;
/// Ends the walk of a damaged tree that has a cycle.
const MOST_PAGES: usize = 512;

struct Page(Vec<u8>);

impl Page {
    fn read(wire: &mut Wire, start: u64, size: u64) -> io::Result<Self> {
        Ok(Self(wire.bytes(wire.extent(start, size)?, size)?))
    }

    fn number(&self, at: usize, width: usize) -> io::Result<u64> {
        let bytes = self.0.get(at..at + width).ok_or_else(foreign)?;
        Ok(bytes
            .iter()
            .rev()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }
}

struct Meta {
    page_size: u64,
    root: u64,
    transaction: u64,
}

fn meta(wire: &mut Wire, start: u64) -> io::Result<Meta> {
    let page = Page::read(wire, start, 152)?;
    let meta = Meta {
        page_size: page.number(40, 4)?,
        root: page.number(128, 8)?,
        transaction: page.number(144, 8)?,
    };
    if page.number(16, 4)? == MAGIC && (512..=1 << 16).contains(&meta.page_size) {
        Ok(meta)
    } else {
        Err(foreign())
    }
}

/// In the order of their keys, which is Caffe's.
pub fn first_values(wire: &mut Wire, most: usize) -> io::Result<Vec<Extent>> {
    let first = meta(wire, 0)?;
    let second = meta(wire, first.page_size)?;
    let Meta {
        page_size, root, ..
    } = if second.transaction > first.transaction {
        second
    } else {
        first
    };
    if root == u64::MAX {
        return Err(io::Error::other("it has no records"));
    }
    let (mut waiting, mut values) = (vec![root], Vec::new());
    for _ in 0..MOST_PAGES {
        let Some(number) = waiting.pop().filter(|_| values.len() < most) else {
            break;
        };
        let start = number.saturating_mul(page_size);
        let page = Page::read(wire, start, page_size)?;
        let slots = (PAGE_HEADER..page.number(12, 2)? as usize)
            .step_by(2)
            .take(most);
        let nodes = slots
            .map(|slot| Ok(page.number(slot, 2)? as usize))
            .collect::<io::Result<Vec<_>>>()?;
        match page.number(10, 2)? & (BRANCH | LEAF) {
            BRANCH => {
                for &node in nodes.iter().rev() {
                    waiting.push(page.number(node, 6)?);
                }
            }
            LEAF => {
                for node in nodes {
                    let data = node + 8 + page.number(node + 6, 2)? as usize;
                    let at = match page.number(node + 4, 2)? & VALUE_OVERFLOWS {
                        0 => start + data as u64,
                        _ => page
                            .number(data, 8)?
                            .saturating_mul(page_size)
                            .saturating_add(PAGE_HEADER as u64),
                    };
                    values.push(wire.extent(at, page.number(node, 4)?)?);
                }
            }
            _ => return Err(foreign()),
        }
    }
    values.truncate(most);
    Ok(values)
}
