use crate::caffe::layers::Family;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unpooling-size",
    category: Category::Shape,
    severity: Severity::Warning,
    summary: "SegNet's Upsample with another size than the map that its mask was pooled from.",
    explanation: "The mask holds positions in the pooling's input, counted row by row. In a \
                  smaller top they lie out of range, and in one of another width the values land \
                  in the wrong places.",
    example: Example::new(
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [1, 3, 8, 8] } } }
layer { name: "pool" type: "Pooling" bottom: "data" top: "pool" top: "mask" pooling_param { kernel_size: 2 stride: 2 } }"#,
        r#"layer { name: "up" type: "Upsample" bottom: "pool" bottom: "mask" top: "up" upsample_param { upsample_h: 6 upsample_w: 6 } }"#,
        r#"layer { name: "up" type: "Upsample" bottom: "pool" bottom: "mask" top: "up" upsample_param { upsample_h: 8 upsample_w: 8 } }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for (id, layer) in analysis.layers_of(Operation::Unpooling) {
        let Some((pooling_id, pooling)) = analysis.feeder(id, 1) else {
            continue;
        };
        if analysis.plans[pooling_id].family != Family::Pooling {
            continue;
        }
        let pooled = analysis.bottom_shape(pooling_id, 0).tail(2);
        let top = analysis.top_shape(id, 0).tail(2);
        let outcome = if top.count().is_below(pooled.count()) {
            "Caffe aborts with \"upsample top index out of range\", or on the GPU writes beyond the map."
        } else if top.dim(1).differs(pooled.dim(1)) {
            "Caffe says nothing, and the values land in the wrong places."
        } else {
            continue;
        };
        let predicate = format!(
            "makes a map of {top}, but its mask has positions in the {pooled} that {} reads",
            pooling.title()
        );
        let span = layer.settings("upsample_param").place_of("upsample_h");
        findings.push(layer.finding(span, predicate).help(format!(
            "{outcome} Set upsample_h and upsample_w to {pooled}."
        )));
    }
    Ok(())
}
