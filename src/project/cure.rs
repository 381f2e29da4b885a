//! Finds the changes that make a run fit in GPU memory, including the changes to every affected solver.

use std::path::PathBuf;

use super::model_set::ModelFile;
use super::{Finder, Model};
use crate::analysis::memory::{BatchChange, Budget, Cure, Estimate, Job, Repeat};
use crate::analysis::shapes::Analysis;
use crate::base::files;
use crate::caffe::model::{NetSource, Phase, SolverNet};

impl<'a> Model<'a> {
    pub fn cure(&self, job: &Job<'a>, estimate: &Estimate, budget: &Budget) -> Cure<'a> {
        let repeats = Vec::from_iter(job.nets.iter().map(|net| self.repeats_of(net)));
        Cure::find(job, estimate, budget, &repeats)
    }

    /// Returns a solver that uses one of the nets, but that the fix cannot edit because the solver is excluded or
    /// ignored.
    pub fn hidden_solver(&self) -> Option<PathBuf> {
        let finder = Finder::new(self.project, &[]);
        let is_in_set =
            |solver: &PathBuf| self.set.files.iter().any(|file| file.identity() == solver);
        let mut solvers = self
            .files
            .iter()
            .filter_map(|net| finder.hidden_solver_of(net.identity()));
        let solver = solvers.find(|solver| !is_in_set(solver))?;
        Some(files::shortened(
            self.project.files.working_folder(),
            &solver,
        ))
    }

    /// Returns the change that writes the user's batch size into the files. Returns `None` if the change would also have to edit
    /// a solver that is excluded or ignored.
    pub fn change_to_given_batch(&self, job: &Job<'a>) -> Option<BatchChange<'a>> {
        BatchChange::to_given(job, &self.repeats_of(&job.nets[0]))
            .filter(|_| self.hidden_solver().is_none())
    }

    /// Finds the solvers that run the layer that sets this net's batch size. Returns their `iter_size` and `test_iter` values,
    /// which must change when the batch size changes.
    fn repeats_of(&self, analysis: &Analysis<'a>) -> Vec<Repeat<'a>> {
        let Some(layer) = analysis
            .batch
            .and_then(|batch| analysis.graph.node(batch.node).layer)
        else {
            return Vec::new();
        };
        let net = analysis.net.block;
        let solvers = self.file_of(net.document).solvers.iter();
        let mut files: Vec<&'a ModelFile> = solvers.map(|&id| &self.set.files[id]).collect();
        files.push(self.file());
        files.sort_by_key(|file| file.identity());
        files.dedup_by_key(|file| file.identity());

        let mut repeats = Vec::new();
        for (file, solver) in files
            .into_iter()
            .filter_map(|file| Some((file, file.solver()?)))
        {
            let loads_the_net = |used: &SolverNet| match &used.source {
                NetSource::Inline(block) => {
                    block.document.id == net.document.id && block.span() == net.span()
                }
                NetSource::File(name) => file.named_nets.iter().any(|named| {
                    named.span == name.span
                        && self.set.files[named.file].document().id == net.document.id
                }),
            };
            let mut test_iters = solver.block.ints("test_iter");
            for used in solver.nets() {
                let given = match used.phase {
                    Phase::Train => solver.block.int("iter_size"),
                    Phase::Test => test_iters.next(),
                };
                if loads_the_net(&used) && layer.is_in(&used.state(net)) {
                    repeats.push(Repeat {
                        solver,
                        phase: used.phase,
                        given,
                    });
                }
            }
        }
        repeats
    }
}
