//! Tries many image sizes on a net that does not state its size. Each attempt rechecks only the layers whose input shapes change.

use std::ops::RangeInclusive;

use smallvec::SmallVec;

use super::Analysis;
use crate::base::fault::FaultKind;
use crate::base::shape::{Dim, IMAGE_AXES, Shape, shape};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::{Family, Operation, Repeats};

/// The maximum number of layer shape checks in one search over image sizes.
const MOST_WORK: usize = 400_000;
/// The most data layers to examine, and the most tops of each. Each one needs a walk over the whole net.
const MOST_SOURCES: usize = 16;

/// The result of trying one image size.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Trial {
    Works,
    /// This layer is the first whose bottoms do not fit together.
    Clash(NodeId),
    /// A blob is empty.
    TooSmall,
    /// A blob has more than INT_MAX values.
    TooLarge,
    /// This size was not tried, because the search reached `MOST_WORK`.
    NotTried,
}

pub struct Sweep<'s, 'a> {
    net: &'s Analysis<'a>,
    images: Vec<VersionId>,
    /// The shape of each blob version at the last size that was tried.
    shapes: Vec<Shape>,
    /// The result of each node's shape check, or `None` if its bottoms have changed since that check.
    trials: Vec<Option<Trial>>,
    work: usize,
}

impl<'s, 'a> Sweep<'s, 'a> {
    pub fn new(net: &'s Analysis<'a>, images: Vec<VersionId>) -> Self {
        Self {
            net,
            images,
            shapes: net.shapes.clone(),
            trials: vec![Some(Trial::Works); net.plans.len()],
            work: 0,
        }
    }

    pub fn square(&mut self, side: i64) -> Trial {
        self.at(side.into(), side.into())
    }

    /// Tries one image size. An unknown height or width never causes a failure.
    pub fn at(&mut self, height: Dim, width: Dim) -> Trial {
        let image = shape![Dim::UNKNOWN, Dim::UNKNOWN, height, width];
        for index in 0..self.images.len() {
            let version = self.images[index];
            self.set(version, self.net.shapes[version].merged(&image));
        }
        let mut repeats = Repeats::default();
        for id in 0..self.trials.len() {
            let trial = match self.trials[id] {
                Some(trial) => trial,
                None if self.work >= MOST_WORK => return Trial::NotTried,
                None => self.set_up(id, &mut repeats),
            };
            self.trials[id] = Some(trial);
            if trial != Trial::Works {
                return trial;
            }
        }
        Trial::Works
    }

    fn set(&mut self, version: VersionId, shape: Shape) {
        if self.shapes[version] != shape {
            self.shapes[version] = shape;
            if let Some(reader) = self.net.graph.versions[version].reader {
                self.trials[reader] = None;
            }
        }
    }

    fn set_up(&mut self, id: NodeId, repeats: &mut Repeats<'a>) -> Trial {
        let net = self.net;
        let node = net.graph.node(id);
        let Some(layer) = node.layer else {
            for &top in &node.tops {
                self.set(top, self.shapes[node.bottoms[0]].clone());
            }
            return Trial::Works;
        };
        if !net.plans[id].is_valid {
            // The memory estimate assumes that an unknown in-place layer keeps its blob's shape.
            if net.plans[id].is_approximate && net.graph.is_in_place(id, 0) {
                self.set(node.tops[0], self.shapes[node.bottoms[0]].clone());
            }
            return Trial::Works;
        }
        self.work += 1;
        let inputs: SmallVec<[&Shape; 4]> = node
            .bottoms
            .iter()
            .map(|&bottom| &self.shapes[bottom])
            .collect();
        let planned = repeats.set_up(layer, &inputs, net.conditions(id, layer));
        drop(inputs);
        let failure = planned.faults.iter().find_map(|fault| match fault.kind {
            FaultKind::Shape | FaultKind::DetectionHead => Some(Trial::Clash(id)),
            FaultKind::EmptyBlob => Some(Trial::TooSmall),
            FaultKind::HugeBlob => Some(Trial::TooLarge),
            _ => None,
        });
        for (&top, shape) in node
            .tops
            .iter()
            .zip(planned.tops)
            .filter(|_| failure.is_none())
        {
            self.set(top, shape.merged(&net.shapes[top]));
        }
        failure.unwrap_or(Trial::Works)
    }
}

/// Returns `Some(Some(side))` for the first side that works, `Some(None)` if no side works, and `None` if the search is
/// inconclusive.
pub fn first_that_works(
    sides: RangeInclusive<i64>,
    mut trial: impl FnMut(i64) -> Trial,
) -> Option<Option<i64>> {
    let mut last = Trial::NotTried;
    for side in sides {
        last = trial(side);
        match last {
            Trial::Works => return Some(Some(side)),
            Trial::NotTried => return None,
            Trial::TooLarge => break,
            Trial::Clash(_) | Trial::TooSmall => {}
        }
    }
    // The net may need a larger image than any that was tried.
    (last != Trial::TooSmall).then_some(None)
}

impl Analysis<'_> {
    /// The inputs that hold images of unknown height or width.
    pub fn open_images(&self) -> Vec<VersionId> {
        let mut images = Vec::new();
        let sources = self.layers().filter(|(_, layer)| layer.bottoms.is_empty());
        for (id, _) in sources.take(MOST_SOURCES) {
            for (slot, &top) in self
                .graph
                .node(id)
                .tops
                .iter()
                .enumerate()
                .take(MOST_SOURCES)
            {
                let shape = &self.shapes[top];
                let is_open = shape.count_of(2..IMAGE_AXES).get().is_none()
                    && shape.rank().is_none_or(|rank| rank == IMAGE_AXES);
                let is_read_as_images = slot == 0 && shape.rank().is_some() && !self.is_target(top);
                if is_open && (is_read_as_images || self.reaches_a_window(top)) {
                    images.push(top);
                }
            }
        }
        images
    }

    /// Returns true if the blob reaches a convolution or pooling layer without being reshaped.
    fn reaches_a_window(&self, version: VersionId) -> bool {
        let mut is_reached = vec![false; self.shapes.len()];
        is_reached[version] = true;
        for id in self.graph.node_ids() {
            let (node, plan) = (self.graph.node(id), &self.plans[id]);
            let mut reached = node.bottoms.iter().map(|&bottom| is_reached[bottom]);
            let is_reshaped = matches!(
                plan.family,
                Family::Dense | Family::Loss | Family::Detection
            ) || plan.operation == Operation::Reshape;
            if matches!(plan.family, Family::Convolution | Family::Pooling) {
                if reached.next() == Some(true) {
                    return true;
                }
            } else if (plan.is_valid || plan.is_approximate)
                && !is_reshaped
                && reached.any(|is_reached| is_reached)
            {
                for &top in &node.tops {
                    is_reached[top] = true;
                }
            }
        }
        false
    }
}
