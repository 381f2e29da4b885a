//! The GPU overhead figures from `grammar/gpu-overheads.tsv`, and how reliable each figure is.

use std::ops::RangeInclusive;
use std::sync::LazyLock;

use super::{Card, Cuda, Generation};

/// The origin of a GPU overhead number, which decides how reliable it is.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Source {
    /// Measured by this project on the same GPU generation and toolkit.
    Measured,
    /// Fitted by least squares to published memory readings of whole nets.
    Fitted,
    Published,
    Guessed,
}

impl Source {
    /// Returns the safety margin for an overhead number of this origin, as a fraction of the estimated memory.
    pub fn margin(self) -> f64 {
        match self {
            Self::Measured => 0.03,
            Self::Fitted | Self::Published => 0.25,
            Self::Guessed => 0.5,
        }
    }
}

#[derive(Clone, Copy)]
pub struct Figure {
    pub value: f64,
    pub source: Source,
}

/// The memory overhead constants for one GPU and CUDA version. `grammar/README.md` gives their units.
#[derive(Clone, Copy)]
pub struct Figures {
    pub context: Figure,
    pub cublas_kernels: Figure,
    pub cudnn_kernels: Figure,
    pub cublas_handle: Figure,
    pub cudnn_handle: Figure,
    pub tensor_workspace: Figure,
    pub filter_workspace: Figure,
}

impl Figures {
    pub fn of(card: Card, cuda: Cuda) -> Self {
        let figure = |part: &str| {
            let mut rows = ROWS.iter().filter(|row| row.part == part);
            let row = rows.find(|row| cuda >= row.first_cuda && row.cards.include(card));
            row.expect("a test tries every card and toolkit").figure
        };
        Self {
            context: figure("context"),
            cublas_kernels: figure("cublas-kernels"),
            cudnn_kernels: figure("cudnn-kernels"),
            cublas_handle: figure("cublas-handle"),
            cudnn_handle: figure("cudnn-handle"),
            tensor_workspace: figure("tensor-workspace"),
            filter_workspace: figure("filter-workspace"),
        }
    }
}

struct Row {
    part: &'static str,
    cards: Cards,
    first_cuda: Cuda,
    figure: Figure,
}

enum Cards {
    Any,
    Generations(RangeInclusive<Generation>),
    Titled(&'static str),
}

impl Cards {
    fn read(cell: &'static str) -> Self {
        let (first, last) = cell.split_once('-').unwrap_or((cell, cell));
        match Generation::named(first).zip(Generation::named(last)) {
            Some((first, last)) => Self::Generations(first..=last),
            None if cell == "any" => Self::Any,
            None => Self::Titled(cell),
        }
    }

    fn include(&self, card: Card) -> bool {
        match self {
            Self::Any => true,
            Self::Generations(range) => range.contains(&card.generation),
            Self::Titled(title) => card.title == *title,
        }
    }
}

const TABLE: &str = include_str!("../../../grammar/gpu-overheads.tsv");

static ROWS: LazyLock<Vec<Row>> =
    LazyLock::new(|| TABLE.lines().skip(1).filter_map(read_row).collect());

fn read_row(line: &'static str) -> Option<Row> {
    let mut cells = line.split('\t');
    Some(Row {
        part: cells.next()?,
        cards: Cards::read(cells.next()?),
        first_cuda: match cells.next()? {
            "any" => Cuda(0, 0),
            first => first.strip_suffix('-')?.parse().ok()?,
        },
        figure: Figure {
            value: cells.next()?.parse().ok()?,
            source: match cells.next()? {
                "measured" => Source::Measured,
                "fitted" => Source::Fitted,
                "published" => Source::Published,
                "guessed" => Source::Guessed,
                _ => return None,
            },
        },
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_row_is_read_and_applies_to_some_card() {
        assert_eq!(ROWS.len(), TABLE.lines().count() - 1);
        for row in ROWS.iter() {
            let is_used = Card::ALL.iter().any(|&card| row.cards.include(card));
            assert!(is_used, "{}", row.part);
        }
    }

    #[test]
    fn every_card_has_figures_for_every_toolkit() {
        for &card in Card::ALL {
            for cuda in [Cuda(5, 0), Cuda(10, 2), Cuda(12, 2)] {
                assert!(Figures::of(card, cuda).context.value > 0.0);
            }
        }
    }
}
