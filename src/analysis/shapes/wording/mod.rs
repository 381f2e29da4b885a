//! Turns an error from a layer's shape check into a finding with a message and advice.

mod labels;
mod mismatch;

use super::Analysis;
use super::diagnosis::Diagnosis;
use super::sizes::WorkingSizes;
use super::wrong_heads::WrongHeads;
use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Finding;
use crate::base::fork_need::Feature;
use crate::base::gap::Remedy;

use crate::base::wording::{changed_source, grouped, listed, quoted};
use crate::caffe::layers::fault::{Caveat, Problem, Stage};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::layers::{Engine, Family, MAX_AXES};

const HEADS_NEED_PRIORS: &str = "Each head needs one PriorBox on a feature map of the same size, and \
     num_classes must include the background.";

pub(super) fn word(analysis: &Analysis, diagnosis: &Diagnosis) -> Fault {
    let Diagnosis { layer, fault, .. } = diagnosis;
    let Statement {
        predicate,
        consequence,
        advice,
    } = statement(analysis, diagnosis);
    let mut finding = layer
        .finding(fault.span, &predicate)
        .omission_if(fault.is_omission)
        .fix(fault.fix.clone())
        .guess(fault.guess.clone());
    if matches!(fault.caveat, Some(Caveat::UnknownBuild)) {
        finding = finding.once_for(predicate);
    }
    if let Some(need) = fault.need.as_ref().filter(|_| !fault.aborts()) {
        finding = finding.needs(Feature::Other.named(need, &[]));
    }
    finding = with_shapes(finding, analysis, diagnosis);

    let mut sentences = vec![consequence];
    if let Some(wrong) = diagnosis.heads_to_change() {
        finding = with_heads(finding, wrong);
        sentences.push(head_advice(wrong));
        if let Some(Caveat::ChangedSource(source)) = &fault.caveat {
            finding = finding.note(changed_source(source));
        }
    } else {
        sentences.push(advice);

        if diagnosis.wrong_heads.is_some() && fault.kind == FaultKind::DetectionHead {
            sentences.push(HEADS_NEED_PRIORS.to_owned());
        }
        finding = finding
            .notes(diagnosis.working_sizes.as_ref().map(working_sizes))
            .notes(fault.caveat.as_ref().map(caveat));
    }
    sentences.retain(|sentence| !sentence.is_empty());
    let flags = match fault.caveat {
        Some(Caveat::UnknownBuild) => "To tell it, pass --engine cudnn or --engine caffe.",
        _ => "",
    };
    finding
        .help(sentences.join(" "))
        .on_command_line(flags, Some(Remedy::NameEngine))
        .of_kind(diagnosis.kind())
        .with_certainty(fault.certainty)
}

struct Statement {
    /// The part of the message after the layer's type and name.
    predicate: String,
    /// A sentence that says what Caffe does.
    consequence: String,
    advice: String,
}

fn statement(analysis: &Analysis, diagnosis: &Diagnosis) -> Statement {
    let Diagnosis {
        node, layer, fault, ..
    } = diagnosis;
    let bottom = |slot: usize| {
        let name = quoted(&layer.bottoms[slot].value);
        match analysis.bottom_shape(*node, slot) {
            // A single number in brackets would not look like a shape.
            shape if shape.rank() < Some(2) => format!("{name} (shape {shape})"),
            shape => format!("{name} ({shape})"),
        }
    };
    let blob = |top: Option<usize>| top.map_or("weights", |_| "an output");
    let at_fault = fault.involves.last().map(|&(slot, _)| slot);
    match &fault.problem {
        Problem::Shape(found) => {
            let (predicate, advice) = mismatch::word(found, at_fault.unwrap_or(0), bottom);
            let cause = match *found {
                ShapeMismatch::LabelCount { axis, .. } => {
                    labels::advice(analysis, *node, Some(axis))
                }
                ShapeMismatch::Bottoms {
                    agreement: Agreement::Targets | Agreement::SampleSize,
                    ..
                } if analysis.plans[*node].family == Family::Loss => {
                    labels::advice(analysis, *node, None)
                }
                _ => None,
            };
            let advice = cause.unwrap_or(advice);
            Statement {
                predicate,
                consequence: consequence(Stage::SetUp),
                advice,
            }
        }
        Problem::EmptyBlob { top, shape } => {
            let from = at_fault
                .map(|slot| format!("reads {} and ", bottom(slot)))
                .unwrap_or_default();
            let advice = match analysis.plans[*node].family {
                Family::Convolution | Family::Pooling => {
                    "Use a smaller kernel, more padding or a larger input, so that the \
                     kernel fits in the input."
                }
                _ => "Make every dimension at least 1.",
            };
            Statement {
                predicate: format!(
                    "{from}would have {} of shape {shape}, which is an empty blob",
                    blob(*top)
                ),
                consequence: "Caffe aborts in this layer or in a later one.".to_owned(),
                advice: advice.to_owned(),
            }
        }
        Problem::HugeBlob { top, shape } => {
            let (limit, advice) = if shape.dims().len() > MAX_AXES {
                (format!("{MAX_AXES} axes"), "Use fewer axes.")
            } else {
                (
                    format!("{} values", grouped(i32::MAX)),
                    "Use a smaller batch or input.",
                )
            };
            Statement {
                predicate: format!(
                    "would have {} of shape {shape}, which is too large for a blob",
                    blob(*top)
                ),
                consequence: format!("Caffe aborts, because a blob can have at most {limit}."),
                advice: advice.to_owned(),
            }
        }
        Problem::HugeColumns { columns } => Statement {
            predicate: format!(
                "needs a column (im2col) buffer of {columns} values for one image of {}",
                bottom(0)
            ),
            consequence: format!(
                "Caffe aborts, even with cuDNN, because the buffer can have at most {} values (INT_MAX).",
                grouped(i32::MAX)
            ),
            advice: "Use a smaller image; a smaller batch does not help.".to_owned(),
        },
        Problem::Refused {
            stage,
            predicate,
            advice,
        } => Statement {
            predicate: predicate.clone(),
            consequence: consequence(*stage),
            advice: advice.clone(),
        },
    }
}

fn consequence(stage: Stage) -> String {
    let sentence = match stage {
        Stage::Loading => "Caffe aborts while it loads the net.",
        Stage::Params => "Caffe aborts while it loads the net (\"Too many params\").",
        Stage::SetUp => "Caffe aborts while it sets up the layer.",
        Stage::Filling => "Caffe aborts when it runs the filler.",
        Stage::Build(Engine::Cudnn) => "A Caffe built with cuDNN aborts here.",
        Stage::Build(Engine::Caffe) => "A Caffe built without cuDNN aborts here.",
    };
    sentence.to_owned()
}

fn caveat(caveat: &Caveat) -> String {
    match caveat {
        Caveat::ChangedSource(source) => changed_source(source),
        Caveat::UnknownBuild => "caffelint does not know whether your Caffe was built with cuDNN.".to_owned(),
        Caveat::OwnWindows => "The repository has its own pooling or convolution code, which may give \
             different sizes."
            .to_owned(),
        Caveat::FourAxisBlobs => {
            "A Caffe from before March 2015 accepts this layer, because all of its blobs had four axes."
                .to_owned()
        }
        Caveat::FoundSource => {
            "caffelint checked this layer against the C++ source that it found near \
                 this file. A Caffe built from other sources may accept it.".to_owned()
        }
        Caveat::ChangedType { name, known_from } => match known_from {
            Some(caffe) => format!("caffelint checked this layer against {caffe}. If your fork has a \
                 different {name} layer, it may accept this one."),
            None => format!("If your fork has a different {name} layer, it may accept this one."),
        },
    }
}

/// Adds labels that show the bottoms' shapes and the layers that produced those shapes.
fn with_shapes(mut finding: Finding, analysis: &Analysis, diagnosis: &Diagnosis) -> Finding {
    let graph = &analysis.graph;
    for origin in &diagnosis.origins {
        let shape = analysis
            .bottom_shape(diagnosis.node, origin.slot)
            .to_string();
        let span = diagnosis.layer.bottoms[origin.slot].span;
        finding = if span == finding.span {
            finding.label(shape)
        } else {
            finding.related(span, shape)
        };
        let made = &graph.versions[origin.version];
        if let Some(maker) = graph
            .writer(origin.version)
            .and_then(|id| graph.node(id).layer)
            && finding.related.iter().all(|label| label.span != made.span)
        {
            let shape = &analysis.shapes[origin.version];
            let text = format!("{} makes {} {shape}", maker.title(), quoted(made.name));
            finding = finding.related(made.span, text);
        }
    }
    finding
}

/// Replaces the finding's secondary source labels with labels that point at the SSD convolutions to change.
fn with_heads(mut finding: Finding, wrong: &WrongHeads) -> Finding {
    let each = wrong.values_per_prior;
    finding.related.clear();
    for &(head, per_cell) in &wrong.heads {
        let span = head.settings("convolution_param").place_of("num_output");
        let outputs = wrong.outputs(per_cell);
        finding = finding.related(span, format!("needs {outputs}: {per_cell} priors × {each}"));
    }
    finding
}

fn head_advice(wrong: &WrongHeads) -> String {
    let settings = wrong.heads.iter().map(|&(head, per_cell)| {
        format!(
            "{} in {}",
            wrong.outputs(per_cell),
            quoted(&head.name.value)
        )
    });
    let other_way = if wrong.are_scores {
        "num_classes"
    } else {
        "the PriorBox layers"
    };
    format!(
        "Set num_output to {}. If the current values are right, correct {other_way} instead.",
        listed(settings, "and")
    )
}

fn working_sizes(working: &WorkingSizes) -> String {
    let (height, width) = working.given;
    let sizes = if height == width {
        listed(
            working.heights.iter().map(|side| format!("{side}×{side}")),
            "or",
        )
    } else {
        format!(
            "height {} and width {}",
            listed(&working.heights, "or"),
            listed(&working.widths, "or")
        )
    };
    let pattern = match working.pattern {
        None => String::new(),
        Some((step, 0)) => format!(" The height and the width must be multiples of {step}."),
        Some((2, _)) => " The height and the width must be odd.".to_owned(),
        Some((step, rest)) => {
            format!(" The height and the width must be {rest} more than a multiple of {step}.")
        }
    };
    format!(
        "The input is {height}×{width}, but the net would work with an input of {sizes}.{pattern}"
    )
}
