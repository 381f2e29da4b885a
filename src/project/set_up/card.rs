//! The GPU settings that `caffelint init` writes into a new `caffelint.toml`.

use crate::analysis::memory::{Budget, Card};
use crate::project::settings::Vram;

/// A GPU name, a memory size, or both. The size is never `auto`, because other machines may have a different GPU or
/// none.
#[derive(Default)]
pub struct ChosenCard {
    pub gpu: Option<Card>,
    /// The memory size, exactly as the user wrote it.
    pub vram: Option<String>,
}

impl ChosenCard {
    /// Fails if the card's size is unknown and `vram` is not given.
    pub fn new(gpu: Option<Card>, vram: Option<String>) -> Result<Self, String> {
        match gpu.and_then(Card::missing_size) {
            Some(problem) if vram.is_none() => Err(problem),
            _ => Ok(Self { gpu, vram }),
        }
    }

    /// Builds the GPU settings from what `nvidia-smi` reports. The memory size is omitted if the GPU's name implies it. A GPU
    /// that is not in caffelint's table is recorded by its generation.
    pub fn of_machine(budget: &Budget) -> Self {
        let gpu = budget.card;
        // A GPU reports slightly more memory than caffelint's GPU table lists, because the table counts only what a process can
        // use.
        let is_usual = |card: Card| {
            card.is_listed()
                && (card.size() * 49 / 50..card.size() * 11 / 10).contains(&budget.size)
        };
        Self {
            gpu,
            vram: (!gpu.is_some_and(is_usual)).then(|| format!("{}MiB", budget.size >> 20)),
        }
    }

    /// Parses the user's answer, which is a card name, a memory size or empty.
    pub fn of_answer(answer: &str) -> Result<Self, String> {
        let answer = answer.trim();
        if answer.is_empty() {
            return Ok(Self::default());
        }
        if !answer.starts_with(|first: char| first.is_ascii_digit()) {
            // If the GPU is not in caffelint's table, the answer must also give its memory size, after a comma.
            let sized = answer.rsplit_once(',').and_then(|(name, size)| {
                size.trim().parse::<Vram>().ok()?.size()?;
                Some((name, size.trim().to_owned()))
            });
            let (name, vram) = sized.map_or((answer, None), |(name, size)| (name, Some(size)));
            return Self::new(Some(name.parse()?), vram).map_err(|_| {
                format!("caffelint does not know the size of this card. Add it after a comma: {name}, 8GiB")
            });
        }
        answer.parse::<Vram>().map_err(
            |_| "Give the card's full name, as in gtx1080ti, or a size with its unit, as in 8GiB.",
        )?;
        Ok(Self {
            gpu: None,
            vram: Some(answer.to_owned()),
        })
    }

    pub fn is_none(&self) -> bool {
        self.gpu.is_none() && self.vram.is_none()
    }

    pub fn config_lines(&self) -> Vec<String> {
        let gpu = self.gpu.map(|card| ("gpu", card.flag_value()));
        let vram = self.vram.as_ref();
        let vram = vram.map(|size| ("vram", size.replace(char::is_whitespace, "")));
        let line = |(key, value)| format!("{key} = \"{value}\"");
        gpu.into_iter().chain(vram).map(line).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_card_is_read_back_as_it_is_written() {
        for card in Card::ALL {
            assert_eq!(card.flag_value().parse(), Ok(*card));
        }
    }

    #[test]
    fn an_answer_is_a_name_a_size_or_nothing() {
        let lines = |answer| ChosenCard::of_answer(answer).map(|card| card.config_lines().concat());
        assert_eq!(
            lines("GeForce GTX 1080 Ti\r\n").unwrap(),
            "gpu = \"gtx1080ti\""
        );
        assert_eq!(lines(" 7.5 GB\n").unwrap(), "vram = \"7.5GB\"");
        assert_eq!(
            lines("RTX A2000, 6GiB").unwrap(),
            "gpu = \"ampere\"vram = \"6GiB\""
        );
        assert_eq!(lines("\n").unwrap(), "");
        for refused in ["8", "1080ti", "0GiB", "auto", "gtx9", "rtxa2000"] {
            assert!(lines(refused).is_err(), "{refused}");
        }
    }
}
