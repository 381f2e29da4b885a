use super::{Card, Estimate, Moment};

#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The card's memory.
    pub size: u64,
    /// What other processes hold.
    pub reserved: u64,
    /// Who holds it, if `reserved` is a live reading and not the user's word.
    pub holders: Option<Vec<String>>,
    /// The card that was read, if it or its generation is known.
    pub card: Option<Card>,
    /// The size of a card that is sold under the decimal size that the user gave.
    pub size_as_sold: Option<u64>,
    /// The other card that is sold under the name that gave the size.
    pub larger_card: Option<Card>,
}

impl Budget {
    pub fn free(&self) -> u64 {
        self.size.saturating_sub(self.reserved)
    }

    pub fn holds(&self, estimate: &Estimate) -> bool {
        estimate.total() <= self.free()
    }

    /// The most that the user's words can mean.
    pub fn largest_size(&self) -> u64 {
        let larger = self.larger_card.map(Card::size);
        larger.or(self.size_as_sold).unwrap_or(self.size)
    }

    /// Says which of two sizes is taken, and how the run fares on the other.
    pub fn other_size(&self, estimate: &Estimate) -> Option<String> {
        let larger = self.larger_card?;
        let outcome = if estimate.total() > larger.size().saturating_sub(self.reserved) {
            "is too small as well"
        } else if estimate.is_lower_bound() {
            "may hold the run"
        } else {
            "holds the run"
        };
        Some(format!(
            "The card is sold in two sizes, and the smaller is taken; the {} (--gpu {}) {outcome}.",
            larger.title,
            larger.flag_value()
        ))
    }

    pub fn is_mostly_taken(&self) -> bool {
        self.reserved > self.size / 2
    }

    /// When a run would die: the moments in its order, up to the one that crosses the line.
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
