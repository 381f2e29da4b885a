//! The ways in which a layer's bottom shapes can conflict with each other or with its settings.

use super::{Dim, Shape};

/// The shape check that failed, with the sizes involved. `LayerFault::involves` says which bottoms and axes failed.
#[derive(Clone)]
pub enum ShapeMismatch {
    Groups {
        channels: Dim,
        groups: i64,
    },
    WindowOutside,
    PyramidBins {
        bins: i64,
    },
    UnequalSlices {
        axis: usize,
        parts: i64,
    },
    SliceOutside {
        point: i64,
        axis: usize,
        length: Dim,
    },
    WideSelector,
    ShuffleGroups {
        channels: Dim,
        groups: i64,
    },
    DeformableOffsets {
        offsets: Dim,
    },
    AttentionWeights {
        wanted: Shape,
    },
    FlowChannels,
    CropTooLarge {
        rows: i64,
        columns: i64,
    },
    ReshapeAxes,
    ReshapeCount {
        target: Shape,
        infers: bool,
    },
    NamedAxis {
        axis: i64,
    },
    SpatialValues {
        field: String,
        given: usize,
        spatial: usize,
    },
    FirstState {
        wanted: Shape,
    },
    LstmUnit {
        wanted: Shape,
    },
    CropOffsets {
        offsets: usize,
        axes: usize,
    },
    CropOutside {
        offset: i64,
    },
    Predictions {
        are_scores: bool,
        given: Dim,
        each: i64,
        priors: Dim,
    },
    DetectionRows {
        wanted: Shape,
    },
    CoveredAxes {
        axis: usize,
        axes: usize,
    },
    Broadcast {
        axis: usize,
    },
    Levels {
        cells: Dim,
        axis: usize,
    },
    FewCandidates {
        top_k: i64,
        candidates: Dim,
    },
    FewClasses {
        top_k: i64,
        classes: Dim,
    },
    LabelCount {
        positions: Dim,
        labels: Dim,
        axis: usize,
    },
    SeveralValues {
        from_axis: usize,
    },
    MissingAxis {
        field: String,
        axis: i64,
        rank: i64,
    },
    Rank {
        given: usize,
        least: usize,
        most: usize,
    },
    AxisSize {
        axis: usize,
        wanted: Dim,
        content: Content,
    },
    Bottoms {
        first: usize,
        agreement: Agreement,
    },
}

/// What must be equal in two bottoms.
#[derive(Clone)]
pub enum Agreement {
    Shape,
    Batch,
    Selector,
    ChannelFactors,
    Addends,
    Regions,
    PoolingMask,
    Targets,
    Image,
    StepsAndStreams,
    StaticInput,
    SampleSize,
    Features,
    /// All axes except `axis` must match.
    OtherAxes {
        axis: usize,
    },
    GainMatrix {
        wanted: Shape,
    },
}

/// The meaning of an axis that must have a certain size. Error messages use it to explain why that size is required.
#[derive(Clone, Copy)]
pub enum Content {
    Regions,
    Proposals,
    SharedBox,
    AnchorScores,
    Shifts,
    PositionScores { outputs: Dim, side: Dim },
}
