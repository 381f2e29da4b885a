//! Lists what is unknown about a model, including data that was not read because of a limit.

use std::io::ErrorKind;

use super::data::MOST_DATA_LAYERS;
use super::model_set::MOST_NETS;
use super::weights::MOST_WEIGHTS_FILES;
use super::{LostNetCause, Model, ModelFile, Unpaired};
use crate::base::fault::Fault;
use crate::base::files;
use crate::base::gap::{Cause, Gap, Remedy};
use crate::base::wording::grouped;
use crate::caffe::forks::Claim;
use crate::caffe::graph::{MOST_FAULTS, StateLimit};
use crate::caffe::layers::{LayerType, data_source};
use crate::caffe::model::{Document, Layer};
use crate::text::syntax::MAX_FAULTS;

/// The kind of information that is missing. It decides which rules are listed as not checked.
#[derive(Clone, Copy)]
pub enum Unknown {
    /// A part of the file's text.
    Text,
    /// A whole net, or the net in one combination of phase and stages.
    Net,
    /// What a layer computes, or the size of its output.
    Layer,
    Data,
    Weights,
    /// The net to compare with, such as the training net of a deploy net.
    Partner,
}

impl Model<'_> {
    pub fn unknowns_in(&self, file: &ModelFile) -> Vec<(Unknown, Gap)> {
        let document = file.document();
        let by_input = [
            (Unknown::Text, unread_text(document)),
            (Unknown::Net, self.unread_nets(file)),
            (Unknown::Layer, self.unknown_layers(document)),
            (Unknown::Data, self.unread_data(document)),
            (Unknown::Weights, self.unread_weights(document)),
            (Unknown::Partner, unpaired(file)),
        ];
        let tagged =
            |(input, gaps): (Unknown, Vec<Gap>)| gaps.into_iter().map(move |gap| (input, gap));
        by_input.into_iter().flat_map(tagged).collect()
    }

    fn unread_nets(&self, file: &ModelFile) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for lost in &file.lost_nets {
            let path = lost.name.clone();
            let cause = match lost.cause {
                LostNetCause::NotFound(_) => Cause::AbsentNet { path },
                _ => Cause::Faulty,
            };
            gaps.push(cause.at(lost.span));
        }
        if let Some(solver) = file
            .solver()
            .filter(|solver| solver.nets().len() > MOST_NETS)
        {
            let cause = Cause::limit(format!("the test nets after the first {}", MOST_NETS - 1));
            gaps.push(cause.at(solver.block.place_of("test_iter")));
        }
        for net in self
            .nets_in(file.document())
            .filter(|_| self.solver.is_none())
        {
            let rest = match self.state_limit(net) {
                Some(StateLimit::States(most)) => {
                    format!("the net's states after the first {most}")
                }
                Some(StateLimit::Variants) => {
                    "the other combinations of stages and levels".to_owned()
                }
                None => continue,
            };
            gaps.push(
                Cause::Limit {
                    rest,
                    remedy: Remedy::ChooseState,
                }
                .into(),
            );
        }
        if file.may_lack_a_solver && self.training_net().is_some() {
            gaps.push(
                Cause::limit("the end of the search for this net's solver".to_owned()).into(),
            );
        }
        gaps
    }

    fn unknown_layers(&self, document: &Document) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for analysis in &self.analyses {
            if analysis.net.block.document.id == document.id {
                gaps.extend(analysis.gaps());
                if analysis.graph.faults.len() >= MOST_FAULTS {
                    gaps.push(too_many_faults(MOST_FAULTS));
                }
            }
        }
        if document.fork.is_search_cut_short && !document.fork.is_sure_of(Claim::NoExtensions) {
            gaps.push(Cause::limit("the end of the search for this net's Caffe".to_owned()).into());
        }
        gaps
    }

    fn unread_data(&self, document: &Document) -> Vec<Gap> {
        let mut gaps = Vec::new();
        for data in self
            .data
            .iter()
            .filter(|data| data.layer.block.document.id == document.id)
        {
            for absent in &data.absent {
                gaps.push(
                    Cause::AbsentData {
                        path: absent.value.clone(),
                    }
                    .at(absent.span),
                );
            }
            gaps.extend(data.unchecked.iter().cloned());
        }
        for net in self.nets_in(document) {
            gaps.extend(net.layers.iter().filter_map(unread_source));
            let mut readers = net
                .layers
                .iter()
                .filter(|layer| data_source(layer).is_some());
            if let Some(layer) = readers.nth(MOST_DATA_LAYERS) {
                let rest =
                    format!("the files of the data layers after the first {MOST_DATA_LAYERS}");
                gaps.push(Cause::limit(rest).at(layer.name.span));
            }
        }
        gaps
    }

    /// Returns a skipped check for each weights file that was not read. It is listed under the net that would load the weights,
    /// even if the solver names the file.
    fn unread_weights(&self, document: &Document) -> Vec<Gap> {
        let nets = self
            .analyses
            .iter()
            .filter(|net| net.net.block.document.id == document.id);
        let mut plans = nets.flat_map(|net| &net.plans).peekable();
        if plans.peek().is_none() {
            return Vec::new();
        }
        let mut causes = Vec::new();
        if self.weights.is_empty()
            && !self.is_from_scratch()
            && plans.any(|plan| !plan.weights.is_empty() || !plan.is_known)
        {
            causes.push(match self.weights_in_script() {
                Some(path) => Cause::AbsentWeights {
                    path: path.to_owned(),
                },
                None => Cause::NoWeights,
            });
        }
        for file in &self.weights {
            let Err(error) = &file.layers else { continue };
            let path = file.name.clone();
            causes.push(match error.kind() {
                ErrorKind::NotFound => Cause::AbsentWeights { path },
                _ => Cause::Unreadable {
                    path,
                    reason: files::reason(error),
                },
            });
        }
        if self.count_named_weights() > MOST_WEIGHTS_FILES {
            causes.push(Cause::limit(format!(
                "the weights files after the first {MOST_WEIGHTS_FILES}"
            )));
        }
        causes.into_iter().map(Gap::from).collect()
    }

    fn count_named_weights(&self) -> usize {
        let count = |list: &str| list.split(',').count();
        match (&self.settings.model.weights, self.solver) {
            (Some(list), _) => count(&list.to_string_lossy()),
            (None, Some(solver)) => solver
                .block
                .texts("weights")
                .map(|list| count(&list.value))
                .sum(),
            (None, None) => 0,
        }
    }
}

fn unread_text(document: &Document) -> Vec<Gap> {
    if document.faults.len() >= MAX_FAULTS {
        vec![too_many_faults(MAX_FAULTS)]
    } else if document.faults.iter().any(Fault::aborts) {
        vec![Cause::Faulty.into()]
    } else {
        Vec::new()
    }
}

/// Returns a skipped check if the layer, such as WindowData, reads its data from a format that caffelint cannot read.
fn unread_source(layer: &Layer) -> Option<Gap> {
    if !layer.bottoms.is_empty() || data_source(layer).is_some() {
        return None;
    }
    let settings = LayerType::of(layer)?.settings.first()?;
    let settings = layer
        .settings_blocks()
        .find(|block| block.field_name() == *settings)?;
    // Check that `source` is present first, because some settings blocks do not have that field in their schema.
    let mut fields = settings.fields();
    fields.find(|(.., declared)| declared.name == "source")?;
    let source = settings.text("source")?;
    let reason = format!("there is no reader for the data of {}", layer.title());
    Some(
        Cause::Unreadable {
            path: source.value.into_owned(),
            reason,
        }
        .at(source.span),
    )
}

fn too_many_faults(most: usize) -> Gap {
    let rest = format!("the text after the first {} faults", grouped(most));
    Cause::Limit {
        rest,
        remedy: Remedy::FixFindings,
    }
    .into()
}

fn unpaired(file: &ModelFile) -> Vec<Gap> {
    let cause = match &file.unpaired {
        Some(Unpaired::FolderTooLarge) => Cause::Limit {
            rest: "the pairing of training and deploy nets in a very large folder".to_owned(),
            remedy: Remedy::NameTrainingNet,
        },
        Some(Unpaired::Unlike(training)) => Cause::Unpaired {
            training_net: training
                .file_name()
                .unwrap_or_default()
                .display()
                .to_string(),
        },
        None => return Vec::new(),
    };
    vec![cause.into()]
}
