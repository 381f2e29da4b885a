//! The GPU memory that is available to a run, and whether the run fits in it.

use super::{Card, Estimate, Moment};

#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The card's memory, in bytes.
    pub size: u64,
    /// The bytes that other processes use.
    pub reserved: u64,
    /// The processes that use the `reserved` bytes. It is `None` if the user configured `reserved` and it was not read
    /// from the GPU.
    pub holders: Option<Vec<String>>,
    /// The detected card, if its model or generation is known.
    pub card: Option<Card>,
    /// If the user gave a size such as "8GB", the real size in bytes of a GPU that is advertised with that size.
    pub size_as_sold: Option<u64>,
    /// A larger card that is sold under the same name as the chosen card.
    pub larger_card: Option<Card>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// The total fits, including its safety margin.
    Fits,
    /// The total fits, but the total with its margin does not.
    MayFit,
    /// The buffers of known size fit, but some buffer sizes are unknown.
    Unknown,
    /// The user did not say which GPU they have, and the run fits only with an older CUDA version.
    DependsOnToolkit,
    Exceeds,
}

impl Verdict {
    pub fn needs_a_cure(self) -> bool {
        !matches!(self, Self::Fits | Self::Unknown)
    }
}

impl Budget {
    pub fn free(&self) -> u64 {
        self.size.saturating_sub(self.reserved)
    }

    /// Returns true if the run and its safety margin fit in GPU memory with every CUDA version that the user might have.
    pub fn holds(&self, estimate: &Estimate) -> bool {
        estimate.safe_total() <= self.free()
    }

    pub fn verdict(&self, estimate: &Estimate) -> Verdict {
        if estimate.total() > self.free() {
            Verdict::Exceeds
        } else if estimate.largest_total() > self.free() {
            Verdict::DependsOnToolkit
        } else if estimate.is_lower_bound() {
            Verdict::Unknown
        } else if self.holds(estimate) {
            Verdict::Fits
        } else {
            Verdict::MayFit
        }
    }

    /// Returns the bytes that stay free, assuming the CUDA version that needs the most memory.
    pub fn spare(&self, estimate: &Estimate) -> u64 {
        self.free().saturating_sub(estimate.largest_total())
    }

    /// Returns the largest memory size that the user's card name or size could mean.
    pub fn largest_size(&self) -> u64 {
        let larger = self.larger_card.map(Card::size);
        larger.or(self.size_as_sold).unwrap_or(self.size)
    }

    /// For a card that is sold in two sizes, returns a sentence on whether the run fits in the larger one.
    pub fn other_size(&self, estimate: &Estimate) -> Option<String> {
        let larger = self.larger_card?;
        let other = Self {
            size: larger.size(),
            ..self.clone()
        };
        let outcome = match other.verdict(estimate) {
            Verdict::Exceeds => "is too small as well",
            Verdict::Fits => "has enough memory",
            _ => "may have enough memory",
        };
        Some(format!(
            "This card is sold in two sizes, and caffelint assumes the smaller one. The {} (--gpu {}) {outcome}.",
            larger.title,
            larger.flag_value()
        ))
    }

    pub fn is_mostly_taken(&self) -> bool {
        self.reserved > self.size / 2
    }

    /// Returns the steps of a run in order, up to and including the step that runs out of memory.
    pub fn story(&self, estimate: &Estimate) -> Vec<Moment> {
        let crosses = |&(_, bytes): &(Moment, u64)| {
            bytes.saturating_add(estimate.overhead.at_start()) > self.free()
        };
        let timeline = &estimate.ledger.timeline;
        let end = timeline
            .iter()
            .position(crosses)
            .map_or(timeline.len(), |at| at + 1);
        timeline[..end].iter().map(|(moment, _)| *moment).collect()
    }
}
