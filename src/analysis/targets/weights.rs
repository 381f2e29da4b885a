//! What a Caffe or a converter requires of a weights file, besides the right names and shapes.

use super::Target;
use crate::artifacts::weights::{ForeignValues, StoredBlock};
use crate::caffe::forks::Fork;
use crate::text::schema::{FieldKind, FieldType};

/// A settings block with required fields. A program that loads the .caffemodel rejects the whole file if one of them is missing.
struct StrictBlock {
    number: u32,
    name: &'static str,
    /// The number of each required field, and whether it is a float.
    required: Vec<(u32, bool)>,
}

pub struct WeightsReader {
    pub title: &'static str,
    reads_raw_data: bool,
    /// True if the loading program's BlobProto has extra fields, in which weight values might be stored.
    has_own_blob_fields: bool,
    strict_blocks: Vec<StrictBlock>,
}

impl WeightsReader {
    pub fn of_caffe(fork: &Fork) -> Self {
        let strict = |field: &FieldType| {
            let required = field
                .message()?
                .fields()
                .iter()
                .filter(|inner| inner.is_required);
            let numbers = required
                .filter(|inner| !matches!(inner.kind, FieldKind::Text | FieldKind::Message(_)));
            let required = Vec::from_iter(
                numbers.map(|inner| (inner.number, matches!(inner.kind, FieldKind::Float))),
            );
            (!required.is_empty()).then_some(StrictBlock {
                number: field.number,
                name: field.name,
                required,
            })
        };
        let fields_of = |owner: &'static str| {
            fork.schema
                .fields()
                .filter(move |field| field.owner == owner)
        };
        Self {
            title: fork.title(),
            reads_raw_data: fork.schema.has_field("BlobProto", "raw_data"),
            has_own_blob_fields: fields_of("BlobProto").any(|field| field.number > 9),
            strict_blocks: fields_of("LayerParameter").filter_map(strict).collect(),
        }
    }

    pub fn of_target(target: Target) -> Self {
        let block = |number, name, required: &[(u32, bool)]| {
            vec![StrictBlock {
                number,
                name,
                required: required.to_vec(),
            }]
        };
        let psroi = [(1, true), (2, false), (3, false)];
        let strict_blocks = match target {
            Target::OpenCv => block(10002, "psroi_pooling_param", &psroi),
            Target::Ncnn => block(149, "psroi_pooling_param", &psroi),
            Target::Mnn => block(2202, "clip_param", &[(1, true), (2, true)]),
            Target::OpenVino | Target::TensorRt | Target::Onnx => Vec::new(),
        };
        Self {
            title: target.title(),
            reads_raw_data: matches!(target, Target::OpenCv | Target::TensorRt),
            has_own_blob_fields: false,
            strict_blocks,
        }
    }

    pub fn reads(&self, values: ForeignValues) -> bool {
        match values {
            ForeignValues::Raw { .. } => self.reads_raw_data,
            ForeignValues::Field(_) => self.has_own_blob_fields,
        }
    }

    /// Forks reuse protobuf field numbers. If the loading program would parse `stored` as a block whose required fields
    /// are missing, returns that block's name.
    pub fn misreads(&self, stored: StoredBlock) -> Option<&'static str> {
        let own = self
            .strict_blocks
            .iter()
            .find(|own| u64::from(own.number) == stored.number)?;
        let is_complete = own
            .required
            .iter()
            .all(|&(field, is_float)| stored.has(field, is_float));
        (!is_complete).then_some(own.name)
    }
}
