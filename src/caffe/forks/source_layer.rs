//! The facts about a layer type that could be read from a fork's C++ source.

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Base {
    Neuron,
    Loss,
    Convolution,
    #[default]
    Other,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub struct SourceLayer {
    pub base: Base,
    /// The minimum and maximum number of bottoms, if known.
    pub bottoms: Option<(usize, usize)>,
    pub tops: Option<(usize, usize)>,
    /// The index of the bottom whose shape the first top copies.
    pub copies_bottom: Option<usize>,
    pub is_weightless: bool,
}
