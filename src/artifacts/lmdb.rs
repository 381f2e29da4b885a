//! Finds values in an LMDB's `data.mdb`, in the layout of 64-bit little-endian machines.
//!
//! The LMDB library is not used, because it maps the file and crashes with SIGBUS if the file is truncated. This reader
//! checks every offset and takes no lock.

use std::io;
use std::ops::{Range, RangeInclusive};

use super::wire::{Extent, Wire, foreign};

const MAGIC: u64 = 0xBEEF_C0DE;
const PAGE_HEADER: usize = 16;
const BRANCH: u64 = 1;
const LEAF: u64 = 2;
const VALUE_OVERFLOWS: u64 = 1;
/// Limits the pages that are visited, because a damaged tree may contain a cycle.
const MOST_PAGES: usize = 2048;
/// Limits the depth of the tree. No real LMDB is this deep.
const MOST_LEVELS: usize = 32;

const PAGE_SIZES: RangeInclusive<u64> = 512..=1 << 16;
const NO_ROOT: u64 = u64::MAX;

// The byte range of each field within a page.
const PAGE_FLAGS: Range<usize> = 10..12;
const PAGE_SLOTS_END: Range<usize> = 12..14;
const META_MAGIC: Range<usize> = 16..20;
const META_PAGE_SIZE: Range<usize> = 40..44;
const META_ENTRIES: Range<usize> = 120..128;
const META_ROOT: Range<usize> = 128..136;
const META_TRANSACTION: Range<usize> = 144..152;
/// The page header is followed by one slot per node, which holds the node's offset.
const SLOT: Range<usize> = 0..2;

// The byte range of each field within a node. The node's key and value come after these fields.
const BRANCH_CHILD: Range<usize> = 0..6;
const LEAF_VALUE_LENGTH: Range<usize> = 0..4;
const LEAF_FLAGS: Range<usize> = 4..6;
const LEAF_KEY_LENGTH: Range<usize> = 6..8;
/// A value that is too large for its node is replaced by the number of the overflow page that holds it.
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

    /// Returns the offsets of the page's first `most` nodes.
    fn nodes(&self, most: usize) -> io::Result<Vec<usize>> {
        let slots = PAGE_HEADER..self.number(0, PAGE_SLOTS_END)? as usize;
        slots
            .step_by(SLOT.end)
            .take(most)
            .map(|slot| Ok(self.number(slot, SLOT)? as usize))
            .collect()
    }

    /// Returns the byte range of a leaf node's value in the file.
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

    /// Returns the newer of the two meta pages. Transactions write to them alternately.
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

/// Returns up to `most` consecutive values from position `share` in the database, where 0 is the start and 1 is the
/// end. It reads only one page on each level of the tree.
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

/// Returns the first `most` values in key order, which is the order in which Caffe reads them.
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
