//! A table of the GPUs that people run Caffe on, and the lookup by name.

use std::str::FromStr;

use super::Cuda;
use super::Generation::{
    self, Ada, Ampere, Blackwell, Hopper, Kepler, Maxwell, Pascal, Turing, Volta,
};
use crate::base::wording::{did_you_mean, quoted};

/// Words in a product name that do not help to identify the card.
const NOISE: [&str; 10] = [
    "nvidia",
    "geforce",
    "tesla",
    "sxm2",
    "sxm4",
    "sxm5",
    "pcie",
    "hbm3",
    "generation",
    "gpu",
];

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Card {
    pub title: &'static str,
    other_names: &'static [&'static str],
    pub generation: Generation,
    pub multiprocessors: u32,
    /// The MiB that a process can use, which is less than the advertised size. It is 0 if the size is unknown.
    mebibytes: u64,
    /// For a Jetson, the CUDA version that it ships with.
    pub(super) own_cuda: Option<Cuda>,
    /// The title of a card with more memory that is sold under the same name.
    larger: Option<&'static str>,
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
        own_cuda: None,
        larger: None,
    }
}

/// Returns the usable MiB of a card for which only the advertised size is known. Recent drivers reserve about 450 MiB.
const fn sold_as(gibibytes: u64) -> u64 {
    gibibytes * 1024 - 450
}

const JETPACK_4: Cuda = Cuda(10, 2);
const JETPACK_5: Cuda = Cuda(11, 4);

/// Cards that are sold in two sizes, as (name, smaller card, larger card). `nvidia-smi` shows the same name for both.
const TWO_SIZES: [(&str, &str, &str); 7] = [
    ("GTX 960", "GTX 960 2GB", "GTX 960 4GB"),
    ("GTX 1050", "GTX 1050 2GB", "GTX 1050 4GB"),
    ("RTX 2060", "RTX 2060 6GB", "RTX 2060 12GB"),
    ("RTX 3050", "RTX 3050 6GB", "RTX 3050 8GB"),
    ("RTX 3080", "RTX 3080 10GB", "RTX 3080 12GB"),
    ("RTX 4060 Ti", "RTX 4060 Ti 8GB", "RTX 4060 Ti 16GB"),
    ("RTX 5060 Ti", "RTX 5060 Ti 8GB", "RTX 5060 Ti 16GB"),
];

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
    card("GTX 960 2GB", &[], Maxwell, 8, 1993),
    card("GTX 960 4GB", &[], Maxwell, 8, 4096),
    card("GTX 970", &[], Maxwell, 13, 4036),
    card("GTX 980", &[], Maxwell, 16, 4036),
    card("GTX 980 Ti", &[], Maxwell, 22, 6077),
    card("GTX Titan X", &["titanx"], Maxwell, 24, 12206),
    card("M40", &[], Maxwell, 24, 11443),
    card("M60", &[], Maxwell, 16, 7612),
    card("GT 1030", &[], Pascal, 3, 1998),
    card("GTX 1050 2GB", &[], Pascal, 5, 1997),
    card("GTX 1050 4GB", &[], Pascal, 5, 4096),
    card("GTX 1050 Ti", &[], Pascal, 6, 4038),
    card("GTX 1060 3GB", &[], Pascal, 9, 3013),
    card("GTX 1060", &["gtx10606gb"], Pascal, 10, 6072),
    card("GTX 1070", &[], Pascal, 15, 8119),
    card("GTX 1070 Ti", &[], Pascal, 19, 8119),
    GTX_1080,
    card("GTX 1080 Ti", &[], Pascal, 28, 11178),
    card("Titan X Pascal", &[], Pascal, 28, 12189),
    card("Titan Xp", &[], Pascal, 30, 12196),
    card("Quadro P1000", &[], Pascal, 4, 4040),
    card("Quadro P5000", &[], Pascal, 20, 16278),
    card("P4", &[], Pascal, 20, 7611),
    card("P40", &[], Pascal, 30, 22919),
    card("P100", &["p10016gb"], Pascal, 56, 16280),
    card("Titan V", &[], Volta, 80, 12066),
    card("V100", &["v10016gb"], Volta, 80, 16160),
    card("V100 32GB", &["v100s", "v100s32gb"], Volta, 80, 32510),
    card("GTX 1650", &[], Turing, 14, 3911),
    card("GTX 1660", &[], Turing, 22, sold_as(6)),
    card("GTX 1660 Ti", &[], Turing, 24, 5944),
    card("RTX 2060 6GB", &[], Turing, 30, 5934),
    card("RTX 2060 12GB", &[], Turing, 34, 12288),
    card("RTX 2060 SUPER", &[], Turing, 34, 7974),
    card("RTX 2070", &[], Turing, 36, 7982),
    card("RTX 2070 SUPER", &[], Turing, 40, sold_as(8)),
    card("RTX 2080", &[], Turing, 46, 7982),
    card("RTX 2080 SUPER", &[], Turing, 48, 7784),
    card("RTX 2080 Ti", &[], Turing, 68, 11019),
    card("Titan RTX", &[], Turing, 72, 24220),
    card("Quadro RTX 8000", &[], Turing, 72, 48601),
    card("T4", &[], Turing, 40, 15109),
    card("RTX 3050 6GB", &[], Ampere, 18, sold_as(6)),
    card("RTX 3050 8GB", &[], Ampere, 20, sold_as(8)),
    card("RTX 3060", &[], Ampere, 28, 12053),
    card("RTX 3060 Ti", &[], Ampere, 38, 8192),
    card("RTX 3070", &[], Ampere, 46, 7982),
    card("RTX 3070 Ti", &[], Ampere, 48, sold_as(8)),
    card("RTX 3080 10GB", &[], Ampere, 68, 10018),
    card("RTX 3080 12GB", &[], Ampere, 70, 12117),
    card("RTX 3080 Ti", &[], Ampere, 80, sold_as(12)),
    RTX_3090,
    card("RTX 3090 Ti", &[], Ampere, 84, 24214),
    card("RTX 3050 Laptop", &[], Ampere, 16, sold_as(4)),
    card("RTX 3050 Ti Laptop", &[], Ampere, 20, sold_as(4)),
    card("RTX 3060 Laptop", &[], Ampere, 30, sold_as(6)),
    card("RTX 3070 Laptop", &[], Ampere, 40, sold_as(8)),
    card("RTX 3070 Ti Laptop", &[], Ampere, 46, sold_as(8)),
    card("RTX 3080 Ti Laptop", &[], Ampere, 58, sold_as(16)),
    card("A10", &[], Ampere, 72, 22731),
    card("A10G", &[], Ampere, 80, 22587),
    card("A30", &[], Ampere, 56, 24169),
    card("A40", &[], Ampere, 84, 45634),
    card("RTX A5000", &["a5000"], Ampere, 64, 24248),
    card("RTX A6000", &["a6000"], Ampere, 84, 48685),
    card("A100", &["a10040gb"], Ampere, 108, 40536),
    card("A100 80GB", &[], Ampere, 108, 81251),
    card("RTX 4060", &[], Ada, 24, sold_as(8)),
    card("RTX 4060 Ti 8GB", &[], Ada, 34, 7806),
    card("RTX 4060 Ti 16GB", &[], Ada, 34, 16380),
    card("RTX 4070", &[], Ada, 46, 12002),
    card("RTX 4070 SUPER", &[], Ada, 56, sold_as(12)),
    card("RTX 4070 Ti", &[], Ada, 60, sold_as(12)),
    card("RTX 4070 Ti SUPER", &[], Ada, 66, 15934),
    card("RTX 4080", &[], Ada, 76, 16072),
    card("RTX 4080 SUPER", &[], Ada, 80, 15942),
    card("RTX 4090", &[], Ada, 128, 24217),
    card("RTX 4050 Laptop", &[], Ada, 20, sold_as(6)),
    card("RTX 4060 Laptop", &[], Ada, 24, sold_as(8)),
    card("RTX 4070 Laptop", &[], Ada, 36, sold_as(8)),
    card("RTX 4080 Laptop", &[], Ada, 58, sold_as(12)),
    card("RTX 4090 Laptop", &[], Ada, 76, sold_as(16)),
    card("L4", &[], Ada, 58, 22700),
    card("L40", &[], Ada, 142, 45460),
    card("L40S", &[], Ada, 142, 45460),
    card("RTX 6000 Ada", &[], Ada, 142, 48640),
    card("H20", &[], Hopper, 78, 97285),
    card("H100", &["h10080gb"], Hopper, 132, 81008),
    card("H200", &[], Hopper, 132, 143_156),
    card("RTX 5050", &[], Blackwell, 20, sold_as(8)),
    card("RTX 5060", &[], Blackwell, 30, sold_as(8)),
    card("RTX 5060 Ti 8GB", &[], Blackwell, 36, sold_as(8)),
    card("RTX 5060 Ti 16GB", &[], Blackwell, 36, sold_as(16)),
    card("RTX 5070", &[], Blackwell, 48, sold_as(12)),
    card("RTX 5070 Ti", &[], Blackwell, 70, sold_as(16)),
    card("RTX 5080", &[], Blackwell, 84, sold_as(16)),
    card("RTX 5090", &[], Blackwell, 170, 32117),
    card("RTX 5060 Laptop", &[], Blackwell, 26, sold_as(8)),
    card("RTX 5070 Laptop", &[], Blackwell, 36, sold_as(8)),
    card("RTX 5070 Ti Laptop", &[], Blackwell, 46, sold_as(12)),
    card("RTX 5080 Laptop", &[], Blackwell, 60, sold_as(16)),
    card("RTX 5090 Laptop", &[], Blackwell, 82, sold_as(24)),
    card("RTX PRO 6000", &[], Blackwell, 188, 97250),
    card("B200", &[], Blackwell, 148, 182_630),
    card("Jetson TK1", &["tk1", "gk20a"], Kepler, 1, 1892).with(Cuda(6, 5)),
    card("Jetson Nano 2GB", &[], Maxwell, 1, 1972).with(JETPACK_4),
    card("Jetson Nano", &["jetsonnano4gb"], Maxwell, 1, 3956).with(JETPACK_4),
    card("Jetson TX1", &["tx1", "tegrax1"], Maxwell, 2, 3956).with(JETPACK_4),
    card("Jetson TX2", &["tx2", "tegrax2"], Pascal, 2, 7850).with(JETPACK_4),
    card("Jetson Xavier NX", &["xaviernx"], Volta, 6, 7765).with(JETPACK_4),
    card("Jetson AGX Xavier 16GB", &[], Volta, 8, 15690).with(JETPACK_4),
    card("Jetson AGX Xavier", &["agxxavier"], Volta, 8, 31920).with(JETPACK_4),
    card("Jetson Orin Nano", &["orinnano"], Ampere, 8, 7620).with(JETPACK_5),
    card("Jetson Orin NX", &["orinnx"], Ampere, 8, 15388).with(JETPACK_5),
    card("Jetson AGX Orin 32GB", &[], Ampere, 14, 30536).with(JETPACK_5),
    card("Jetson AGX Orin", &["agxorin"], Ampere, 16, 62796).with(JETPACK_5),
];

impl Card {
    pub const ALL: &[Self] = CARDS;

    const fn with(self, cuda: Cuda) -> Self {
        Self {
            own_cuda: Some(cuda),
            ..self
        }
    }

    /// Finds a GPU by its name, as written by a user, `nvidia-smi` or Caffe's log. If the model is sold with two memory
    /// sizes, it returns the smaller one.
    pub fn named(name: &str) -> Option<Self> {
        let wanted = key(name);
        if let Some(&(title, smaller, larger)) =
            TWO_SIZES.iter().find(|(title, ..)| key(title) == wanted)
        {
            return Some(Self {
                title,
                larger: Some(larger),
                ..Self::named(smaller)?
            });
        }
        let has_it =
            |card: &&Self| key(card.title) == wanted || card.other_names.contains(&&*wanted);
        CARDS.iter().find(has_it).copied()
    }

    /// Builds a card that is not in the table. It copies the multiprocessor count from the card of the same generation
    /// with the closest memory size.
    pub fn unlisted(generation: Generation, size: u64) -> Self {
        let nearest = CARDS
            .iter()
            .filter(|card| card.generation == generation && card.own_cuda.is_none())
            .min_by_key(|card| card.size().abs_diff(size));
        let multiprocessors = nearest.map_or(0, |card| card.multiprocessors);
        card(
            generation.any_card(),
            &[],
            generation,
            multiprocessors,
            size >> 20,
        )
    }

    pub fn is_listed(self) -> bool {
        self.title != self.generation.any_card()
    }

    /// Returns a message that asks for the memory size, if only the card's generation is known.
    pub fn missing_size(self) -> Option<String> {
        (self.mebibytes == 0).then(|| {
            format!(
                "caffelint does not know the memory size of your {:?} card. Give it with --vram, as in --vram 8GiB, \
                 or check the card's name",
                self.generation
            )
        })
    }

    /// Returns the larger card with the same name, if there is one.
    pub fn larger(self) -> Option<Self> {
        Self::named(self.larger?)
    }

    /// Returns the name as `--gpu` accepts it, such as "gtx960-4gb".
    pub fn flag_value(self) -> String {
        match self.title.rsplit_once(' ') {
            _ if !self.is_listed() => self.generation.word(),
            Some((name, size)) if size.ends_with("GB") => format!("{}-{}", key(name), key(size)),
            _ => key(self.title),
        }
    }

    pub fn size(self) -> u64 {
        self.mebibytes << 20
    }

    /// Returns true only if the card is clearly faster: it is at least as new, and has more multiprocessors.
    fn is_faster_than(self, other: Self) -> bool {
        self.generation >= other.generation && self.multiprocessors > other.multiprocessors
    }
}

impl FromStr for Card {
    type Err = String;

    /// Parses a GPU name. If only the generation is recognised, the result is a generic card of unknown memory size.
    fn from_str(name: &str) -> Result<Self, String> {
        let unlisted = || Some(Self::unlisted(Generation::of_product(name)?, 0));
        Self::named(name).or_else(unlisted).ok_or_else(|| {
            let keys: Vec<String> = CARDS.iter().map(|card| card.flag_value()).collect();
            let shared = TWO_SIZES.map(|(title, ..)| key(title));
            format!(
                "unknown GPU {}.{} Give a name such as gtx1080ti, rtx4060 or a100. For another NVIDIA \
                 card, give its generation ({}), and its size with --vram",
                quoted(name),
                did_you_mean(&key(name), keys.iter().chain(&shared).map(String::as_str)),
                Generation::ALL.map(Generation::word).join(", ")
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

/// Returns the bus position of the card that CUDA calls `device`, or `None` if the names do not show it. CUDA puts the
/// fastest card first, and does not define the order of the others.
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
