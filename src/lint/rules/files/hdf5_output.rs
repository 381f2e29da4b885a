use crate::base::wording::grouped;
use crate::caffe::forks::Stability;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "hdf5-output",
    category: Category::Files,
    severity: Severity::Error,
    summary: "An HDF5Output layer that gets more than one batch, or that is in two nets.",
    explanation: "An HDF5Output layer creates its file when the net is built, and creates two \
                  datasets for each batch. HDF5 refuses to create the same file or dataset twice, \
                  so Caffe aborts on a second batch, or if two nets have the layer. The finding is \
                  only a warning if the net is written for a fork of Caffe that may behave \
                  differently.",
    example: Example::new(
        r#"base_lr: 0.01 lr_policy: "fixed" net_param {
  layer { name: "data" type: "Input" top: "data" top: "label" input_param { shape { dim: 4 } } }
  layer { name: "dump" type: "HDF5Output" bottom: "data" bottom: "label" hdf5_output_param { file_name: "dump.h5" } }
}"#,
        "max_iter: 100",
        "max_iter: 1",
    ),
    needs: None,
    check: Check::SolverAndNets(check),
};

fn check<'a>(model: &Model<'a>, solver: Solver<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let mut open_files = Vec::new();
    for (net, batches) in batches_of_each_net(model, solver) {
        for (_, layer) in net.layers_of(Operation::Hdf5Output) {
            let settings = layer.settings("hdf5_output_param");
            let file = settings.text_or_default("file_name");
            let span = settings.place_of("file_name");
            let finding = if open_files.contains(&file) {
                layer
                    .finding(
                        span,
                        format!(
                            "creates {}, which another net or layer has already \
                    opened",
                            quoted(&file)
                        ),
                    )
                    .help(
                        "Include the layer in one phase only, or give each layer its own file. \
                     Otherwise Caffe aborts with \"Failed to open HDF5 file\".",
                    )
            } else if batches > 1 {
                layer
                    .finding(
                        layer.kind.span,
                        format!(
                            "can save only one batch, but the solver runs it on {} batches",
                            grouped(batches)
                        ),
                    )
                    .help(
                        "Run a single batch, or save the blobs from Python. Otherwise Caffe aborts on the \
                        second batch with \"Failed to make float dataset\".",
                    )
            } else {
                open_files.push(file);
                continue;
            };
            open_files.push(file);
            let severity = if layer.is_sure_of(Stability::Stable) {
                Severity::Error
            } else {
                Severity::Warning
            };
            findings.push_in(layer.block.document, finding.severity(severity));
        }
    }
    Ok(())
}

fn batches_of_each_net<'m, 'a>(
    model: &'m Model<'a>,
    solver: Solver<'a>,
) -> Vec<(&'m Analysis<'a>, i64)> {
    let block = solver.block;
    let steps = block.int_or_default("max_iter");
    let later_tests = steps
        .checked_div(block.int_or_default("test_interval"))
        .unwrap_or(0);
    let tests = later_tests + i64::from(block.flag_or_default("test_initialization"));
    let mut nets = Vec::new();
    if let Some(net) = model.training_net() {
        nets.push((net, steps.saturating_mul(block.int_or_default("iter_size"))));
    }
    for (net, batches) in model.tests_of(solver) {
        nets.push((net, tests.saturating_mul(batches.value)));
    }
    nets
}
