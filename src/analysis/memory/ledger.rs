//! Sums GPU allocations by kind, by layer and over time.

use std::collections::BTreeSet;

use super::overhead;
use crate::base::shape::Dim;
use crate::caffe::graph::NodeId;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Kind {
    Blobs,
    Gradients,
    Weights,
    LayerBuffers,
    Solver,
    TestNet,
}

impl Kind {
    pub const ALL: [Self; 6] = [
        Self::Blobs,
        Self::Gradients,
        Self::Weights,
        Self::LayerBuffers,
        Self::Solver,
        Self::TestNet,
    ];

    pub fn name(self) -> &'static str {
        [
            "blobs",
            "gradients",
            "weights",
            "layer buffers",
            "solver",
            "test net",
        ][self as usize]
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Moment {
    Setup,
    Test,
    Forward,
    Backward,
    Update,
}

impl Moment {
    /// Returns a phrase that can follow "Caffe runs out of memory".
    pub fn when(self) -> &'static str {
        [
            "while it builds the net",
            "in its first test",
            "in its first forward pass",
            "in its first backward pass",
            "in its first weight update",
        ][self as usize]
    }
}

/// The layer that an allocation belongs to, as (index in `Job::nets`, node).
pub type Owner = (usize, NodeId);

#[derive(Default)]
pub struct Ledger {
    pub by_kind: [u64; 6],
    /// The allocated bytes, indexed by net and then by node.
    pub by_node: Vec<Vec<u64>>,
    /// The peak memory at the end of each step of the run, including allocator rounding.
    pub timeline: Vec<(Moment, u64)>,
    /// The bytes that the allocator adds by rounding sizes up.
    pub rounding: u64,
    /// The nodes that have a buffer of unknown size. If there are any, every total is a lower bound.
    pub unknown: BTreeSet<Owner>,
    held: u64,
    /// The largest temporary buffer so far, and its kind.
    temporary: Option<(u64, Kind)>,
}

impl Ledger {
    pub fn allocate(&mut self, (net, node): Owner, kind: Kind, values: Dim) {
        let bytes = self.bytes((net, node), values);
        for total in [
            &mut self.held,
            &mut self.by_kind[kind_in(net, kind) as usize],
            &mut self.by_node[net][node],
        ] {
            *total = total.saturating_add(bytes);
        }
        self.rounding = self.rounding.saturating_add(overhead::rounding(bytes));
    }

    /// Records a temporary buffer. The largest one adds to the peak, because from the second iteration on, all other
    /// buffers are allocated already.
    pub fn borrow(&mut self, owner: Owner, values: Dim) {
        let bytes = self.bytes(owner, values);
        if self.temporary.is_none_or(|(largest, _)| largest < bytes) {
            self.temporary = Some((bytes, kind_in(owner.0, Kind::LayerBuffers)));
        }
    }

    fn bytes(&mut self, owner: Owner, values: Dim) -> u64 {
        if values.get().is_none() {
            self.unknown.insert(owner);
        }
        values
            .get()
            .and_then(|values| u64::try_from(values).ok())
            .unwrap_or(0)
            .saturating_mul(4)
    }

    pub fn peak(&self) -> u64 {
        self.held
            .saturating_add(self.temporary.map_or(0, |(bytes, _)| bytes))
    }

    pub fn of_kind(&self, kind: Kind) -> u64 {
        let temporary = self
            .temporary
            .filter(|(_, of)| *of == kind)
            .map_or(0, |(bytes, _)| bytes);
        self.by_kind[kind as usize].saturating_add(temporary)
    }

    pub fn end(&mut self, moment: Moment) {
        self.timeline
            .push((moment, self.peak().saturating_add(self.rounding)));
    }
}

fn kind_in(net: usize, kind: Kind) -> Kind {
    if net == 0 { kind } else { Kind::TestNet }
}
