use super::{Card, Estimate, Moment};

#[derive(Clone, Debug, Default)]
pub struct Budget {
    /// The card's memory.
    pub size: u64,
    /// What other processes hold.
    pub reserved: u64,
    /// Who holds it, if `reserved` is a live reading and not the user's word.
    pub holders: Option<Vec<String>>,
    /// The card that was read, if it is a known one.
    pub card: Option<Card>,
    /// The size of a card that is sold under the decimal size that the user gave.
    pub size_as_sold: Option<u64>,
}

impl Budget {
    pub fn free(&self) -> u64 {
        self.size.saturating_sub(self.reserved)
    }

    pub fn holds(&self, estimate: &Estimate) -> bool {
        estimate.total() <= self.free()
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
