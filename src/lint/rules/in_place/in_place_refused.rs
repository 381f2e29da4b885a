use std::cell::LazyCell;

use super::rename::Renamer;
use crate::base::wording::changed_source;
use crate::caffe::forks::Stability;
use crate::caffe::layers::LayerType;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "in-place-refused",
    category: Category::InPlace,
    severity: Severity::Error,
    summary: "An in-place layer whose type cannot work in place.",
    explanation: "Caffe aborts if a Reshape, Flatten, Split or AbsVal layer has the same name for \
                  its top and its bottom. Reshape, Flatten and Split share the memory of their \
                  input anyway, so a new top name uses no extra memory.",
    example: Example::new(
        IMAGES,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "data" }"#,
        r#"layer { name: "flat" type: "Flatten" bottom: "data" top: "flat" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut renamer = Renamer::new(analysis.net);
    // If the net has a layer type that only one known fork has, then we know the fork and how it behaves.
    let names_its_fork = LazyCell::new(|| {
        let mut types = analysis.net.layers.iter().filter_map(LayerType::of);
        types.any(|known| known.fork.is_some() && !known.varies)
    });
    for (_, layer) in analysis
        .layers()
        .filter(|&(id, _)| analysis.plans[id].refuses_in_place && analysis.graph.is_in_place(id, 0))
    {
        let mut finding = layer.finding(
            layer.tops[0].span,
            format!(
                "has {} as both its bottom and its top, but this layer type cannot work in place",
                quoted(&layer.tops[0].value)
            ),
        );
        let consequence = "Otherwise Caffe aborts while it sets up the layer.";
        let is_unseen_fork =
            layer.fork().is_guessed() && !layer.is_sure_of(Stability::Stable) && !*names_its_fork;
        let caveat = layer.changed_source().map(changed_source).or_else(|| {
            is_unseen_fork.then(|| {
                "Some old forks of Caffe allow this, and caffelint does not know which \
                     fork you use."
                    .to_owned()
            })
        });
        if let Some(caveat) = caveat {
            finding = finding.severity(Severity::Warning).note(caveat);
        }
        findings.push(renamer.cure(finding, consequence, layer, 0, false));
    }
    Ok(())
}
