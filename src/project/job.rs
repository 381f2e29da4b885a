//! How a model runs on a GPU: the card, its free memory, and the nets that are in that memory together.

use std::rc::Rc;

use super::Model;
use crate::analysis::memory::{Budget, Card, Job, Mode, Platform};
use crate::analysis::shapes::Analysis;
use crate::caffe::graph::StateChoice;

impl<'a> Model<'a> {
    pub fn budget(&self) -> Option<Budget> {
        let device = self
            .solver
            .map_or(0, |solver| solver.block.int_or_default("device_id"));
        let budget = self
            .project
            .budget(self.settings, usize::try_from(device).unwrap_or(0))?;
        let card = self.settings.model.gpu.filter(|_| budget.size == 0);
        if let Some(problem) = card.and_then(Card::missing_size) {
            self.project.report_error(problem);
            return None;
        }
        Some(budget)
    }

    pub fn platform(&self) -> Platform {
        let options = &self.settings.model;
        let card = match options.gpu {
            Some(card) if card.is_listed() => Some(card),
            Some(card) => Some(Card::unlisted(
                card.generation,
                self.budget().map_or(0, |budget| budget.size),
            )),
            None => self.budget().and_then(|budget| budget.card),
        };
        let platform = Platform::new(card, options.cuda);
        if let Some(problem) = platform.toolkit_problem() {
            self.project.remark(problem);
        }
        platform
    }

    /// Whether the files or the settings show that the model runs on a GPU.
    pub fn runs_on_gpu(&self) -> bool {
        match self.solver {
            Some(solver) => !solver.runs_on_cpu(),
            None => self.settings.model.card_size().is_some(),
        }
    }

    /// Among the solvers that train this net on a GPU, returns the model of the one that needs the most memory. Returns
    /// `None` if the user has chosen a phase, a stage or inference.
    pub fn heaviest_trainer(&self) -> Option<Self> {
        let options = &self.settings.model;
        if options.phase.is_some()
            || !options.stage.is_empty()
            || options.mode == Some(Mode::Inference)
        {
            return None;
        }
        let need = |solver: Self| {
            let trains_it = solver.training_net()?.net.block.document.id == self.document().id;
            let job = solver.job().filter(|job| trains_it && !job.is_on_cpu())?;
            Some((job.with_usual_data().estimate().total(), solver))
        };
        let solvers = self
            .file()
            .solvers
            .iter()
            .rev()
            .map(|&solver| self.related(solver));
        solvers
            .filter_map(need)
            .max_by_key(|(total, _)| *total)
            .map(|(_, solver)| solver)
    }

    /// Returns the nets that Caffe would hold in GPU memory at the same time.
    pub fn job(&self) -> Option<Job<'a>> {
        let mode = self.settings.model.mode;
        let job = match self.solver {
            Some(solver) if self.has_training_net => Job::of_solver(solver, &self.analyses, mode),
            None if !self.analyses.is_empty() => {
                Job::of_net(&self.analyses, &self.state_choice(), mode)
            }
            _ => return None,
        };
        Some(self.with_found_sizes(job).on(self.platform()))
    }

    /// Returns the nets that are in GPU memory while `net` runs, ignoring `--mode`. For a training net, that includes the test
    /// nets. For any other net, it is only `net`.
    pub fn job_for(&self, net: &Rc<Analysis<'a>>) -> Job<'a> {
        let job = match self.solver {
            Some(solver) if net.is_training() => Job::of_solver(solver, &self.analyses, None),
            _ => {
                let states = Vec::from_iter([net].into_iter().chain(&self.analyses).cloned());
                let choice = StateChoice {
                    phase: Some(net.state.phase),
                    ..self.state_choice()
                };
                Job::of_net(&states, &choice, None)
            }
        };
        self.with_found_sizes(job).on(self.platform())
    }
}
