//! Finds the square image sizes that a net accepts, if the net does not state its size.

use std::fmt;

use super::Analysis;
use super::sweep::{Sweep, Trial};
use crate::base::wording::listed;

/// A repeating pattern is accepted only if it holds for at least this many periods and `LEAST_SIZES` sizes.
const LEAST_PERIODS: usize = 3;
const LEAST_SIZES: usize = 64;
const LONGEST_SIDE: i64 = 4096;

pub struct WorkingSides {
    /// Each range of working sides, as (first, last). If there is a period, only the ranges in the first period are
    /// listed.
    pub runs: Vec<(usize, usize)>,
    /// The distance at which the ranges repeat, or `None` if no other side works.
    pub period: Option<usize>,
}

impl Analysis<'_> {
    /// Returns `None` if the image size is known, or if no square size works.
    pub fn working_sides(&self) -> Option<WorkingSides> {
        let images = self.open_images();
        if images.is_empty() || self.abort_count() > 0 {
            return None;
        }
        let mut sweep = Sweep::new(self, images);
        let trials = self
            .sides_to_try()
            .take_while(|&side| side <= LONGEST_SIDE)
            .map(|side| sweep.square(side));
        let tried = trials.take_while(|trial| !matches!(trial, Trial::TooLarge | Trial::NotTried));
        let works = std::iter::once(false).chain(tried.map(|trial| trial == Trial::Works));
        WorkingSides::of(&Vec::from_iter(works))
    }
}

impl WorkingSides {
    /// Finds the pattern in `works`, where `works[side]` says whether that side works.
    fn of(works: &[bool]) -> Option<Self> {
        let repeating = (1..=works.len() / LEAST_PERIODS).find_map(|period| {
            let last_break =
                (0..works.len() - period).rfind(|&side| works[side] != works[side + period]);
            let start =
                (last_break.map_or(0, |side| side + 1)..works.len()).find(|&side| works[side])?;
            // The pattern must also cover half of the tried sizes, so that a long finite range is not mistaken for an
            // endless one.
            let least = (LEAST_PERIODS * period)
                .max(LEAST_SIZES)
                .max(works.len() / 2);
            (works.len() - start >= least).then_some((start, period))
        });
        let sides = repeating.map_or(0..works.len(), |(start, period)| start..start + period);
        let mut runs: Vec<(usize, usize)> = Vec::new();
        for side in sides.filter(|&side| works[side]) {
            match runs.last_mut() {
                Some((_, last)) if *last + 1 == side => *last = side,
                _ => runs.push((side, side)),
            }
        }
        let period = repeating.map(|(_, period)| period);
        (!runs.is_empty()).then_some(Self { runs, period })
    }
}

impl fmt::Display for WorkingSides {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        let run = |&(first, last): &(usize, usize)| {
            if first == last {
                first.to_string()
            } else {
                format!("{first} to {last}")
            }
        };
        let runs = listed(self.runs.iter().map(run), "and");
        match (&self.runs[..], self.period) {
            (_, None) => write!(f, "only {runs}"),
            ([(1, _)], Some(1)) => write!(f, "any size"),
            ([(first, _)], Some(1)) => write!(f, "any size from {first}"),
            (&[(first, last)], Some(period)) if first == last => match first % period {
                0 if first == period => write!(f, "multiples of {period}"),
                0 => write!(f, "multiples of {period}, from {first}"),
                rest => write!(f, "multiples of {period} plus {rest}, from {first}"),
            },
            (_, Some(period)) => write!(f, "{runs}, and those sizes plus any multiple of {period}"),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::WorkingSides;

    #[test]
    fn a_pattern_is_put_into_words() {
        let words = |works: fn(usize) -> bool| {
            let sides = Vec::from_iter((0..=1024).map(|side| side > 0 && works(side)));
            WorkingSides::of(&sides).map_or_else(String::new, |sides| sides.to_string())
        };
        assert_eq!(words(|_| true), "any size");
        assert_eq!(words(|side| side >= 67), "any size from 67");
        assert_eq!(words(|side| side % 32 == 0), "multiples of 32");
        assert_eq!(
            words(|side| side % 16 == 12 && side > 180),
            "multiples of 16 plus 12, from 188"
        );
        assert_eq!(
            words(|side| (side + 3) % 32 < 4),
            "29 to 32, and those sizes plus any multiple of 32"
        );
        assert_eq!(words(|side| (227..259).contains(&side)), "only 227 to 258");
        assert_eq!(words(|_| false), "");
    }
}
