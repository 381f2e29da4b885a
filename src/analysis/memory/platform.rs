//! A card with a toolkit, and what CUDA and cuDNN take of it. `docs/memory.md` says how each figure was found.

use std::fmt;
use std::str::FromStr;

use super::catalog::{Card, GTX_1080, Generation, RTX_3090};

const MIB: f64 = 1024.0 * 1024.0;
/// From this version on, each handle has cuBLAS buffers of its own.
const FIRST_CURRENT: Cuda = Cuda(10, 2);
const CURRENT_HANDLE_MIB: f64 = 9.0;
/// The part of the libraries' kernels that is cuBLAS's.
const SHARE_WITHOUT_CUDNN: f64 = 0.54;

/// A version of the toolkit.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Cuda(pub(super) u8, pub(super) u8);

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

/// In MiB, but for the last.
struct Costs {
    usual_cuda: Cuda,
    for_each_multiprocessor: f64,
    older_libraries: f64,
    current_libraries: f64,
    older_handle: f64,
    /// A workspace's size, as a multiple of its filters'.
    workspace_share: f64,
}

const fn costs(generation: Generation) -> Costs {
    const PASCAL: Costs = Costs {
        usual_cuda: Cuda(8, 0),
        for_each_multiprocessor: 5.5,
        older_libraries: 93.0,
        current_libraries: 178.0,
        older_handle: 0.415,
        workspace_share: 1.59,
    };
    const VOLTA: Costs = Costs {
        usual_cuda: Cuda(9, 1),
        for_each_multiprocessor: 5.5,
        older_libraries: 276.0,
        current_libraries: 580.0,
        older_handle: 1.19,
        workspace_share: 1.28,
    };
    const fn like_volta(usual_cuda: Cuda, for_each_multiprocessor: f64) -> Costs {
        Costs {
            usual_cuda,
            for_each_multiprocessor,
            ..VOLTA
        }
    }
    match generation {
        Generation::Kepler | Generation::Maxwell => Costs {
            older_libraries: 50.0,
            older_handle: 0.3,
            ..PASCAL
        },
        Generation::Pascal => PASCAL,
        Generation::Volta => VOLTA,
        Generation::Turing => like_volta(Cuda(10, 1), 3.1),
        Generation::Ampere => like_volta(Cuda(11, 1), 3.5),
        Generation::Ada => like_volta(Cuda(11, 8), 3.0),
        Generation::Hopper => like_volta(Cuda(11, 8), 3.9),
    }
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Platform {
    pub card: Card,
    pub cuda: Cuda,
    /// Nothing named the card.
    pub is_assumed: bool,
    is_cuda_given: bool,
}

impl Platform {
    pub fn new(named: Option<Card>, cuda: Option<Cuda>) -> Self {
        let runs_ampere = cuda.is_some_and(|cuda| cuda >= Cuda(11, 0));
        let card = named.unwrap_or(if runs_ampere { RTX_3090 } else { GTX_1080 });
        Self {
            card,
            cuda: cuda
                .or(card.own_cuda)
                .unwrap_or(costs(card.generation).usual_cuda),
            is_assumed: named.is_none(),
            is_cuda_given: cuda.is_some(),
        }
    }

    /// What a user who names neither card nor toolkit may have in place of the older ones that are assumed.
    pub fn current_alternative(self) -> Option<Self> {
        (self.is_assumed && !self.is_cuda_given).then(|| Self::new(Some(RTX_3090), None))
    }

    /// What stands beside every total.
    pub fn caption(self) -> String {
        let assumed = if self.is_assumed { "assumed: " } else { "" };
        format!("({assumed}{self})")
    }

    pub fn is_current(self) -> bool {
        self.cuda >= FIRST_CURRENT
    }

    /// The bare context, and the kernels of the libraries.
    pub(super) fn context(self, uses_cudnn: bool) -> u64 {
        let costs = costs(self.card.generation);
        let bare = costs.for_each_multiprocessor * f64::from(self.card.multiprocessors);
        let libraries = if self.is_current() {
            costs.current_libraries
        } else {
            costs.older_libraries
        };
        let share = if uses_cudnn { 1.0 } else { SHARE_WITHOUT_CUDNN };
        ((bare + libraries * share) * MIB) as u64
    }

    pub(super) fn handle(self) -> u64 {
        let older = costs(self.card.generation).older_handle;
        let mebibytes = if self.is_current() {
            CURRENT_HANDLE_MIB
        } else {
            older
        };
        (mebibytes * MIB) as u64
    }

    pub(super) fn workspace_share(self) -> f64 {
        costs(self.card.generation).workspace_share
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
