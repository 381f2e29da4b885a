//! Detects how a fork behaves, by searching its C++ sources for characteristic code snippets.

use std::path::Path;

use rustc_hash::FxHashMap;

use super::sources::text_of;
use super::tokens::packed;
use crate::base::files::Files;
use crate::caffe::forks::{Fork, Trait};

/// A C++ snippet that shows whether a fork has some behaviour. Snippets are written without spaces between tokens.
enum Sign {
    Shows(&'static str),
    RulesOut(&'static str),
    /// If the source contains this snippet, the fork has the behaviour. If it does not, nothing is known.
    Suffices(&'static str),
}

use Sign::{RulesOut, Shows, Suffices};

const FACTORY: &str = "src/caffe/layer_factory.cpp";
const BASE_DATA: &str = "src/caffe/layers/base_data_layer.cpp";
const UPGRADE: &str = "src/caffe/util/upgrade_proto.cpp";

#[rustfmt::skip]
const SIGNS: &[(Trait, &str, Sign)] = &[
    (Trait::ZeroesBatchNormRates, UPGRADE, Suffices("set_lr_mult(0")),
    (Trait::DropsBatchNormParams, UPGRADE, Shows("->clear_param()")),
    (Trait::DropsLayerBlocks, UPGRADE, Shows("will be ignored for the upgrade")),
    (Trait::AnyAxisFillers, "include/caffe/filler.hpp", Shows("blob->count()/blob->shape(0)")),
    (Trait::ReshapesInPlace, "src/caffe/layers/reshape_layer.cpp", RulesOut("CHECK_NE(top[0],bottom[0])")),
    (Trait::FlattensOneLevel, "src/caffe/layers/spp_layer.cpp", RulesOut("pyramid_height_==1")),
    (Trait::RepeatsMeans, "src/caffe/data_transformer.cpp", Shows("%mean_values_.size()")),
    (Trait::OwnRatesForSharedWeights, "src/caffe/net.cpp", RulesOut("mismatched lr_mult")),
    (Trait::CudnnDeconvolution, FACTORY, Shows("CuDNNDeconvolutionLayer")),
    (Trait::CudnnAnyAxisConvolution, "src/caffe/layers/cudnn_conv_layer.cpp", Shows("setTensorNdDesc")),
    (Trait::CudnnAnyAxisActivations, "src/caffe/layers/cudnn_relu_layer.cpp", Shows("setTensorNdDesc")),
    (Trait::CudnnDilation, FACTORY, RulesOut("use_dilation")),
    (Trait::CudnnPoolsUnpadded, FACTORY, Shows("p_param.pad()")),
    (Trait::NoCudnnLrn, FACTORY, RulesOut("CuDNNLRNLayer")),
    (Trait::LendsBatches, BASE_DATA, Shows("prefetch_current_")),
    (Trait::PrefetchesOnHost, BASE_DATA, Shows("prefetch_data_.")),
    (Trait::SharesDataReaders, "src/caffe/layers/data_layer.cpp", Shows("reader_(param)")),
    (Trait::BiasVectorForOneRow, "src/caffe/layers/inner_product_layer.cu", RulesOut("M_==1")),
    (Trait::CropsOnGpu, "src/caffe/layers/crop_layer.cpp", Shows("src_strides_")),
    (Trait::SigmoidLossOnHost, "src/caffe/layers/sigmoid_cross_entropy_loss_layer.cu", RulesOut("Forward_gpu")),
    (Trait::ClearsLossScratch, "src/caffe/layers/softmax_loss_layer.cu", Shows("caffe_gpu_set(")),
];

/// The Caffe source files that call `Blob::num()`, which aborts on more than four axes. Forks that allow more axes remove
/// the call.
const FOUR_AXIS_USERS: [&str; 3] = [
    "src/caffe/layers/argmax_layer.cpp",
    "src/caffe/layers/dropout_layer.cpp",
    "src/caffe/layers/loss_layer.cpp",
];

/// Sets the fork's behaviour flags from the C++ sources under `root`. A flag whose source file is missing is unchanged.
pub fn set_traits(files: &dyn Files, root: &Path, fork: &mut Fork) {
    let read = |name: &str| packed(&text_of(files, &root.join(name)));
    let mut texts = FxHashMap::default();
    for (shown, name, sign) in SIGNS {
        let code = texts.entry(name).or_insert_with(|| read(name));
        if code.is_empty() {
            continue;
        }
        match sign {
            Shows(phrase) => fork.set_trait(*shown, code.contains(phrase)),
            RulesOut(phrase) => fork.set_trait(*shown, !code.contains(phrase)),
            Suffices(phrase) => fork.set_trait(*shown, fork.has(*shown) || code.contains(phrase)),
        }
    }
    let takes_any_axes = |name: &&str| {
        let code = read(name);
        !code.is_empty() && !code.contains("bottom[0]->num()")
    };
    if fork.has(Trait::FourAxisBlobs) && FOUR_AXIS_USERS.iter().any(takes_any_axes) {
        fork.set_trait(Trait::FourAxisBlobs, false);
    }
}
