//! The generation of a card that is not in the table.

use super::Generation::{self, Ada, Ampere, Hopper, Kepler, Maxwell, Pascal, Turing, Volta};

impl Generation {
    /// From a compute capability, such as "8.6". Later generations count as the last that is known.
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
                _ => Hopper,
            },
        )
    }

    /// From NVIDIA's numbering of its products, for a log or an older driver, which give no compute capability.
    pub fn of_product(name: &str) -> Option<Self> {
        let name = name.to_ascii_uppercase();
        let words: Vec<&str> = name
            .split([' ', '-'])
            .filter(|word| !matches!(*word, "" | "NVIDIA" | "GEFORCE" | "TESLA"))
            .collect();
        match words[..] {
            ["RTX", _, "ADA", ..] => Some(Ada),
            ["RTX", "PRO", ..] => Some(Hopper),
            ["QUADRO", "RTX", ..] => Some(Turing),
            ["GT" | "GTX" | "RTX", model, ..] => of_geforce(model).or_else(|| of_letter(model)),
            ["QUADRO", model, ..] | [model, ..] => of_letter(model),
            [] => None,
        }
    }

    pub(super) fn any_card(self) -> &'static str {
        match self {
            Kepler => "unlisted Kepler card",
            Maxwell => "unlisted Maxwell card",
            Pascal => "unlisted Pascal card",
            Volta => "unlisted Volta card",
            Turing => "unlisted Turing card",
            Ampere => "unlisted Ampere card",
            Ada => "unlisted Ada card",
            Hopper => "unlisted Hopper or later card",
        }
    }
}

/// "1660" or "960M". A workstation card's round number, as in RTX 4000, is of no series.
fn of_geforce(model: &str) -> Option<Generation> {
    match model.trim_end_matches(['M', 'X']).parse::<u16>().ok()? {
        number if number % 500 == 0 => None,
        745 | 750 | 800..1000 => Some(Maxwell),
        600..800 => Some(Kepler),
        1000..1100 => Some(Pascal),
        1600..2100 => Some(Turing),
        3000..3100 => Some(Ampere),
        4000..4100 => Some(Ada),
        5000..5100 => Some(Hopper),
        _ => None,
    }
}

/// Professional cards have their generation's letter before the number: "P4000", "A30".
fn of_letter(model: &str) -> Option<Generation> {
    let (letters, _) = model.split_once(|character: char| character.is_ascii_digit())?;
    match letters {
        "K" => Some(Kepler),
        "M" => Some(Maxwell),
        "P" | "GP" => Some(Pascal),
        "V" | "GV" => Some(Volta),
        "T" => Some(Turing),
        "A" => Some(Ampere),
        "L" => Some(Ada),
        "H" | "GH" | "B" => Some(Hopper),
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
            ("NVIDIA RTX A4000", Some(Ampere)),
            ("NVIDIA A800-SXM4-80GB", Some(Ampere)),
            ("Quadro P4000", Some(Pascal)),
            ("NVIDIA RTX 4000...", None),
            ("Graphics Device", None),
            ("", None),
        ] {
            assert_eq!(Generation::of_product(name), generation, "{name}");
        }
    }
}
