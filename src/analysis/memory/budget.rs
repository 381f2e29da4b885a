//! The memory that a run may take, and whether it fits.

use super::{Card, Estimate, Moment};

#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The card's memory.
    pub size: u64,
    /// What other processes hold.
    pub reserved: u64,
    /// The processes that hold it, if `reserved` is a live reading and not the user's setting.
    pub holders: Option<Vec<String>>,
    /// The card that was read, if it or its generation is known.
    pub card: Option<Card>,
    /// The size of a card that is sold under the decimal size that the user gave.
    pub size_as_sold: Option<u64>,
    /// The other card that is sold under the name that gave the size.
    pub larger_card: Option<Card>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq, serde::Serialize)]
#[serde(rename_all = "kebab-case")]
pub enum Verdict {
    /// With its safety margin.
    Fits,
    /// The total fits, but the total with its margin does not.
    MayFit,
    /// The known part fits, and some sizes are unknown.
    Unknown,
    /// No card is named, and the total fits only under the older toolkit.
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

    /// Whether the run fits with its safety margin, under each toolkit that the user may have.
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

    /// What the run leaves free, under whichever toolkit needs more.
    pub fn spare(&self, estimate: &Estimate) -> u64 {
        self.free().saturating_sub(estimate.largest_total())
    }

    /// The largest size that the user's words can mean.
    pub fn largest_size(&self) -> u64 {
        let larger = self.larger_card.map(Card::size);
        larger.or(self.size_as_sold).unwrap_or(self.size)
    }

    /// Says which of a card's two sizes is assumed, and whether the run fits in the other.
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

    /// The moments of a run in their order, up to the one at which it runs out of memory.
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
