//! Nets for NVIDIA DIGITS, which fills in the data layers and the number of classes.

use rustc_hash::FxHashSet;

use super::{is_missing_blob, note, take};
use crate::base::finding::Finding;
use crate::caffe::layers::{Family, LayerType, Operation, data_source};
use crate::caffe::model::{Layer, Net};
use crate::lint::Diagnostic;

const STAGES: [&str; 3] = ["train", "val", "deploy"];
/// The tops of the data layers that DIGITS adds.
const INPUTS: [&str; 2] = ["data", "label"];

pub(super) fn excuse(net: &Net, diagnostics: &mut Vec<Diagnostic>) -> Option<Diagnostic> {
    if !diagnostics.iter().any(|found| found.finding.is_omission) {
        return None;
    }
    let readers: Vec<&Layer> = net
        .layers
        .iter()
        .filter(|layer| lacks_database(layer))
        .collect();
    let classifiers = open_classifiers(net);
    // Treat the net as a DIGITS net only if it shows two of the signs below. One alone could be a mistake in a net for plain
    // Caffe.
    let signs = [
        !readers.is_empty(),
        !classifiers.is_empty(),
        net.layers.iter().any(names_a_stage),
    ];
    if signs.into_iter().filter(|&is_there| is_there).count() < 2 {
        return None;
    }
    let source = &net.block.document.source;
    let gaps = take(diagnostics, |found| {
        let span = found.finding.span;
        if is_missing_blob(found) {
            return INPUTS.contains(&source.text(span).trim_matches(['"', '\'']));
        }
        // DIGITS drops an Accuracy whose top_k is too large for the classes.
        if source.text(span).starts_with("top_k") {
            return true;
        }
        let mut open = readers.iter().chain(&classifiers);
        found.finding.is_omission && open.any(|layer| layer.block.span().touches(span.start()))
    });
    let first = &gaps.first()?.finding;
    let message = "this net is a template for NVIDIA DIGITS, which adds the data source \
         and the number of classes";
    Some(note(Finding::new(first.span, message).help(
        "Run caffelint on the train_val.prototxt that DIGITS generates. Caffe \
         cannot load the template itself.",
    )))
}

fn lacks_database(layer: &Layer) -> bool {
    data_source(layer).is_some_and(|data| data.is_database() && data.path().is_none())
}

fn names_a_stage(layer: &Layer) -> bool {
    let rules = layer.include.iter().chain(&layer.exclude);
    rules
        .flat_map(|rule| rule.stages.iter().chain(&rule.not_stages))
        .any(|stage| STAGES.contains(&stage.as_str()))
}

/// Returns the InnerProduct layers that have no `num_output` and are read only by loss and Softmax layers.
fn open_classifiers<'n, 'a>(net: &'n Net<'a>) -> Vec<&'n Layer<'a>> {
    let reads_scores = |layer: &Layer| {
        LayerType::of(layer).is_some_and(|known| {
            known.family == Family::Loss || known.operation == Operation::Softmax
        })
    };
    let hidden: FxHashSet<&str> = net
        .layers
        .iter()
        .filter(|layer| !reads_scores(layer))
        .flat_map(|layer| &layer.bottoms)
        .map(|bottom| &*bottom.value)
        .collect();
    let is_open = |layer: &&Layer| {
        LayerType::of(layer).is_some_and(|known| known.settings.contains(&"inner_product_param"))
            && !layer.settings("inner_product_param").has("num_output")
            && layer.tops.iter().all(|top| !hidden.contains(&*top.value))
    };
    net.layers.iter().filter(is_open).collect()
}
