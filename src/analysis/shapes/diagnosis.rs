//! An error from a layer's shape check, with related facts from the rest of the net.

use super::origin::Origin;
use super::sizes::WorkingSizes;
use super::wrong_heads::WrongHeads;
use crate::base::fault::FaultKind;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::LayerFault;
use crate::caffe::model::Layer;

pub(super) struct Diagnosis<'a> {
    pub node: NodeId,
    pub layer: &'a Layer<'a>,
    pub fault: LayerFault,
    /// For each bottom involved in the error, the earlier blob that decided its size.
    pub origins: Vec<Origin>,
    pub wrong_heads: Option<WrongHeads<'a>>,
    pub working_sizes: Option<WorkingSizes>,
}

impl<'a> Diagnosis<'a> {
    /// Returns the SSD prediction convolutions whose `num_output` causes the error, if any.
    pub fn heads_to_change(&self) -> Option<&WrongHeads<'a>> {
        self.wrong_heads
            .as_ref()
            .filter(|wrong| !wrong.heads.is_empty())
    }

    pub fn kind(&self) -> FaultKind {
        match self.heads_to_change() {
            Some(_) => FaultKind::DetectionHead,
            None => self.fault.kind,
        }
    }
}
