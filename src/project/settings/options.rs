//! Defines the options. Each entry generates a struct field, a `caffelint.toml` key, its schema and, optionally, a
//! flag.

use std::ffi::OsStr;
use std::num::NonZeroU32;
use std::path::{Path, PathBuf};

use super::own_layers::{OwnField, OwnLayer};
use super::reading::{Form, FromFlag, FromToml, Refusal, Toml};
use super::schema::{Described, Key};
use super::values::{Bytes, DialectChoice, ShapeHint, ThresholdLimits, Vram};
use crate::analysis::memory::{Card, Cuda, Mode};
use crate::analysis::targets::Target;
use crate::caffe::forks::Variant;
use crate::caffe::layers::Engine;
use crate::caffe::model::Phase;

/// Describes an option as a command-line flag.
pub struct Flag {
    pub name: &'static str,
    pub value_name: &'static str,
    pub help: &'static str,
    pub form: Form,
    pub is_repeatable: bool,
    pub set: fn(&mut ModelOptions, &OsStr) -> Result<(), String>,
}

/// The syntax of an entry is `"key" => field: Type, merge_function[, flag("VALUE", "help")];`. An entry without a flag
/// needs a doc comment, which is used as its help.
macro_rules! options {
    ($(
        $(#[doc = $doc:literal])*
        $key:literal => $field:ident: $type:ty, $merge:path $(, flag($value:literal, $help:literal))?;
    )*) => {
        #[derive(Clone, Default)]
        pub struct ModelOptions {
            $($(#[doc = $doc])* pub $field: $type,)*
        }

        impl ModelOptions {
            pub(super) const KEYS: &[&str] = &[$($key),*];

            pub fn flags() -> Vec<Flag> {
                vec![$($(Flag {
                    name: $key,
                    value_name: $value,
                    help: $help,
                    form: <$type>::form(),
                    is_repeatable: <$type>::IS_REPEATABLE,
                    set: |options, text| options.$field.take_flag(text),
                },)?)*]
            }

            pub(super) fn schemas() -> Vec<Key> {
                vec![$(($key, concat!($($doc,)* $($help)?), <$type>::schema())),*]
            }

            /// Reads one key of `caffelint.toml`. Returns false if the key is not a model option.
            pub(super) fn read_key(
                &mut self,
                key: &str,
                value: &Toml,
                folder: &Path,
            ) -> Result<bool, Refusal> {
                match key {
                    $($key => self.$field = FromToml::from_toml(value, folder)?,)*
                    _ => return Ok(false),
                }
                Ok(true)
            }

            fn merge(&mut self, higher: &Self) {
                $($merge(&mut self.$field, &higher.$field);)*
            }
        }
    };
}

options! {
    "dialect" => dialect: Option<DialectChoice>, replace,
        flag("DIALECT", "Which Caffe will load the file [default: auto]");
    "proto" => proto: Option<PathBuf>, replace,
        flag("FILE", "A fork's own caffe.proto, in place of a built-in schema");
    "phase" => phase: Option<Phase>, replace,
        flag("PHASE", "The net's phase [default: every phase that the file is written for]");
    "stage" => stage: Vec<String>, replace_list,
        flag("NAME", "A stage of the net's state. Repeatable");
    "level" => level: Option<i32>, replace,
        flag("N", "The level of the net's state");
    "shape" => shape: Vec<ShapeHint>, append,
        flag("BLOB=Nx3x224x224", "The shape of a blob whose size is not in the file; N keeps the \
            layer's batch size. Repeatable");
    "engine" => engine: Option<Engine>, replace,
        flag("ENGINE", "Whether Caffe was built with cuDNN [default: memory estimates assume \
                        cuDNN, and a fault that aborts only one kind of build is a warning]");
    "vram" => vram: Option<Vram>, replace,
        flag("SIZE", "The GPU's memory, such as 8GiB, or auto to ask nvidia-smi");
    "gpu" => gpu: Option<Card>, replace,
        flag("NAME", "The card, such as gtx1080ti or a100. It sets the memory overhead, and also \
                      the memory size unless you pass --vram. For an unlisted card, pass its name \
                      or generation, and --vram");
    "cuda" => cuda: Option<Cuda>, replace,
        flag("VERSION", "The CUDA version that Caffe was built with [default: the usual version \
                         for the card]");
    "reserved" => reserved: Option<Bytes>, replace,
        flag("SIZE", "GPU memory that other processes hold, such as 300MiB");
    "mode" => mode: Option<Mode>, replace,
        flag("MODE", "Whether to estimate memory for training or inference [default: train for a \
                      solver or a net with a loss]");
    "batch-size" => batch_size: Option<NonZeroU32>, replace,
        flag("N", "Try another batch size for the training net, or for the only net");
    "target" => target: Vec<Target>, replace_list,
        flag("TARGET", "Also check the net for this converter or runtime. Repeatable");
    "weights" => weights: Option<PathBuf>, replace,
        flag("FILE", "The .caffemodel or .h5 that will be loaded into the net. Separate several \
                      files with commas");
    "from-scratch" => from_scratch: Option<bool>, replace,
        flag("", "The net is trained without loading weights, so the fillers matter");
    "root" => root: Option<PathBuf>, replace,
        flag("DIR", "The folder that Caffe is started in. Paths in the files are relative to it");
    /// The limits that the confidence-threshold rule uses.
    "confidence-threshold" => confidence_threshold: ThresholdLimits, ThresholdLimits::lay_over;
    /// The training net of a deploy net.
    "trained-by" => trained_by: Option<PathBuf>, replace;
    /// Layer types that your own Caffe has.
    "layer-types" => layer_types: Vec<String>, append;
    /// How each of your own layer types or Python classes behaves: keeps-shape, loss, or the name of a known type.
    "own-layers" => own_layers: Vec<OwnLayer>, append;
    /// Fields that your own Caffe has, each with its block, as in convolution_param.quantize.
    "own-fields" => own_fields: Vec<OwnField>, append;
    /// The only layer types that the deployment target supports. By default, all types are allowed.
    "allowed-layer-types" => allowed_layer_types: Option<Vec<String>>, replace;
}

impl ModelOptions {
    /// Returns the `vram` setting, or else the memory size of the card that `gpu` names.
    pub fn card_size(&self) -> Option<Vram> {
        self.vram.or(self.gpu.map(|card| Vram::Size(card.size())))
    }

    /// Returns the user's own layer types. Later entries take precedence over earlier ones.
    pub fn own_types(&self) -> Vec<(String, Variant)> {
        let listed = self
            .layer_types
            .iter()
            .map(|name| (name.clone(), Variant::Undescribed));
        listed
            .chain(
                self.own_layers
                    .iter()
                    .map(|OwnLayer(name, variant)| (name.clone(), *variant)),
            )
            .collect()
    }

    pub fn own_fields(&self) -> Vec<(String, String)> {
        self.own_fields
            .iter()
            .map(|OwnField(holder, name)| (holder.clone(), name.clone()))
            .collect()
    }

    /// Applies the options of `higher`, which take precedence over the current options.
    pub(super) fn lay_over(&mut self, higher: &Self) {
        // `dialect` and `proto` both choose the Caffe, so setting either one replaces both.
        if higher.dialect.is_some() || higher.proto.is_some() {
            self.dialect = None;
            self.proto = None;
        }
        // A new `gpu` discards the old `vram`, which was the size of a different card.
        if higher.gpu.is_some() {
            self.vram = None;
        }
        self.merge(higher);
    }
}

pub(super) fn replace<T: Clone>(lower: &mut Option<T>, higher: &Option<T>) {
    if higher.is_some() {
        lower.clone_from(higher);
    }
}

fn replace_list<T: Clone>(lower: &mut Vec<T>, higher: &[T]) {
    if !higher.is_empty() {
        *lower = higher.to_vec();
    }
}

fn append<T: Clone>(lower: &mut Vec<T>, higher: &[T]) {
    lower.extend_from_slice(higher);
}
