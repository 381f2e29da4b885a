//! Finds values in an LMDB's `data.mdb`, as 64-bit little-endian machines write it.
//!
//! The LMDB library maps the file, and dies of SIGBUS on a truncated one. This checks every offset, and takes no lock.

use std::io;
use std::ops::{Range, RangeInclusive};

use super::wire::{Extent, Wire, foreign};

const MAGIC: u64 = 0xBEEF_C0DE;
const PAGE_HEADER: usize = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
const VALUE_OVERFLOWS: u64 = 1;
/// Ends the walk of a damaged tree that has a cycle.
const MOST_PAGES: usize = 2048;
/// No real tree is deeper.
const MOST_LEVELS: usize = 32;

const PAGE_SIZES: RangeInclusive<u64> = 512..=1 << 16;
const NO_ROOT: u64 = u64::MAX;

// Where each number lies in a page.
const PAGE_FLAGS: Range<usize> = 10..12;
const PAGE_SLOTS_END: Range<usize> = 12..14;
const META_MAGIC: Range<usize> = 16..20;
const META_PAGE_SIZE: Range<usize> = 40..44;
const META_ENTRIES: Range<usize> = 120..128;
const META_ROOT: Range<usize> = 128..136;
const META_TRANSACTION: Range<usize> = 144..152;
/// After the header, a slot for each node says where it starts.
const SLOT: Range<usize> = 0..2;

// Where each number lies in a node. Its key and then its value follow.
const BRANCH_CHILD: Range<usize> = 0..6;
const LEAF_VALUE_LENGTH: Range<usize> = 0..4;
const LEAF_FLAGS: Range<usize> = 4..6;
const LEAF_KEY_LENGTH: Range<usize> = 6..8;
/// Stands in place of a value that overflows.
const OVERFLOW_PAGE: Range<usize> = 0..8;

struct Page {
    start: u64,
    bytes: Vec<u8>,
}

impl Page {
    fn read(wire: &mut Wire, start: u64, size: u64) -> io::Result<Self> {
        let bytes = wire.bytes(wire.extent(start, size)?, size)?;
        Ok(Self { start, bytes })
    }

    fn number(&self, base: usize, place: Range<usize>) -> io::Result<u64> {
        let bytes = self
            .bytes
            .get(base + place.start..base + place.end)
            .ok_or_else(foreign)?;
        Ok(bytes
            .iter()
            .rev()
            .fold(0, |number, byte| number << 8 | u64::from(*byte)))
    }

    /// Where its first nodes start.
    fn nodes(&self, most: usize) -> io::Result<Vec<usize>> {
        let slots = PAGE_HEADER..self.number(0, PAGE_SLOTS_END)? as usize;
        slots
            .step_by(SLOT.end)
            .take(most)
            .map(|slot| Ok(self.number(slot, SLOT)? as usize))
            .collect()
    }

    /// Where a leaf node's value lies in the file.
    fn value(&self, wire: &Wire, node: usize) -> io::Result<Extent> {
        let after_key = node + LEAF_KEY_LENGTH.end + self.number(node, LEAF_KEY_LENGTH)? as usize;
        let start = if self.number(node, LEAF_FLAGS)? & VALUE_OVERFLOWS == 0 {
            self.start + after_key as u64
        } else {
            self.number(after_key, OVERFLOW_PAGE)?
                .saturating_mul(self.bytes.len() as u64)
                .saturating_add(PAGE_HEADER as u64)
        };
        wire.extent(start, self.number(node, LEAF_VALUE_LENGTH)?)
    }
}

struct Meta {
    page_size: u64,
    entries: u64,
    root: u64,
    transaction: u64,
}

impl Meta {
    fn read(wire: &mut Wire, start: u64) -> io::Result<Self> {
        let page = Page::read(wire, start, META_TRANSACTION.end as u64)?;
        let page_size = page.number(0, META_PAGE_SIZE)?;
        if page.number(0, META_MAGIC)? != MAGIC || !PAGE_SIZES.contains(&page_size) {
            return Err(foreign());
        }
        Ok(Self {
            page_size,
            entries: page.number(0, META_ENTRIES)?,
            root: page.number(0, META_ROOT)?,
            transaction: page.number(0, META_TRANSACTION)?,
        })
    }

    /// Transactions write the first two pages in turn.
    fn latest(wire: &mut Wire) -> io::Result<Self> {
        let first = Self::read(wire, 0)?;
        let second = Self::read(wire, first.page_size)?;
        if second.transaction > first.transaction {
            Ok(second)
        } else {
            Ok(first)
        }
    }
}

pub fn count(wire: &mut Wire) -> io::Result<u64> {
    Ok(Meta::latest(wire)?.entries)
}

/// At most `most` neighbours from about `share` of the way through, which is from 0 to 1. It reads one page of each level.
pub fn values_at(wire: &mut Wire, mut share: f64, most: usize) -> io::Result<Vec<Extent>> {
    let meta = Meta::latest(wire)?;
    let mut number = meta.root;
    for _ in 0..MOST_LEVELS {
        let page = Page::read(wire, number.saturating_mul(meta.page_size), meta.page_size)?;
        let nodes = page.nodes(usize::MAX)?;
        let last = nodes.len().checked_sub(1).ok_or_else(foreign)?;
        let place = share * nodes.len() as f64;
        let index = (place as usize).min(last);
        share = place - index as f64;
        match page.number(0, PAGE_FLAGS)? & (BRANCH | LEAF) {
            BRANCH => number = page.number(nodes[index], BRANCH_CHILD)?,
            LEAF => {
                let first = index.min(nodes.len().saturating_sub(most));
                let chosen = nodes[first..].iter().take(most);
                return chosen.map(|&node| page.value(wire, node)).collect();
            }
            _ => break,
        }
    }
    Err(foreign())
}

/// In the order of their keys, which is Caffe's.
pub fn first_values(wire: &mut Wire, most: usize) -> io::Result<Vec<Extent>> {
    let meta = Meta::latest(wire)?;
    if meta.root == NO_ROOT {
        return Err(io::Error::other("it has no records"));
    }
    let mut waiting = vec![meta.root];
    let mut values = Vec::new();
    for _ in 0..MOST_PAGES {
        if values.len() >= most {
            break;
        }
        let Some(number) = waiting.pop() else { break };
        let page = Page::read(wire, number.saturating_mul(meta.page_size), meta.page_size)?;
        let nodes = page.nodes(most)?;
        match page.number(0, PAGE_FLAGS)? & (BRANCH | LEAF) {
            BRANCH => {
                for &node in nodes.iter().rev() {
                    waiting.push(page.number(node, BRANCH_CHILD)?);
                }
            }
            LEAF => {
                for node in nodes {
                    values.push(page.value(wire, node)?);
                }
            }
            _ => return Err(foreign()),
        }
    }
    values.truncate(most);
    Ok(values)
}
