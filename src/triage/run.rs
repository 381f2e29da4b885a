//! What a log shows of its run: the GPU, the memory that other processes hold, the converter, the weights and the input shapes.

use super::causes;
use super::evidence::{Evidence, Start};
use crate::analysis::memory::{Card, Generation, fastest_first};
use crate::analysis::targets::Target;
use crate::project::settings::{Bytes, ModelOptions, Vram};

impl Evidence {
    /// Fills in the options that the user did not give, using what the log shows.
    pub fn complete(&self, options: &mut ModelOptions) {
        let row = self.card().map(|place| &self.smi.cards[place]);
        let size = row.map(|card| card.size).or(self.device_size);
        let name = self.device_name.as_ref().or(row.map(|card| &card.name));
        let card = |name: &String| {
            Card::named(name).or_else(|| {
                let size = size.filter(|size| *size > 0)?;
                Some(Card::unlisted(Generation::of_product(name)?, size))
            })
        };
        options.gpu = options.gpu.or(name.and_then(card));
        options.vram = options
            .vram
            .or(size.filter(|size| *size > 0).map(Vram::Size));
        if options.target.is_empty() {
            options.target.extend(self.targets().next());
        }
        if self.start() == Start::Scratch && options.weights.is_none() {
            options.from_scratch.get_or_insert(true);
        }
        let held = self.held_by_others();
        if options.reserved.is_none() && held > 0 {
            options.reserved = Some(Bytes(held));
        }
        // The last shape given for a blob wins. Order the shapes so that the user's wins, and
        // otherwise the training net's.
        options.shape.splice(
            0..0,
            self.printed
                .source_shapes
                .iter()
                .rev()
                .filter_map(|hint| hint.parse().ok()),
        );
    }

    /// Returns the converters or runtimes (such as OpenCV) that failed in the log, so that the model can be checked for
    /// them.
    fn targets(&self) -> impl Iterator<Item = Target> {
        self.failures
            .all()
            .filter_map(|failure| causes::converter_in(&failure.around())?.target())
    }

    pub(super) fn start(&self) -> Start {
        let first = self.curves.loss.points.first();
        if self.has_loaded_weights
            || first.is_some_and(|first| first.iteration > 0) && self.printed.has_solver()
        {
            Start::Loaded
        } else if self.is_caffe_train && self.printed.has_solver() {
            Start::Scratch
        } else {
            Start::Unknown
        }
    }

    /// Returns the index of the run's GPU in the `nvidia-smi` table, or `None` if that is unclear.
    pub(super) fn card(&self) -> Option<usize> {
        let cards = &self.smi.cards;
        if let Some(own) = self
            .smi
            .processes
            .iter()
            .find(|process| self.is_own(process.pid) && process.card < cards.len())
        {
            return Some(own.card);
        }
        let may_be_it = |&place: &usize| {
            self.device_name
                .as_ref()
                .is_none_or(|name| cards[place].may_be(name))
        };
        let candidates: Vec<usize> = (0..cards.len()).filter(may_be_it).collect();
        if let [only] = candidates[..] {
            return Some(only);
        }
        let names: Vec<&str> = cards.iter().map(|card| card.name.as_str()).collect();
        fastest_first(&names, self.device).filter(may_be_it)
    }

    /// Returns true if `nvidia-smi` reports a fault. A fan error counts only on the GPU that this
    /// run used.
    pub(super) fn shows_a_gpu_fault(&self) -> bool {
        self.smi.is_broken
            || self
                .card()
                .is_some_and(|place| self.smi.cards[place].has_fan_error)
    }

    /// Returns true if `pid` is the run's own process. The `nvidia-smi` table may have been printed
    /// while the run was active.
    pub(super) fn is_own(&self, pid: u64) -> bool {
        self.failures.all().any(|failure| failure.thread == pid)
    }

    fn held_by_others(&self) -> u64 {
        let own = self
            .smi
            .processes
            .iter()
            .filter(|process| Some(process.card) == self.card() && self.is_own(process.pid));
        let used = self.card().map_or(0, |place| self.smi.cards[place].used);
        used.saturating_sub(own.map(|process| process.used).sum())
    }
}
