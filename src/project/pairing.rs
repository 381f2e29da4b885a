//! Which training net of a folder each deploy net belongs to.

use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::outline::{Outline, Outlines, Role, mentions_a_loss};
use super::{Project, locked};
use crate::disk;
use crate::source::Source;

const MOST_FILES: usize = 500;
const MOST_BYTES: u64 = 32 << 20;

/// The full paths of a deploy net and of its training net.
type Pair = (PathBuf, PathBuf);

#[derive(Default)]
pub(super) struct Pairs {
    found: Vec<Pair>,
    is_too_large: bool,
}

/// The closest, unless the files' names or a closer deploy net suggest that it is another variant's.
fn training_net_of<'o>(
    deploy: &Outline,
    deploys: &[Arc<Outline>],
    trainings: &'o [Arc<Outline>],
) -> Option<&'o Outline> {
    let is_only_pair = deploys.len() == 1 && trainings.len() == 1;
    let candidates = trainings.iter().filter(|training| {
        (is_only_pair || deploy.is_named_like(training) || deploy.is_part_of(training))
            && deploy.has_the_layers_of(training)
    });
    let closest = candidates.min_by_key(|training| {
        let (own, theirs) = deploy.distance(training);
        (own, deploy.words != training.words, theirs)
    })?;
    let distance = deploy.distance(closest).0;
    let is_rival = |other: &Arc<Outline>| {
        other.has_the_layers_of(closest) && other.distance(closest).0 < distance
    };
    let is_clear = deploy.words == closest.words || !deploys.iter().any(is_rival);
    is_clear.then_some(closest)
}

impl Project<'_> {
    /// Takes the outlines that earlier projects have made.
    pub fn with_outlines(self, outlines: Arc<Outlines>) -> Self {
        Self { outlines, ..self }
    }

    fn configured_partner(&self, deploy: &Path) -> Option<PathBuf> {
        self.settings_for(deploy).ok()?.model.trained_by.clone()
    }

    /// The training net of a deploy net.
    pub fn training_partner(&self, deploy: &Path) -> Option<PathBuf> {
        if let Some(configured) = self.configured_partner(deploy) {
            return Some(configured);
        }
        let pairs = self.pairs_beside(deploy);
        let (_, training) = pairs
            .found
            .iter()
            .find(|(own, _)| own.file_name() == deploy.file_name())?;
        Some(deploy.with_file_name(training.file_name()?))
    }

    /// The deploy nets in a training net's folder that belong to it.
    pub fn deploy_partners(&self, training: &Path) -> Vec<PathBuf> {
        let identity = self.files.identity(training);
        let pairs = self.pairs_beside(training);
        let own = pairs
            .found
            .iter()
            .filter(|(_, partner)| *partner == identity);
        own.filter_map(|(deploy, _)| Some(training.with_file_name(deploy.file_name()?)))
            .collect()
    }

    pub fn is_too_large_to_pair(&self, file: &Path) -> bool {
        self.pairs_beside(file).is_too_large
    }

    fn pairs_beside(&self, file: &Path) -> Arc<Pairs> {
        if self.files.entry(file).is_err() {
            return Arc::default();
        }
        let folder = self
            .files
            .identity(&disk::tidied(file.parent().unwrap_or(file)));
        let cell = locked(&self.pairs)
            .entry(folder.clone())
            .or_default()
            .clone();
        cell.get_or_init(|| Arc::new(self.pairs_in(&folder)))
            .clone()
    }

    fn pairs_in(&self, folder: &Path) -> Pairs {
        let Some(sources) = self.sources_in(folder) else {
            return Pairs {
                found: Vec::new(),
                is_too_large: true,
            };
        };
        let may_pair = |source: &Source| {
            mentions_a_loss(source) || self.configured_partner(&source.path).is_some()
        };
        if !sources.iter().any(may_pair) {
            return Pairs::default();
        }
        let (deploys, trainings): (Vec<_>, Vec<_>) = sources
            .into_iter()
            .filter_map(|source| self.outlines.of(source))
            .partition(|outline| outline.role == Role::Deploy);
        let mut pairs = Pairs::default();
        for deploy in &deploys {
            let found = || Some(training_net_of(deploy, &deploys, &trainings)?.path.clone());
            if let Some(training) = self.configured_partner(&deploy.path).or_else(found) {
                pairs
                    .found
                    .push((deploy.path.clone(), self.files.identity(&training)));
            }
        }
        pairs
    }

    /// None of a folder that is past the limits, since a part of it could pair wrongly.
    fn sources_in(&self, folder: &Path) -> Option<Vec<Source>> {
        let level = disk::levels_below(folder, 1, |_| false).pop()?;
        let mut paths = level.files;
        paths.retain(|path| {
            path.extension()
                .is_some_and(|suffix| suffix == "prototxt" || suffix == "pt")
                && !self.is_excluded(path)
        });
        let is_text = |path: &PathBuf| {
            self.files
                .start(path)
                .is_ok_and(|start| !crate::source::is_binary(&start))
        };
        if level.is_cut_short || paths.len() > MOST_FILES {
            return None;
        }
        if paths.len() < 2 {
            return Some(Vec::new());
        }
        paths.retain(is_text);
        let lengths = paths
            .iter()
            .filter_map(|path| Some(self.files.open(path).ok()?.1));
        if lengths.sum::<u64>() > MOST_BYTES {
            return None;
        }
        Some(
            paths
                .iter()
                .filter_map(|path| self.files.source(path).ok())
                .collect(),
        )
    }
}
