use crate::analysis::targets::WeightsReader;
use crate::artifacts::weights::ForeignValues;
use crate::caffe::forks::{Claim, Stability};
use crate::lint::rules::prelude::*;
use crate::project::WeightsFile;

pub static RULE: Rule = Rule {
    name: "weights-format",
    category: Category::Files,
    severity: Severity::Error,
    summary: "A weights file from another fork, which your Caffe or converter cannot read.",
    explanation: "One fork of Caffe may save weights in a form that another cannot read. NVCaffe \
                  stores its weights in the raw_data field, often as half floats, and BVLC Caffe \
                  finds no values in such a file. Two forks may also use the same protobuf field \
                  number for different layer settings. Caffe then reads the settings as the wrong \
                  block. If a required field of that block is missing, Caffe refuses the whole \
                  file. If caffelint has only guessed which Caffe you use, the finding is a \
                  warning. In the weights file of this rule's example, the layer \"fc\" has half \
                  floats.",
    example: Example::new(
        VECTORS,
        r#"layer { name: "fc" type: "InnerProduct" bottom: "data" top: "fc" inner_product_param { num_output: 1 bias_term: false } }"#,
        r#"layer { name: "relu" type: "ReLU" bottom: "data" top: "relu" }"#,
    )
    .with_flags("--weights half.caffemodel --dialect bvlc")
    .with_files(&[("half.caffemodel", HALF_WEIGHTS)]),
    needs: Some(Extra::Weights),
    check: Check::Model(check),
};

/// A V1 weights file with one layer, "fc", whose blob has 1×4 half floats.
const HALF_WEIGHTS: &str = "\x12\x18\x22\x02fc\x32\x12\x3a\x04\x0a\x02\x01\x04\x50\x02\x62\x08\x00\x3c\x00\x3c\x00\x3c\x00\x3c";

fn check(model: &Model, findings: &mut Findings) -> RuleResult {
    if model.weights.is_empty() {
        return Ok(());
    }
    let fork = model.fork();
    let is_for_target = model.net_for_targets().is_some();
    let is_sure = is_for_target || fork.is_sure_of(Claim::Schema);
    let readers = if is_for_target {
        Vec::from_iter(
            model
                .settings
                .model
                .target
                .iter()
                .map(|&target| WeightsReader::of_target(target)),
        )
    } else if is_sure
        || model
            .documents()
            .all(|file| file.fork.is_sure_of(Claim::Framework(Stability::Stable)))
    {
        vec![WeightsReader::of_caffe(fork)]
    } else {
        // The net is for an unknown fork. That fork probably wrote these weights, so it can read them.
        Vec::new()
    };
    for (file, reader) in model
        .weights
        .iter()
        .flat_map(|file| readers.iter().map(move |reader| (file, reader)))
    {
        let Some((problem, help)) =
            clash(file, reader).or_else(|| foreign_values(model, file, reader))
        else {
            continue;
        };
        let message = format!(
            "{} cannot read the weights {}: {problem}",
            reader.title,
            quoted(&file.name)
        );
        let finding = Finding::new(file.span.unwrap_or(model.document().root().head()), message)
            .detail(format!("{} {}", reader.title, file.name))
            .help(help);
        findings.push(if is_sure {
            finding
        } else {
            finding.severity(Severity::Warning)
        });
    }
    Ok(())
}

fn clash(file: &WeightsFile, reader: &WeightsReader) -> Option<(String, &'static str)> {
    file.blocks.iter().find_map(|(block, layer)| {
        let problem = format!(
            "the layer {} has settings from a fork, whose protobuf field number ({}) \
                 is read as an incomplete {}",
            quoted(layer),
            block.number,
            reader.misreads(*block)?
        );
        let help = "Remove these settings from a copy of the net. Then load that copy and \
             the weights in the fork that wrote them, and save the weights again.";
        Some((problem, help))
    })
}

/// Returns the problem and the help if `reader` cannot read the values of a layer. Checks only layers that the net
/// loads.
fn foreign_values(
    model: &Model,
    file: &WeightsFile,
    reader: &WeightsReader,
) -> Option<(String, &'static str)> {
    let stored = file.layers.as_ref().ok()?;
    let mut layers = model.analyses.iter().flat_map(|net| net.layers());
    layers.find_map(|(_, layer)| {
        let mut blobs = stored.get(&*layer.name.value)?.iter();
        let values = blobs.find_map(|blob| blob.foreign_values.filter(|values| !reader.reads(*values)))?;
        const FROM_NVCAFFE: &str = "Save the weights again in NVCaffe with store_blobs_in_old_format: true in the solver. \
                                    Other readers find no values, and BVLC Caffe aborts with \"count_ == proto.data_size()\".";
        let (how, help) = match values {
            ForeignValues::Raw { is_half: true } => ("as half floats in NVCaffe's raw_data".to_owned(), FROM_NVCAFFE),
            ForeignValues::Raw { is_half: false } => ("in NVCaffe's raw_data".to_owned(), FROM_NVCAFFE),
            ForeignValues::Field(number) => (
                format!("in a fork's field {number}"),
                "Convert the weights to plain floats with the fork that wrote them. \
                     Other readers find no values.",
            ),
        };
        Some((format!("the layer {} stores its values {how}", quoted(&layer.name.value)), help))
    })
}
