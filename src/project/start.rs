//! Decides whether training starts from the fillers or from trained weights. The user's settings take precedence over
//! scripts.

use super::{Launch, Model, ModelFile, ModelSet};
use crate::artifacts::script::Start;
use crate::base::files;

impl ModelSet<'_> {
    /// Returns how the project's scripts start a solver. If `file` is a net, uses its solvers, and returns `None` if they are
    /// started in different ways.
    pub(super) fn launch_of<'s>(&'s self, file: &'s ModelFile) -> Option<&'s Launch> {
        let mut launches = file
            .solvers
            .iter()
            .map(|&solver| self.files[solver].launch.as_ref());
        let Some(first) = launches.next() else {
            return file.launch.as_ref();
        };
        first.filter(|first| {
            launches.all(|other| other.is_some_and(|other| other.start == first.start))
        })
    }
}

impl Model<'_> {
    /// Whether it is known that no weights will be loaded.
    pub fn is_from_scratch(&self) -> bool {
        self.settings.model.from_scratch == Some(true) || self.launch_from_scratch().is_some()
    }

    /// Whether it is known that trained weights will be loaded, even if caffelint cannot read them.
    pub fn is_fine_tuned(&self) -> bool {
        // If no script runs this solver, but a script fine-tunes the same net with another solver, assume fine-tuning
        // here too.
        let mut other_solvers = self
            .files
            .iter()
            .flat_map(|net| &net.solvers)
            .map(|&id| &self.set.files[id]);
        let script_loads = match self.launch() {
            Some(launch) => launch.loads_weights(),
            None => other_solvers
                .any(|solver| solver.launch.as_ref().is_some_and(Launch::loads_weights)),
        };
        !self.is_from_scratch() && (script_loads || !self.weights.is_empty())
    }

    /// Whether a launch script, and not a user setting, determines which weights the training starts from.
    pub fn is_start_known_from_script(&self) -> bool {
        let options = &self.settings.model;
        options.from_scratch.is_none()
            && options.weights.is_none()
            && self
                .launch()
                .is_some_and(|launch| launch.start == Start::Fillers || launch.weights().is_some())
    }

    /// If a script starts training from scratch, returns a sentence that names the script, with a leading space.
    /// Otherwise returns "".
    pub fn evidence_of_scratch(&self) -> Option<String> {
        self.launch_from_scratch().map(|launch| {
            let script = files::shown_from(self.project.files.working_folder(), &launch.script);
            format!(
                "The script {} starts this training without trained weights.",
                script.display()
            )
        })
    }

    /// The path of the weights that a script loads.
    pub(super) fn weights_in_script(&self) -> Option<&str> {
        self.launch()?.weights()
    }

    fn launch(&self) -> Option<&Launch> {
        self.set.launch_of(self.file())
    }

    fn launch_from_scratch(&self) -> Option<&Launch> {
        let is_open = self.settings.model.from_scratch.is_none()
            && self.weights.is_empty()
            && self.file().solvers.iter().all(|&id| {
                self.set.files[id]
                    .solver()
                    .is_none_or(|solver| !solver.block.has("weights"))
            });
        self.launch()
            .filter(|launch| is_open && launch.start == Start::Fillers)
    }
}
