//! What a fork's own source states plainly of one layer type.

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
    /// Least and most.
    pub bottoms: Option<(usize, usize)>,
    pub tops: Option<(usize, usize)>,
    /// Its first top has the shape of this bottom.
    pub copies_bottom: Option<usize>,
    pub is_weightless: bool,
}
