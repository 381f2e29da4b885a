//! Values that are written the same way in flags and in `caffelint.toml`.

use std::str::FromStr;

use serde::Deserialize;

use super::options::replace;
use crate::base::shape::{Dim, Shape};
use crate::caffe::forks::Dialect;

#[derive(Clone, Copy, PartialEq)]
pub enum DialectChoice {
    Auto,
    Named(&'static Dialect),
}

impl DialectChoice {
    pub fn all() -> impl Iterator<Item = Self> {
        std::iter::once(Self::Auto).chain(Dialect::all().iter().map(Self::Named))
    }

    pub fn word(self) -> &'static str {
        self.named().map_or("auto", |dialect| dialect.name)
    }

    pub fn named(self) -> Option<&'static Dialect> {
        match self {
            Self::Auto => None,
            Self::Named(dialect) => Some(dialect),
        }
    }
}

/// The user's limits for the `confidence-threshold` rule. `None` means the default.
#[derive(Clone, Copy, Default, Deserialize)]
#[serde(deny_unknown_fields, rename_all = "kebab-case")]
pub struct ThresholdLimits {
    too_high: Option<f32>,
    too_high_when_evaluated: Option<f32>,
    too_low: Option<f32>,
}

#[derive(Clone, Copy)]
pub struct Thresholds {
    pub too_high: f32,
    pub too_high_when_evaluated: f32,
    pub too_low: f32,
}

impl ThresholdLimits {
    pub(super) fn lay_over(&mut self, higher: &Self) {
        replace(&mut self.too_high, &higher.too_high);
        replace(
            &mut self.too_high_when_evaluated,
            &higher.too_high_when_evaluated,
        );
        replace(&mut self.too_low, &higher.too_low);
    }

    pub fn with_defaults(self) -> Thresholds {
        Thresholds {
            too_high: self.too_high.unwrap_or(0.25),
            too_high_when_evaluated: self.too_high_when_evaluated.unwrap_or(0.1),
            too_low: self.too_low.unwrap_or(0.001),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Bytes(pub u64);

impl FromStr for Bytes {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (number, unit) = text.trim().split_at(
            text.trim()
                .find(char::is_alphabetic)
                .unwrap_or(text.trim().len()),
        );
        let scale: f64 = match unit.to_ascii_lowercase().as_str() {
            "mb" => 1e6,
            "gb" => 1e9,
            "mib" | "m" => 1024.0 * 1024.0,
            "gib" | "g" => 1024.0 * 1024.0 * 1024.0,
            "" if number == "0" => 0.0,
            _ => return Err("give a size with its unit, MB, GB, MiB or GiB, as in 8GiB".to_owned()),
        };
        match number.trim().parse::<f64>().map(|number| number * scale) {
            Ok(bytes) if (0.0..1e18).contains(&bytes) => Ok(Self(bytes as u64)),
            _ => Err(
                "the size must be a number that is not negative, with a dot for decimals, as in \
                 7.5GiB"
                    .to_owned(),
            ),
        }
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Vram {
    Auto,
    Size(u64),
    /// A size that was given in GB. The user may have meant GiB, because cards with 8 GiB are sold as "8 GB".
    Decimal(u64),
}

impl Vram {
    pub fn size(self) -> Option<u64> {
        match self {
            Self::Auto => None,
            Self::Size(size) | Self::Decimal(size) => Some(size),
        }
    }

    pub fn size_as_sold(self) -> Option<u64> {
        const GIB_IN_GB: f64 = 1.073_741_824;
        match self {
            Self::Decimal(size) => Some((size as f64 * GIB_IN_GB).round() as u64),
            _ => None,
        }
    }
}

impl FromStr for Vram {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        match text.parse() {
            _ if text.eq_ignore_ascii_case("auto") => Ok(Self::Auto),
            Ok(Bytes(0)) => Err("the card's size must be above 0".to_owned()),
            Ok(Bytes(size)) if text.trim().to_ascii_lowercase().ends_with("gb") => {
                Ok(Self::Decimal(size))
            }
            Ok(Bytes(size)) => Ok(Self::Size(size)),
            Err(reason) => Err(format!("{reason}, or auto")),
        }
    }
}

/// A blob name with a shape, written as in `data=Nx3x224x224`.
#[derive(Clone, Debug)]
pub struct ShapeHint(pub String, pub Shape);

impl FromStr for ShapeHint {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (blob, dims) = text
            .rsplit_once('=')
            .filter(|(blob, _)| !blob.trim().is_empty())
            .ok_or("write BLOB=SHAPE, as in data=Nx3x224x224")?;
        let dim = |size: &str| match size.trim() {
            "N" | "n" | "?" => Ok(Dim::UNKNOWN),
            size => match size.parse::<i32>() {
                Ok(size @ 1..) => Ok(Dim::from(i64::from(size))),
                _ => Err(format!(
                    "\"{size}\" is not a valid dimension: give a whole number above 0, or N, as \
                     in data=Nx3x224x224"
                )),
            },
        };
        Ok(Self(
            blob.trim().to_owned(),
            dims.split(['x', 'X', '×', ','])
                .map(dim)
                .collect::<Result<_, _>>()?,
        ))
    }
}
