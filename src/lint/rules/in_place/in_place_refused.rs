use super::rename::Renamer;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-refused",
    category: Category::InPlace,
    severity: Severity::Error,
    summary: "A layer in place whose type does not allow it.",
    explanation: "Reshape, Flatten, Split and AbsVal check for this, and Caffe aborts. The first \
                  three share their input's memory anyway, so a top of their own costs nothing.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "data" }"#,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "flat" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) {
    let mut renamer = Renamer::new(analysis.net);
    for (_, layer) in analysis
        .layers()
        .filter(|&(id, _)| analysis.plans[id].refuses_in_place && analysis.graph.is_in_place(id, 0))
    {
        let finding = layer.finding(layer.tops[0].span, "cannot work in place");
        let consequence = "Caffe aborts while it sets the layer up.";
        findings.push(renamer.cure(finding, consequence, layer, 0, false));
    }
}
