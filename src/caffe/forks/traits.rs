//! The ways in which forks behave differently, beside their schemas and layer types.

macro_rules! traits {
    ($($(#[$doc:meta])* $variant:ident = $name:literal,)*) => {
        #[derive(Clone, Copy, Debug, PartialEq, Eq)]
        pub enum Trait {
            $($(#[$doc])* $variant,)*
        }

        impl Trait {
            /// As `grammar/forks.txt` spells it.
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
    /// `input` fields are its own form, with exact counts, and not upgraded to an Input layer.
    NetInputs = "net-inputs",
    /// Its upgrade of V1 `layers` drops the `layer` blocks of a mixed net, and does not abort.
    DropsLayerBlocks = "drops-layer-blocks",
    /// Its upgrade sets the rates of a BatchNorm's three `param` blocks to 0.
    ZeroesBatchNormRates = "zeroes-batch-norm-rates",
    /// Its upgrade deletes those blocks.
    DropsBatchNormParams = "drops-batch-norm-params",
    /// BatchNorm does not check those rates.
    AnyBatchNormRates = "any-batch-norm-rates",

    /// Convolution has exactly two spatial axes.
    FourAxisConvolution = "four-axis-convolution",
    /// Dropout and the losses take at most four axes.
    FourAxisBlobs = "four-axis-blobs",
    /// ArgMax takes at most four axes, and always gives four.
    FourAxisArgMax = "four-axis-arg-max",
    /// Fillers take any number of axes but none.
    AnyAxisFillers = "any-axis-fillers",
    /// Pooling takes any number of spatial axes, even with one `kernel_size`.
    AnyAxisPooling = "any-axis-pooling",
    /// Concat needs two bottoms, and Slice two tops.
    JoinsNeedTwo = "joins-need-two",
    /// Reshape and Flatten do not refuse to work in place.
    ReshapesInPlace = "reshapes-in-place",
    /// SPP flattens its output even for one level.
    FlattensOneLevel = "flattens-one-level",
    /// `mean_value` is repeated over the channels, so any count will do.
    RepeatsMeans = "repeats-means",
    /// Layers that share a weight blob may differ in `lr_mult` and `decay_mult`.
    OwnRatesForSharedWeights = "own-rates-for-shared-weights",

    /// The repository has its own source of pooling or convolution, which may give other sizes.
OwnWindows = "own-windows",

/// cuDNN runs convolutions with any number of spatial axes.
CudnnAnyAxisConvolution = "cudnn-any-axis-convolution",
CudnnAnyAxisActivations = "cudnn-any-axis-activations",
CudnnDeconvolution = "cudnn-deconvolution",
    CudnnDilation = "cudnn-dilation",
    /// cuDNN runs any pooling without padding, in place of any but MAX.
    CudnnPoolsUnpadded = "cudnn-pools-unpadded",
    NoCudnnLrn = "no-cudnn-lrn",
    /// All cuDNN layers share the workspace that the solver's `richness` allows.
    WorkspaceBudget = "workspace-budget",

    /// A data layer's tops are one of its `prefetch` batches, and not a copy of one of three.
    LendsBatches = "lends-batches",
    PrefetchesOnHost = "prefetches-on-host",
    /// Data layers of one name and source have one reader between them.
    SharesDataReaders = "shares-data-readers",
    /// Blobs whose lifetimes do not overlap share memory, as `mem_param` says.
    SharesBlobMemory = "shares-blob-memory",
    /// InnerProduct adds its bias through a vector of ones even for a single row.
    BiasVectorForOneRow = "bias-vector-for-one-row",
    CropsOnGpu = "crops-on-gpu",
    SigmoidLossOnHost = "sigmoid-loss-on-host",
    /// Losses zero the gradient that they use as scratch space.
    ClearsLossScratch = "clears-loss-scratch",

    /// Solvers compute an update in two more copies of the weights, and not in one kernel.
    UpdatesInCopies = "updates-in-copies",
    /// The solver refuses a negative `gamma` or `stepsize`.
    ChecksRateSettings = "checks-rate-settings",
    NeedsSnapshotPrefix = "needs-snapshot-prefix",
    /// `caffe train` puts its `--level`, 0 by default, in place of the solver's.
    LevelFromFlag = "level-from-flag",
    /// An image list is read word by word, and not split at each line's last space.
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
