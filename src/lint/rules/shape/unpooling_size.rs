use crate::caffe::layers::Family;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "unpooling-size",
    category: Category::Shape,
    severity: Severity::Warning,
    summary: "A SegNet Upsample whose output size differs from the input size of its pooling \
              layer.",
    explanation: "SegNet's Upsample layer reverses a pooling layer by using that layer's mask. The \
                  mask stores positions in the input of the pooling layer, counted row by row. If \
                  the Upsample's output is smaller than that input, some positions are out of \
                  range. If the output has a different width, the values go to the wrong places.",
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
            "Otherwise Caffe aborts with \"upsample top index out of range\", or writes outside \
             the blob on a GPU."
        } else if top.dim(1).differs(pooled.dim(1)) {
            "Otherwise the values go to the wrong places, and Caffe gives no error."
        } else {
            continue;
        };
        let predicate = format!(
            "has output size {top}, but it reverses {}, whose input size is {pooled}",
            pooling.title()
        );
        let span = layer.settings("upsample_param").place_of("upsample_h");
        findings.push(layer.finding(span, predicate).help(format!(
            "Set upsample_h and upsample_w so that the output size is {pooled}. {outcome}"
        )));
    }
    Ok(())
}
