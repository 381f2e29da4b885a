//! The ways in which forks behave differently, apart from their schemas and layer types.

macro_rules! traits {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Trait {
            $($(#[$doc])* $variant,)*
        }

        impl Trait {
            /// Returns the trait that has this name in `grammar/forks.txt`.
            pub fn named(name: &str) -> Option<Self> {
                match name {
                    $($name => Some(Self::$variant),)*
                    _ => None,
                }
            }
        }
    };
}

traits! {
    /// The fork reads `input` fields directly, without upgrading them to an Input layer. The number of dims must be
    /// exact.
    NetInputs = "net-inputs",
    /// If a net has both V1 `layers` blocks and `layer` blocks, the fork ignores the `layer` blocks instead of aborting.
    DropsLayerBlocks = "drops-layer-blocks",
    /// When it loads a net, the fork sets the multipliers in a BatchNorm's three `param` blocks to 0.
    ZeroesBatchNormRates = "zeroes-batch-norm-rates",
    /// When it loads a net, the fork deletes a BatchNorm's three `param` blocks.
    DropsBatchNormParams = "drops-batch-norm-params",
    /// BatchNorm accepts any `lr_mult` in its `param` blocks.
    AnyBatchNormRates = "any-batch-norm-rates",

    /// Convolution has exactly two spatial axes.
    FourAxisConvolution = "four-axis-convolution",
    /// Dropout and the losses take at most four axes.
    FourAxisBlobs = "four-axis-blobs",
    /// ArgMax accepts at most four axes, and its output always has four.
    FourAxisArgMax = "four-axis-arg-max",
    /// Fillers accept any blob that has at least one axis.
    AnyAxisFillers = "any-axis-fillers",
    /// Pooling takes any number of spatial axes, even with one `kernel_size`.
    AnyAxisPooling = "any-axis-pooling",
    /// Concat needs at least two bottoms, and Slice needs at least two tops.
    JoinsNeedTwo = "joins-need-two",
    /// Reshape and Flatten are allowed to run in place.
    ReshapesInPlace = "reshapes-in-place",
    /// SPP flattens its output even if the pyramid has only one level.
    FlattensOneLevel = "flattens-one-level",
    /// The `mean_value` list is repeated over the channels, so it may have any length.
    RepeatsMeans = "repeats-means",
    /// Layers that share a weight blob may differ in `lr_mult` and `decay_mult`.
    OwnRatesForSharedWeights = "own-rates-for-shared-weights",

    /// The user's repository has its own pooling or convolution code, whose output sizes might differ from Caffe's.
OwnWindows = "own-windows",

/// cuDNN runs convolutions with any number of spatial axes.
CudnnAnyAxisConvolution = "cudnn-any-axis-convolution",
CudnnAnyAxisActivations = "cudnn-any-axis-activations",
CudnnDeconvolution = "cudnn-deconvolution",
    CudnnDilation = "cudnn-dilation",
    /// The fork uses cuDNN for every Pooling layer without padding. Other forks use cuDNN for every method except MAX.
    CudnnPoolsUnpadded = "cudnn-pools-unpadded",
    NoCudnnLrn = "no-cudnn-lrn",
    /// All cuDNN layers share one workspace. The solver field `richness` limits its size.
    WorkspaceBudget = "workspace-budget",

    /// A data layer's tops point directly into a prefetched batch. Forks without this behaviour prefetch three batches,
    /// and copy each one into the tops.
    LendsBatches = "lends-batches",
    PrefetchesOnHost = "prefetches-on-host",
    /// Data layers with the same name and source share one reader.
    SharesDataReaders = "shares-data-readers",
    /// Blobs whose lifetimes do not overlap share memory, as configured by `mem_param`.
    SharesBlobMemory = "shares-blob-memory",
    /// InnerProduct adds its bias by multiplying with a vector of ones, even if the batch has a single row.
    BiasVectorForOneRow = "bias-vector-for-one-row",
    CropsOnGpu = "crops-on-gpu",
    SigmoidLossOnHost = "sigmoid-loss-on-host",
    /// Loss layers reset a diff to zero after they use it as scratch space.
    ClearsLossScratch = "clears-loss-scratch",

    /// Solvers use two extra copies of the weights to compute an update, instead of a single fused kernel.
    UpdatesInCopies = "updates-in-copies",
    /// The solver refuses a negative `gamma` or `stepsize`.
    ChecksRateSettings = "checks-rate-settings",
    NeedsSnapshotPrefix = "needs-snapshot-prefix",
    /// `caffe train` overrides the solver's level with its `--level` flag, which is 0 by default.
    LevelFromFlag = "level-from-flag",
    /// An image list is read word by word, instead of being split at the last space of each line.
    ListsByWords = "lists-by-words",
}

#[derive(Clone, Copy, Default)]
pub struct Traits(u64);

impl Traits {
    pub fn has(self, wanted: Trait) -> bool {
        self.0 & 1 << wanted as u64 != 0
    }

    pub fn set(&mut self, changed: Trait, is_present: bool) {
        self.0 &= !(1 << changed as u64);
        self.0 |= u64::from(is_present) << changed as u64;
    }
}
