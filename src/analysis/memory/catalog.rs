//! The cards that Caffe is run on, by name.

use std::str::FromStr;

use crate::base::wording::{did_you_mean, quoted};
use Generation::{Ada, Ampere, Hopper, Kepler, Maxwell, Pascal, Turing, Volta};

/// Parts of a product name that do not tell one card from another.
const NOISE: [&str; 9] = [
    "nvidia",
    "geforce",
    "tesla",
    "sxm2",
    "sxm4",
    "sxm5",
    "pcie",
    "hbm3",
    "generation",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub enum Generation {
    Kepler,
    Maxwell,
    Pascal,
    Volta,
    Turing,
    Ampere,
    Ada,
    Hopper,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card {
    pub title: &'static str,
    other_names: &'static [&'static str],
    pub generation: Generation,
    pub multiprocessors: u32,
    /// What a process can have, which is less than the size on the box.
    mebibytes: u64,
}

const fn card(
    title: &'static str,
    other_names: &'static [&'static str],
    generation: Generation,
    multiprocessors: u32,
    mebibytes: u64,
) -> Card {
    Card {
        title,
        other_names,
        generation,
        multiprocessors,
        mebibytes,
    }
}

pub const GTX_1080: Card = card("GTX 1080", &[], Pascal, 20, 8119);
pub const RTX_3090: Card = card("RTX 3090", &[], Ampere, 82, 24268);

const CARDS: &[Card] = &[
    card("GT 710", &[], Kepler, 1, 1998),
    card("GT 730", &[], Kepler, 2, 1998),
    card("GTX 680", &[], Kepler, 8, 1998),
    card("GTX 780", &[], Kepler, 12, 3020),
    card("GTX Titan", &["titan"], Kepler, 14, 6082),
    card("K20", &["k20c", "k20m"], Kepler, 13, 4742),
    card("K40", &["k40c", "k40m"], Kepler, 15, 11439),
    card("K80", &[], Kepler, 13, 11439),
    card("GTX 750 Ti", &[], Maxwell, 5, 1998),
    card("GTX 960", &[], Maxwell, 8, 1993),
    card("GTX 970", &[], Maxwell, 13, 4036),
    card("GTX 980", &[], Maxwell, 16, 4036),
    card("GTX 980 Ti", &[], Maxwell, 22, 6077),
    card("GTX Titan X", &["titanx"], Maxwell, 24, 12206),
    card("M40", &[], Maxwell, 24, 11443),
    card("M60", &[], Maxwell, 16, 7612),
    card("GT 1030", &[], Pascal, 3, 1998),
    card("GTX 1050", &[], Pascal, 5, 1997),
    card("GTX 1050 Ti", &[], Pascal, 6, 4038),
    card("GTX 1060 3GB", &[], Pascal, 9, 3013),
    card("GTX 1060", &["gtx10606gb"], Pascal, 10, 6072),
    card("GTX 1070", &[], Pascal, 15, 8119),
    card("GTX 1070 Ti", &[], Pascal, 19, 8119),
    GTX_1080,
    card("GTX 1080 Ti", &[], Pascal, 28, 11178),
    card("Titan X Pascal", &[], Pascal, 28, 12189),
    card("Titan Xp", &[], Pascal, 30, 12196),
    card("P4", &[], Pascal, 20, 7611),
    card("P40", &[], Pascal, 30, 22919),
    card("P100", &["p10016gb"], Pascal, 56, 16280),
    card("Titan V", &[], Volta, 80, 12066),
    card("V100", &["v10016gb"], Volta, 80, 16160),
    card("V100 32GB", &[], Volta, 80, 32510),
    card("GTX 1650", &[], Turing, 14, 3911),
    card("GTX 1660 Ti", &[], Turing, 24, 5944),
    card("RTX 2060", &[], Turing, 30, 5934),
    card("RTX 2070", &[], Turing, 36, 7982),
    card("RTX 2080", &[], Turing, 46, 7982),
    card("RTX 2080 Ti", &[], Turing, 68, 11019),
    card("Titan RTX", &[], Turing, 72, 24220),
    card("T4", &[], Turing, 40, 15109),
    card("RTX 3060", &[], Ampere, 28, 12053),
    card("RTX 3070", &[], Ampere, 46, 7982),
    card("RTX 3080", &[], Ampere, 68, 10018),
    RTX_3090,
    card("A10", &[], Ampere, 72, 22731),
    card("A40", &[], Ampere, 84, 45634),
    card("RTX A6000", &["a6000"], Ampere, 84, 48685),
    card("A100", &["a10040gb"], Ampere, 108, 40536),
    card("A100 80GB", &[], Ampere, 108, 81251),
    card("RTX 4060 Ti", &[], Ada, 34, 7940),
    card("RTX 4070", &[], Ada, 46, 12002),
    card("RTX 4080", &[], Ada, 76, 16072),
    card("RTX 4090", &[], Ada, 128, 24217),
    card("L4", &[], Ada, 58, 22700),
    card("RTX 6000 Ada", &[], Ada, 142, 48640),
    card("H100", &["h10080gb"], Hopper, 132, 81008),
    card("H200", &[], Hopper, 132, 143_156),
];

impl Card {
    /// By a name as a user, `nvidia-smi` or Caffe's log writes it.
    pub fn named(name: &str) -> Option<Self> {
        let wanted = key(name);
        let has_it =
            |card: &&Self| key(card.title) == wanted || card.other_names.contains(&&*wanted);
        CARDS.iter().find(has_it).copied()
    }

    pub fn size(self) -> u64 {
        self.mebibytes << 20
    }

    /// Only where no heuristic could rank them the other way.
    fn is_faster_than(self, other: Self) -> bool {
        self.generation >= other.generation && self.multiprocessors > other.multiprocessors
    }
}

impl FromStr for Card {
    type Err = String;

    fn from_str(name: &str) -> Result<Self, String> {
        Self::named(name).ok_or_else(|| {
            let keys: Vec<String> = CARDS.iter().map(|card| key(card.title)).collect();
            let hint = did_you_mean(&key(name), keys.iter().map(String::as_str));
            format!(
                "{} is no card that caffelint knows. {} Name the nearest one, and give the size with --vram: {}",
                quoted(name),
                hint.trim(),
                keys.join(", ")
            )
        })
    }
}

fn key(name: &str) -> String {
    let mut key = name.to_ascii_lowercase();
    key.retain(|character| character.is_ascii_alphanumeric());
    for word in NOISE {
        key = key.replace(word, "");
    }
    key
}

/// The place on the bus of the card that CUDA numbers `device`, if the names show it. CUDA puts the fastest card first,
/// and promises nothing of the others.
pub fn fastest_first(names_by_bus: &[&str], device: usize) -> Option<usize> {
    let outruns = |name: &str, other: &str| match (Card::named(name), Card::named(other)) {
        _ if name == other => true,
        (Some(card), Some(other)) => card.is_faster_than(other),
        _ => false,
    };
    let is_fastest = |name: &&&str| names_by_bus.iter().all(|other| outruns(name, other));
    let fastest = *names_by_bus.iter().find(is_fastest)?;
    let (mut order, others): (Vec<usize>, Vec<usize>) =
        (0..names_by_bus.len()).partition(|&place| names_by_bus[place] == fastest);
    if others
        .iter()
        .all(|&place| names_by_bus[place] == names_by_bus[others[0]])
    {
        order.extend(others);
    }
    order.get(device).copied()
}
