//! Predicts what a converter or runtime does with a net. Importers identify a layer by its type name, so this module
//! does too.

mod fields;
mod file;
mod mnn;
mod mnn_forks;
mod ncnn;
mod ncnn_forks;
mod opencv;
mod opencv_forks;
mod openvino;
mod shared;
mod shared_forks;
mod tensorrt;
mod view;
mod weights;

use crate::analysis::onnx;
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::base::keyword::Keyword;
use crate::caffe::model::Layer;
use view::View;
pub use weights::WeightsReader;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Target {
    OpenCv,
    Ncnn,
    Mnn,
    OpenVino,
    TensorRt,
    /// caffelint's own ONNX export.
    Onnx,
}

impl Keyword for Target {
    const ALL: &'static [Self] = &[
        Self::OpenCv,
        Self::Ncnn,
        Self::Mnn,
        Self::OpenVino,
        Self::TensorRt,
        Self::Onnx,
    ];

    fn word(self) -> &'static str {
        match self {
            Self::OpenCv => "opencv",
            Self::Ncnn => "ncnn",
            Self::Mnn => "mnn",
            Self::OpenVino => "openvino",
            Self::TensorRt => "tensorrt",
            Self::Onnx => "onnx",
        }
    }
}

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Outcome {
    Refuses,
    Differs,
}

pub type Verdicts = Vec<(Outcome, Finding)>;

struct Importer {
    target: Target,
    /// The importer's name, with the version that the checks describe.
    title: &'static str,
    /// The supported layer types, separated by spaces.
    types: &'static str,
    has_any_case: bool,
    /// The Python layer classes that the importer supports.
    classes: &'static [&'static str],
    /// The BVLC Caffe fields that the importer does not have. Its extra fields are in `grammar/importers.txt`.
    lacks: &'static [&'static str],
    unlisted_fields: fields::Unlisted,
    v1_layers: Option<Outcome>,
    /// What happens if two layers for different phases have the same name or top. `None` means that it is harmless.
    twins: Option<Outcome>,
    check: fn(&mut View),
}

impl Importer {
    /// The importer's name, without its version.
    fn name(&self) -> &'static str {
        self.title
            .split_once(' ')
            .map_or(self.title, |(name, _)| name)
    }

    fn has_type_of(&self, layer: &Layer) -> bool {
        let kind = &*layer.kind.value;
        if kind == "Python" {
            return self
                .classes
                .contains(&&*layer.settings("python_param").text_or_default("layer"));
        }
        self.types
            .split(' ')
            .any(|known| known == kind || self.has_any_case && known.eq_ignore_ascii_case(kind))
    }
}

impl Target {
    /// Returns the importer's description. Returns `None` for caffelint's own ONNX export, which is checked by running
    /// the translation.
    fn importer(self) -> Option<&'static Importer> {
        match self {
            Self::OpenCv => Some(&opencv::IMPORTER),
            Self::Ncnn => Some(&ncnn::IMPORTER),
            Self::Mnn => Some(&mnn::IMPORTER),
            Self::OpenVino => Some(&openvino::IMPORTER),
            Self::TensorRt => Some(&tensorrt::IMPORTER),
            Self::Onnx => None,
        }
    }

    /// Returns the target's name, with the version that the checks describe.
    pub fn title(self) -> &'static str {
        self.importer()
            .map_or("the ONNX export", |importer| importer.title)
    }

    /// The first release that can no longer load a Caffe net.
    pub fn dropped_caffe_in(self) -> Option<&'static str> {
        match self {
            Self::OpenCv => Some("OpenCV 5"),
            Self::OpenVino => Some("OpenVINO 2025"),
            Self::TensorRt => Some("TensorRT 9"),
            _ => None,
        }
    }

    /// Returns true if the target supports the layer's type and all of its fields.
    pub fn knows(self, layer: &Layer) -> bool {
        match self.importer() {
            Some(importer) => {
                importer.has_type_of(layer)
                    && fields::refused_in_layer(importer, layer.block).is_empty()
            }
            None => onnx::is_supported(layer),
        }
    }

    /// Returns what the target refuses or computes differently. `net` must be in the TEST phase.
    pub fn check(self, net: &Analysis) -> Verdicts {
        let Some(importer) = self.importer() else {
            let refusals = onnx::refusals(net).into_iter();
            return refusals
                .map(|finding| (Outcome::Refuses, finding))
                .collect();
        };
        let mut verdicts = file::check(importer, net);
        for (id, layer) in net
            .layers()
            .filter(|(_, layer)| importer.has_type_of(layer) && !layer.is_opaque)
        {
            let mut view = View {
                importer,
                net,
                id,
                layer,
                verdicts: &mut verdicts,
            };
            shared::check(&mut view);
            (importer.check)(&mut view);
        }
        verdicts
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_manual_lists_each_targets_types() {
        let manual = include_str!("../../../docs/targets.md");
        for target in Target::ALL {
            let title = target.title();
            let types = target
                .importer()
                .map_or(onnx::TYPES, |importer| importer.types);
            let row = format!(
                "| `{}` | {title} | {} |",
                target.word(),
                types.replace(' ', ", ")
            );
            assert!(manual.contains(&row), "docs/targets.md lacks\n{row}");
        }
    }
}
