use rustc_hash::FxHashSet;

use crate::base::source::Span;
use crate::caffe::forks::Stability;
use crate::caffe::graph::NodeId;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "hdf5-snapshot",
    category: Category::Solver,
    severity: Severity::Error,
    summary: "snapshot_format: HDF5 for a net whose layer names HDF5 cannot store.",
    explanation: "With snapshot_format: HDF5, Caffe creates an HDF5 group for each layer, with the \
                  layer's name. HDF5 reads a / as a path separator, and does not allow the same \
                  name twice. If a layer name breaks these rules, Caffe trains until its first \
                  snapshot and aborts there, so the run is lost. The finding is only a warning if \
                  the file is for a fork of Caffe that caffelint cannot identify exactly.",
    example: Example::new(
        r#"base_lr: 0.01 lr_policy: "fixed" max_iter: 1000 net_param {
  layer { name: "in/data" type: "Input" top: "data" input_param { shape { dim: 4 } } }
}"#,
        "snapshot_format: HDF5",
        "snapshot_format: BINARYPROTO",
    ),
    needs: None,
    check: Check::SolverAndNets(check),
};

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let block = solver.block;
    let saves =
        block.int_or_default("snapshot") > 0 || block.flag_or_default("snapshot_after_train");
    let format = block
        .choice("snapshot_format")
        .filter(|format| format.value == "HDF5");
    let (Some(format), Some(net), true) = (format, model.training_net(), saves) else {
        return Ok(());
    };
    let mut groups = FxHashSet::default();
    for (name, layer, span) in net.graph.node_ids().filter_map(|id| saved_name(net, id)) {
        let problem = match name.rsplit_once('/') {
            Some((parent, _)) if !parent.is_empty() && !groups.contains(parent) => {
                "contains a slash"
            }
            _ if groups.contains(&name) => "is used twice",
            _ => {
                groups.insert(name);
                continue;
            }
        };
        let message = format!(
            "an HDF5 snapshot cannot store the layer {}, whose name {problem}",
            quoted(&name)
        );
        let document = layer.block.document;
        let finding = Finding::new(format.span, message).help(
            "Remove snapshot_format. Otherwise Caffe trains until its first snapshot and aborts \
             there, so the run is lost.",
        );
        let finding = if document.id == block.document.id {
            finding.related(span, "named here")
        } else {
            finding.related_in(&document.source, span, "named here")
        };
        findings.push(if layer.is_sure_of(Stability::Stable) {
            finding
        } else {
            finding.severity(Severity::Warning)
        });
        return Ok(());
    }
    Ok(())
}

/// Returns three things: the name under which Caffe saves a node, the layer that this name comes from, and the name's
/// span. Caffe names an inserted Split after the blob and the layer that produces the blob.
fn saved_name<'a>(net: &Analysis<'a>, id: NodeId) -> Option<(String, &'a Layer<'a>, Span)> {
    let node = net.graph.node(id);
    if let Some(layer) = node.layer {
        return Some((layer.name.value.to_string(), layer, layer.name.span));
    }
    let blob = &net.graph.versions[*node.bottoms.first()?];
    let (_, maker) = net.feeder(id, 0)?;
    let slot = maker.tops.iter().position(|top| top.value == blob.name)?;
    let name = format!("{}_{}_{slot}_split", blob.name, maker.name.value);
    Some((name, maker, blob.span))
}
