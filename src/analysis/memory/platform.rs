//! A platform: a GPU together with a CUDA version.

use std::fmt;
use std::str::FromStr;

use super::catalog::{Card, GTX_1080, RTX_3090};
use super::figures::Figures;

/// The first CUDA version that has cuDNN 8. From this version on, each cuDNN handle also has its own cuBLAS buffers.
const FIRST_CURRENT: Cuda = Cuda(10, 2);

/// A CUDA version, as (major, minor).
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cuda(pub(super) u8, pub(super) u8);

impl Cuda {
    pub(super) const LATEST: Self = Self(u8::MAX, u8::MAX);
}

impl FromStr for Cuda {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let mut numbers = text.trim().split('.').map(str::parse);
        match (numbers.next(), numbers.next().unwrap_or(Ok(0))) {
            (Some(Ok(major @ 5..=30)), Ok(minor)) => Ok(Self(major, minor)),
            _ => Err("give the version of CUDA that Caffe was built with, as in 9.1".to_owned()),
        }
    }
}

impl fmt::Display for Cuda {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{}.{}", self.0, self.1)
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub card: Card,
    /// The CUDA version that the estimate is for. It always supports the card.
    pub cuda: Cuda,
    /// True if the card is a default, because none was named or detected.
    pub is_assumed: bool,
    given_cuda: Option<Cuda>,
}

impl Platform {
    pub fn new(named: Option<Card>, given_cuda: Option<Cuda>) -> Self {
        let runs_ampere = given_cuda.is_some_and(|cuda| cuda >= Cuda(11, 0));
        let card = named.unwrap_or(if runs_ampere { RTX_3090 } else { GTX_1080 });
        let toolkits = card.generation.toolkits();
        let cuda = match given_cuda {
            Some(given) if named.is_some() => given.clamp(toolkits.first, toolkits.last),
            Some(given) => given,
            None => card.own_cuda.unwrap_or(toolkits.usual),
        };
        Self {
            card,
            cuda,
            is_assumed: named.is_none(),
            given_cuda,
        }
    }

    /// Returns a newer GPU and CUDA version that the user might have instead of the default. Returns `None` if the user
    /// named either.
    pub fn current_alternative(self) -> Option<Self> {
        (self.is_assumed && self.given_cuda.is_none()).then(|| Self::new(Some(RTX_3090), None))
    }

    /// Returns the same platform with its CUDA version fixed, so that `current_alternative` gives `None`.
    pub fn without_alternative(self) -> Self {
        Self {
            given_cuda: Some(self.cuda),
            ..self
        }
    }

    /// Returns a message if the CUDA version that the user gave does not support the card.
    pub fn toolkit_problem(self) -> Option<String> {
        let given = self.given_cuda.filter(|&given| given != self.cuda)?;
        let (age, direction) = if given < self.cuda {
            ("old", "later")
        } else {
            ("new", "earlier")
        };
        Some(format!(
            "CUDA {given} is too {age} for the {}, which needs CUDA {} or {direction}. The memory estimate uses \
             CUDA {}",
            self.card.title, self.cuda, self.cuda
        ))
    }

    /// Returns the text that is printed after a total to name the platform.
    pub fn caption(self) -> String {
        let assumed = if self.is_assumed { "assumed: " } else { "" };
        format!("({assumed}{self})")
    }

    pub fn is_current(self) -> bool {
        self.cuda >= FIRST_CURRENT
    }

    pub(super) fn figures(self) -> Figures {
        Figures::of(self.card, self.cuda)
    }
}

impl Default for Platform {
    fn default() -> Self {
        Self::new(None, None)
    }
}

impl fmt::Display for Platform {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        write!(f, "{} with CUDA {}", self.card.title, self.cuda)
    }
}
