use crate::base::source::Spanned;
use crate::caffe::model::Document;
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "class-count-mismatch",
    category: Category::Detection,
    severity: Severity::Warning,
    summary: "Class counts that disagree between SSD's layers, or with the label map.",
    explanation: "An SSD model states its number of classes in five places: the loss, the Reshape \
                  before the softmax, DetectionOutput, DetectionEvaluate and the label map. Each \
                  number includes the background. If the numbers differ, Caffe may still run, but \
                  the scores or the mAP are meaningless.",
    example: Example::new(
        BOXES,
        r#"layer { name: "rows" type: "Reshape" bottom: "conf" top: "rows" reshape_param { shape { dim: [0, -1, 6] } } }
layer { name: "prob" type: "Softmax" bottom: "rows" top: "prob" softmax_param { axis: 2 } }
layer { name: "flat" type: "Flatten" bottom: "prob" top: "flat" }
layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "flat" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 } }"#,
        r#"layer { name: "rows" type: "Reshape" bottom: "conf" top: "rows" reshape_param { shape { dim: [0, -1, 3] } } }
layer { name: "prob" type: "Softmax" bottom: "rows" top: "prob" softmax_param { axis: 2 } }
layer { name: "flat" type: "Flatten" bottom: "prob" top: "flat" }
layer { name: "out" type: "DetectionOutput" bottom: "loc" bottom: "flat" bottom: "priors" top: "out"
        detection_output_param { num_classes: 3 confidence_threshold: 0.01 } }"#,
    ),
    needs: None,
    check: Check::Model(check),
};

/// A layer's `num_classes` that matches the shapes of its predictions. Other class counts are compared with it.
#[derive(Clone, Copy)]
struct Reference<'a> {
    layer: &'a Layer<'a>,
    classes: Spanned<i64>,
}

impl<'a> Reference<'a> {
    fn find(analysis: &Analysis<'a>, id: usize, layer: &'a Layer<'a>) -> Option<Self> {
        let settings = match analysis.plans[id].operation {
            _ if !analysis.plans[id].is_valid => return None,
            Operation::DetectionOutput => "detection_output_param",
            Operation::MultiBoxLoss => "multibox_loss_param",
            _ => return None,
        };
        Some(Self {
            layer,
            classes: layer.settings(settings).int("num_classes")?,
        })
    }

    fn compare(
        self,
        layer: &'a Layer<'a>,
        given: Spanned<i64>,
        verb: &str,
    ) -> Option<(&'a Document, Finding)> {
        if given.value == self.classes.value {
            return None;
        }
        let owner = if std::ptr::eq(layer, self.layer) {
            "it".to_owned()
        } else {
            self.layer.title()
        };
        let predicate = format!(
            "{verb} {}, but {owner} has num_classes: {}",
            counted(given.value, "class"),
            self.classes.value
        );
        let finding = layer.finding(given.span, predicate).help(
            "Use the same number of classes everywhere, including the background. With different \
             numbers Caffe may still run, but the scores or the mAP are meaningless.",
        );
        let document = layer.block.document;
        let other = self.layer.block.document;
        let finding = if document.id == other.id {
            finding.related(self.classes.span, "the other number of classes")
        } else {
            finding.related_in(
                &other.source,
                self.classes.span,
                "the other number of classes",
            )
        };
        Some((document, finding))
    }
}

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    let references = |analysis: &Analysis<'a>| {
        analysis
            .layers()
            .filter_map(|(id, layer)| Some((id, Reference::find(analysis, id, layer)?)))
            .collect::<Vec<_>>()
    };
    // If a net has several detectors, we cannot tell which class count belongs to which detector.
    let only = |found: &[(usize, Reference<'a>)]| match found {
        [(_, reference)] => Some(*reference),
        _ => None,
    };
    let trained = model
        .training_net()
        .and_then(|train| only(&references(train)));
    for analysis in &model.analyses {
        let own = references(analysis);
        let mut found = Vec::new();
        for &(id, reference) in &own {
            found.extend(softmax_rows(analysis, id).and_then(|(reshape, classes)| {
                reference.compare(reshape, classes, "reshapes the scores for")
            }));
            if let Some(trained) = trained
                && own.len() == 1
            {
                found.extend(trained.compare(reference.layer, reference.classes, "has"));
            }
            let label_map = reference
                .layer
                .settings("detection_output_param")
                .block("save_output_param");
            found.extend(mapped_classes(model, label_map).and_then(|classes| {
                reference.compare(reference.layer, classes, "has a label map of")
            }));
        }
        for (id, layer) in analysis.layers_of(Operation::DetectionEvaluate) {
            let reference = analysis
                .feeder(id, 0)
                .and_then(|(id, layer)| Reference::find(analysis, id, layer));
            let classes = layer
                .settings("detection_evaluate_param")
                .int("num_classes");
            found.extend(
                reference.zip(classes).and_then(|(reference, classes)| {
                    reference.compare(layer, classes, "evaluates")
                }),
            );
        }
        for ((_, layer), reference) in analysis.layers_of(Operation::BoxData).zip(only(&own)) {
            let is_agnostic = reference
                .layer
                .settings("multibox_loss_param")
                .flag_or_default("map_object_to_agnostic");
            if is_agnostic {
                continue;
            }
            let classes = mapped_classes(model, layer.settings("annotated_data_param"));
            found.extend(
                classes.and_then(|classes| reference.compare(layer, classes, "has a label map of")),
            );
        }
        for (document, finding) in found {
            findings.push_in(document, finding);
        }
    }
    Ok(())
}

/// Follows the scores of `reader` back through a Flatten and a Softmax to a Reshape. Returns that Reshape and its last
/// `dim`, which is the number of classes.
fn softmax_rows<'a>(
    analysis: &Analysis<'a>,
    reader: usize,
) -> Option<(&'a Layer<'a>, Spanned<i64>)> {
    let (flatten, _) = analysis.feeder(reader, 1)?;
    let (softmax, _) = analysis
        .feeder(flatten, 0)
        .filter(|&(id, _)| analysis.computes(id, Operation::Softmax))?;
    let (_, reshape) = analysis
        .feeder(softmax, 0)
        .filter(|&(id, _)| analysis.computes(id, Operation::Reshape))?;
    Some((
        reshape,
        reshape
            .settings("reshape_param")
            .block("shape")
            .ints("dim")
            .last()
            .filter(|dim| dim.value > 0)?,
    ))
}

fn mapped_classes(model: &Model, settings: Block) -> Option<Spanned<i64>> {
    let name = settings.text("label_map_file")?;
    let source = model
        .project
        .files
        .source(&model.locator.find(&name.value)?)
        .ok()?;
    Some(Spanned {
        value: crate::artifacts::label_map::class_count(&source).ok()?,
        span: name.span,
    })
}
