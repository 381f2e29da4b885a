//! NVIDIA's GPU generations, the toolkits that support them, and how to find a card's generation.

use super::Cuda;
use Generation::{Ada, Ampere, Blackwell, Hopper, Kepler, Maxwell, Pascal, Turing, Volta};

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
    Blackwell,
}

/// The toolkits that can build code for a generation.
pub(super) struct Toolkits {
    pub first: Cuda,
    /// The toolkit that Caffe is usually built with for this generation.
    pub usual: Cuda,
    pub last: Cuda,
}

impl Generation {
    pub const ALL: [Self; 9] = [
        Kepler, Maxwell, Pascal, Volta, Turing, Ampere, Ada, Hopper, Blackwell,
    ];

    /// Returns the name as `--gpu` accepts it.
    pub fn word(self) -> String {
        format!("{self:?}").to_ascii_lowercase()
    }

    pub(super) fn named(name: &str) -> Option<Self> {
        let has_name = |generation: &Self| generation.word().eq_ignore_ascii_case(name);
        Self::ALL.into_iter().find(has_name)
    }

    pub(super) fn toolkits(self) -> Toolkits {
        let (first, usual, last) = match self {
            Kepler => (Cuda(5, 0), Cuda(8, 0), Cuda(11, 8)),
            Maxwell => (Cuda(6, 0), Cuda(8, 0), Cuda(12, 9)),
            Pascal => (Cuda(8, 0), Cuda(8, 0), Cuda(12, 9)),
            Volta => (Cuda(9, 0), Cuda(9, 1), Cuda(12, 9)),
            Turing => (Cuda(10, 0), Cuda(10, 1), Cuda::LATEST),
            Ampere => (Cuda(11, 0), Cuda(11, 1), Cuda::LATEST),
            // Ada also runs code that was built for Ampere.
            Ada => (Cuda(11, 0), Cuda(11, 8), Cuda::LATEST),
            Hopper => (Cuda(11, 8), Cuda(11, 8), Cuda::LATEST),
            Blackwell => (Cuda(12, 8), Cuda(12, 8), Cuda::LATEST),
        };
        Toolkits { first, usual, last }
    }

    /// Returns the generation of a compute capability such as "8.6". A newer capability maps to the newest known
    /// generation.
    pub fn of_capability(text: &str) -> Option<Self> {
        let (major, minor) = text.split_once('.')?;
        Some(
            match (major.parse::<u8>().ok()?, minor.parse::<u8>().ok()?) {
                (..=3, _) => Kepler,
                (4 | 5, _) => Maxwell,
                (6, _) => Pascal,
                (7, ..5) => Volta,
                (7, _) => Turing,
                (8, ..9) => Ampere,
                (8, _) => Ada,
                (9, _) => Hopper,
                _ => Blackwell,
            },
        )
    }

    /// Returns the generation of a product name, with or without spaces, or `None` if the name does not show it.
    pub fn of_product(name: &str) -> Option<Self> {
        let name = name.to_ascii_lowercase();
        // Some names contain the generation, as in "RTX 4000 Ada" or "Titan X (Pascal)".
        let mut words = name.split(|character: char| !character.is_ascii_alphabetic());
        if let Some(generation) = words.find_map(Self::named) {
            return Some(generation);
        }
        let (series, rest) = name.split_at(name.find(|first: char| first.is_ascii_digit())?);
        let mut series = series.replace(|character: char| !character.is_ascii_alphabetic(), "");
        for brand in ["nvidia", "geforce", "tesla", "grid"] {
            series = series.replace(brand, "");
        }
        let mut digits = rest.split(|character: char| !character.is_ascii_digit());
        let number: u16 = digits.next()?.parse().ok()?;
        match &*series {
            "rtxpro" => Some(Blackwell),
            "quadrortx" => Some(Turing),
            "gt" | "gtx" | "rtx" => of_geforce(number),
            // M1 to M5 are Apple chips, not Maxwell cards.
            "m" if number < 10 => None,
            letters => of_letters(letters.trim_start_matches("quadro")),
        }
    }

    /// Returns the display name for a GPU of this generation that is not in caffelint's table of GPUs.
    pub(super) fn any_card(self) -> &'static str {
        match self {
            Kepler => "unlisted Kepler card",
            Maxwell => "unlisted Maxwell card",
            Pascal => "unlisted Pascal card",
            Volta => "unlisted Volta card",
            Turing => "unlisted Turing card",
            Ampere => "unlisted Ampere card",
            Ada => "unlisted Ada card",
            Hopper => "unlisted Hopper card",
            Blackwell => "unlisted Blackwell card",
        }
    }
}

/// Returns the generation of a GeForce model number. Round numbers, as in RTX 4000, belong to workstation cards of
/// several generations, so they give `None`.
fn of_geforce(number: u16) -> Option<Generation> {
    match number {
        _ if number.is_multiple_of(500) => None,
        745 | 750 | 800..1000 => Some(Maxwell),
        600..800 => Some(Kepler),
        1000..1100 => Some(Pascal),
        1600..2100 => Some(Turing),
        3000..3100 => Some(Ampere),
        4000..4100 => Some(Ada),
        5000..5100 => Some(Blackwell),
        _ => None,
    }
}

/// Returns the generation of a professional card from the letters before its number, as in "P4000" or "A30".
fn of_letters(letters: &str) -> Option<Generation> {
    match letters {
        "k" => Some(Kepler),
        "m" => Some(Maxwell),
        "p" | "gp" => Some(Pascal),
        "v" | "gv" => Some(Volta),
        "t" => Some(Turing),
        "a" | "rtxa" => Some(Ampere),
        "l" => Some(Ada),
        "h" | "gh" => Some(Hopper),
        "b" | "gb" => Some(Blackwell),
        _ => None,
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_products_number_gives_its_generation() {
        for (name, generation) in [
            ("GeForce GTX 960M", Some(Maxwell)),
            ("NVIDIA GeForce RTX 3050 Laptop GPU", Some(Ampere)),
            ("Quadro RTX 4000", Some(Turing)),
            ("NVIDIA RTX 4000 Ada Generation", Some(Ada)),
            ("rtx4000ada", Some(Ada)),
            ("NVIDIA RTX A4000", Some(Ampere)),
            ("rtxa2000-12gb", Some(Ampere)),
            ("NVIDIA A800-SXM4-80GB", Some(Ampere)),
            ("Quadro P4000", Some(Pascal)),
            ("rtx5090d", Some(Blackwell)),
            ("gb200", Some(Blackwell)),
            ("Turing", Some(Turing)),
            ("NVIDIA RTX 4000...", None),
            ("Radeon RX 6800", None),
            ("m2", None),
            ("Graphics Device", None),
            ("", None),
        ] {
            assert_eq!(Generation::of_product(name), generation, "{name}");
        }
    }
}
