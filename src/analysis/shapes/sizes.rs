//! For a net whose branches have mismatched sizes, finds nearby input sizes at which they match.

use rustc_hash::FxHashMap;

use super::{Analysis, wording};
use crate::base::fault::FaultKind;
use crate::base::shape::{Dim, Shape};

use crate::caffe::layers::{Family, Operation};

const HEIGHT: usize = 2;
const WIDTH: usize = 3;
/// How many sizes to try in each direction. This is enough for a net that halves its input six times.
const REACH: i64 = 64;
/// Skip the search for a valid input size in nets with more nodes than this, because each attempt analyses the whole net.
const MOST_NODES: usize = 3000;

/// The input sizes nearest to the given one at which the net works.
pub(super) struct WorkingSizes {
    /// The height and width that the net has now.
    pub given: (i64, i64),
    pub heights: Vec<i64>,
    pub widths: Vec<i64>,
    /// `(step, remainder)` if the working sizes are `step * n + remainder`.
    pub pattern: Option<(i64, i64)>,
}

impl Analysis<'_> {
    /// Adds the nearest working input sizes to the first shape mismatch, if the input size causes it. If the input size
    /// is unknown, it looks for an error that occurs at every size.
    pub fn with_working_sizes(mut self) -> Self {
        if let Some((index, mut diagnosis)) = self.first_mismatch.take() {
            diagnosis.working_sizes = Search::new(&self).and_then(Search::working_sizes);
            self.faults[index] = wording::word(&self, &diagnosis);
        }
        self.add_fault_of_every_size();
        self
    }

    fn has_clash_in_size(&self) -> bool {
        self.layers().any(|(id, layer)| {
            let sides = |slot| self.bottom_shape(id, slot).tail(HEIGHT);
            let joins =
                self.plans[id].family == Family::Plumbing || self.computes(id, Operation::Eltwise);
            joins
                && !self.plans[id].is_valid
                && (1..layer.bottoms.len()).any(|slot| sides(slot).differs(&sides(0)))
        })
    }
}

struct Search<'s, 'a> {
    net: &'s Analysis<'a>,
    height: i64,
    width: i64,
    /// The names of the image input and of other inputs with the same height and width, such as masks.
    inputs: Vec<&'a str>,
    squares: FxHashMap<i64, bool>,
}

impl<'s, 'a> Search<'s, 'a> {
    fn new(net: &'s Analysis<'a>) -> Option<Self> {
        let image = net.top_shape(net.batch?.node, 0);
        if net.plans.len() > MOST_NODES
            || image.rank() != Some(WIDTH + 1)
            || !net.has_clash_in_size()
        {
            return None;
        }
        let mut inputs = Vec::new();
        for (id, layer) in net.layers().filter(|(_, layer)| layer.bottoms.is_empty()) {
            for (slot, top) in layer.tops.iter().enumerate() {
                let shape = net.top_shape(id, slot);
                if shape.rank() == image.rank() && !shape.tail(HEIGHT).differs(&image.tail(HEIGHT))
                {
                    inputs.push(&*top.value);
                }
            }
        }
        Some(Self {
            net,
            height: image.dim(HEIGHT).get()?,
            width: image.dim(WIDTH).get()?,
            inputs,
            squares: FxHashMap::default(),
        })
    }

    fn works(&self, height: i64, width: i64) -> bool {
        let shape: Shape = [Dim::UNKNOWN, Dim::UNKNOWN, height.into(), width.into()]
            .into_iter()
            .collect();
        let resized = self.net.again(|overrides| {
            for name in &self.inputs {
                overrides.shapes.insert((*name).to_owned(), shape.clone());
            }
        });
        resized.abort_count() == 0
            && resized
                .faults
                .iter()
                .all(|fault| fault.kind != FaultKind::Shape)
    }

    /// Returns the first square size that works, searching from `start` upwards (`step` 1) or downwards (`step` -1).
    fn nearest(&mut self, start: i64, step: i64) -> Option<i64> {
        for size in (0..REACH)
            .map(|distance| start + distance * step)
            .take_while(|size| *size > 0)
        {
            let works = self
                .squares
                .get(&size)
                .copied()
                .unwrap_or_else(|| self.works(size, size));
            self.squares.insert(size, works);
            if works {
                return Some(size);
            }
        }
        None
    }

    fn around(&mut self, size: i64) -> Vec<i64> {
        let mut sizes: Vec<i64> = [self.nearest(size, -1), self.nearest(size, 1)]
            .into_iter()
            .flatten()
            .collect();
        sizes.dedup();
        sizes
    }

    /// Returns `(step, remainder)` if four consecutive working sizes are evenly spaced, starting at `first`.
    fn pattern(&mut self, first: i64) -> Option<(i64, i64)> {
        let step = self.nearest(first + 1, 1)? - first;
        let holds = (1..3).all(|count| {
            self.nearest(first + count * step + 1, 1) == Some(first + (count + 1) * step)
        });
        if step == 1 || !holds {
            return None;
        }
        Some((step, first % step))
    }

    fn working_sizes(mut self) -> Option<WorkingSizes> {
        let heights = self.around(self.height);
        let widths = self.around(self.width);
        if !self.works(*heights.first()?, *widths.first()?) {
            return None;
        }
        Some(WorkingSizes {
            given: (self.height, self.width),
            pattern: self.pattern(heights[0]),
            heights,
            widths,
        })
    }
}
