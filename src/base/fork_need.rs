//! Describes a feature that a prototxt uses, and that only a fork of Caffe has.

#[derive(Clone, Copy, Debug, PartialEq, Eq, Hash)]
pub enum Feature {
    LayerType,
    Field,
    /// Several values for a field that normally takes one.
    RepeatedField,
    Other,
}

#[derive(Clone, Debug)]
pub struct ForkNeed {
    pub feature: Feature,
    /// The name of the layer type or field. For `Feature::Other`, a phrase that can follow the words "the file uses".
    pub name: String,
    /// The GitHub repositories that are known to have the feature.
    pub known_in: Vec<&'static str>,
}

impl Feature {
    pub fn named(self, name: impl Into<String>, known_in: &[&'static str]) -> ForkNeed {
        ForkNeed {
            feature: self,
            name: name.into(),
            known_in: known_in.to_vec(),
        }
    }
}
