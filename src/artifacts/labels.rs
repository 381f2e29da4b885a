//! Counts a data set's labels, and how often two consecutive labels differ.

use rustc_hash::FxHashMap;

#[derive(Clone, Default)]
pub struct Labels {
    counts: FxHashMap<i64, u64>,
    previous: Option<i64>,
    neighbours: u64,
    changes: u64,
}

impl Labels {
    pub fn add(&mut self, label: i64) {
        *self.counts.entry(label).or_default() += 1;
        if let Some(previous) = self.previous.replace(label) {
            self.neighbours += 1;
            self.changes += u64::from(previous != label);
        }
    }

    /// Records a jump in the data, so that the next label is not compared with the previous one.
    pub fn skip(&mut self) {
        self.previous = None;
    }

    /// Returns the distinct labels, in no particular order.
    pub fn distinct(&self) -> Vec<i64> {
        self.counts.keys().copied().collect()
    }

    pub fn total(&self) -> u64 {
        self.counts.values().sum()
    }

    /// Detects data that is sorted by class. Returns the average length of a run of equal labels, or `None` if shuffled
    /// data could have such runs.
    pub fn sorted_run(&self) -> Option<u64> {
        let total = self.total() as f64;
        let share = |count: &u64| (*count as f64 / total).powi(2);
        let chance_of_change = 1.0 - self.counts.values().map(share).sum::<f64>();
        let if_shuffled = self.neighbours as f64 * chance_of_change;
        (if_shuffled > 5.0 * (self.changes + 1) as f64)
            .then(|| (self.neighbours + 1) / (self.changes + 1))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn run(label: impl Fn(i64) -> i64) -> Option<u64> {
        let mut labels = Labels::default();
        (0..900).for_each(|index| labels.add(label(index)));
        labels.sorted_run()
    }

    #[test]
    fn only_long_runs_that_chance_cannot_explain_are_sorted() {
        assert_eq!(run(|index| index / 300), Some(300));
        assert_eq!(run(|index| index % 3), None);
        assert_eq!(run(|index| i64::from(index % 100 == 50)), None);
        assert_eq!(run(|_| 7), None);
    }
}
