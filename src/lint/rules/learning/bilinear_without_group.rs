use crate::caffe::graph::NodeId;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "bilinear-without-group",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "A frozen bilinear Deconvolution that has fewer groups than outputs.",
    explanation: "In a Deconvolution layer, the bilinear filler writes the same kernel for every \
                  pair of input and output channels. Without one group for each channel, every \
                  output is the sum of all inputs, and training never corrects a frozen layer. If \
                  a script or loaded weights replace the kernels, remove the filler. The rule \
                  reports nothing if you give caffelint a weights file that has the layer.",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" top: "label" input_param { shape { dim: [1, 3, 4, 4] } shape { dim: [1, 8, 8] } } }"#,
        r#"layer { name: "up" type: "Deconvolution" bottom: "data" top: "up" param { lr_mult: 0 } convolution_param {
        num_output: 3 kernel_size: 4 stride: 2 pad: 1 bias_term: false weight_filler { type: "bilinear" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "up" bottom: "label" top: "loss" }"#,
        r#"layer { name: "up" type: "Deconvolution" bottom: "data" top: "up" param { lr_mult: 0 } convolution_param {
        num_output: 3 group: 3 kernel_size: 4 stride: 2 pad: 1 bias_term: false weight_filler { type: "bilinear" } } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "up" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis.layers_of(Operation::Deconvolution) {
        // The filler matters only if the weights file lacks the layer or, without a weights file, if the net is
        // trained.
        let uses_filler = model
            .loads(layer)
            .map_or(analysis.trains(), |is_loaded| !is_loaded);
        if uses_filler && layer.lr_mult(0) == 0.0 && !analysis.borrowed.contains_key(&(id, 0)) {
            findings.extend(mixed_channels(analysis, id, layer));
        }
    }
    Ok(())
}

fn mixed_channels(analysis: &Analysis, id: NodeId, layer: &Layer) -> Option<Finding> {
    let filler = analysis
        .filler(id, 0)?
        .text("type")
        .filter(|kind| kind.value == "bilinear")?;
    let outputs = analysis.num_output(id)?.value;
    let groups = analysis.plans[id].facts.groups?;
    let inputs = analysis.channels(*analysis.graph.node(id).bottoms.first()?);
    // With one input channel per group, no channels are added together, so nothing is lost.
    if groups >= outputs || inputs == Some(groups) {
        return None;
    }
    let settings = layer.settings("convolution_param");
    let finding = layer.finding(
        filler.span,
        format!(
            "has fixed bilinear weights with group: {groups} and num_output: \
             {outputs}, so it adds different input channels together"
        ),
    );
    if let Some(inputs) = inputs.filter(|inputs| *inputs != outputs) {
        return Some(finding.help(format!(
            "Set both num_output and group to {inputs}, and change the number of channels in a \
             separate 1×1 Convolution. Otherwise the output channels are copies of each other."
        )));
    }
    let fix = match settings.int("group") {
        Some(given) => Some(
            Fix::replace(
                given.span,
                outputs.to_string(),
                format!("Set group: {outputs}"),
            )
            .safe_if(false),
        ),
        None => settings.insertion_after("num_output", "group", &outputs.to_string()),
    };
    let help = format!(
        "Set group: {outputs}, here and in the deploy net, so that each channel is upsampled \
         separately. Otherwise the output channels are copies of each other."
    );
    Some(finding.help(help).fix(fix))
}
