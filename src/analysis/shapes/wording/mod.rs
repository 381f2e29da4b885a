//! Turns an error from a layer's shape check into a finding with a message and advice.

mod labels;
mod mismatch;

use super::Analysis;
use super::diagnosis::Diagnosis;
use super::sizes::WorkingSizes;
use super::wrong_heads::WrongHeads;
use crate::base::fault::{Fault, FaultKind};
use crate::base::finding::Finding;
use crate::base::gap::Remedy;
use crate::base::shape::Shape;
use crate::base::wording::{changed_source, grouped, listed, quoted};
use crate::caffe::layers::fault::{Caveat, Problem, Stage};
use crate::caffe::layers::mismatch::{Agreement, ShapeMismatch};
use crate::caffe::layers::{Engine, Family, MAX_AXES};

const HEADS_NEED_PRIORS: &str = "Each head needs one PriorBox on a feature map of the same size, and num_classes must include the background.";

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
        finding = finding.needs(need.clone(), None);
    }
    finding = with_shapes(finding, analysis, diagnosis);

    let mut sentences = vec![consequence];
    if let Some(wrong) = diagnosis.heads_to_change() {
        finding = with_heads(finding, wrong);
        sentences.push(head_advice(wrong));
        if let Some(Caveat::ChangedSource(source)) = &fault.caveat {
            sentences.push(changed_source(source));
        }
    } else {
        sentences.push(advice);
        sentences.extend(fault.caveat.as_ref().map(caveat));
        if diagnosis.wrong_heads.is_some() && fault.kind == FaultKind::DetectionHead {
            sentences.push(HEADS_NEED_PRIORS.to_owned());
        }
        sentences.extend(diagnosis.working_sizes.as_ref().map(working_sizes));
    }
    sentences.retain(|sentence| !sentence.is_empty());
    let flags = match fault.caveat {
        Some(Caveat::UnknownBuild) => {
            "Use --engine to say whether your Caffe was built with cuDNN."
        }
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
        format!("{name} ({})", analysis.bottom_shape(*node, slot))
    };
    let makes = |top: Option<usize>, shape: &Shape| {
        let blob = top.map_or("weights".to_owned(), |slot| quoted(&layer.tops[slot].value));
        format!("makes {blob} of shape {shape}")
    };
    let at_fault = fault.involves.last().map(|&(slot, _)| slot);
    match &fault.problem {
        Problem::Shape(found) => {
            let (predicate, advice) = mismatch::word(found, at_fault.unwrap_or(0), bottom);
            let cause = match *found {
                ShapeMismatch::LabelCount { axis, .. } => labels::advice(analysis, *node, Some(axis)),
                ShapeMismatch::Bottoms { agreement: Agreement::Targets | Agreement::SampleSize, .. } if analysis.plans[*node].family == Family::Loss => labels::advice(analysis, *node, None),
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
                .map(|slot| format!(" from {}", bottom(slot)))
                .unwrap_or_default();
            let advice = match analysis.plans[*node].family {
                Family::Convolution | Family::Pooling => {
                    "The window is larger than its input: use a smaller kernel, more padding or a larger input."
                }
                _ => "Every dimension must be at least 1.",
            };
            Statement {
                predicate: format!("{}{from}, which is an empty blob", makes(*top, shape)),
                consequence:
                    "Caffe aborts here or in a later layer, when the blob is sized or first used."
                        .to_owned(),
                advice: advice.to_owned(),
            }
        }
        Problem::HugeBlob { top, shape } => Statement {
            predicate: format!("{}, which is too large for a blob", makes(*top, shape)),
            consequence: format!(
                "Caffe aborts: a blob holds at most {} values, and has at most {MAX_AXES} axes.",
                grouped(i32::MAX)
            ),
            advice: "Use a smaller batch or input.".to_owned(),
        },
        Problem::HugeColumns { columns } => Statement {
            predicate: format!(
                "needs a column buffer of {columns} values for one image of {}",
                bottom(0)
            ),
            consequence: consequence(Stage::SetUp),
            advice: "Use a smaller image; a smaller batch does not help. The buffer has more than INT_MAX values, \
                     and Caffe checks this even with cuDNN."
                .to_owned(),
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
        Stage::Filling => "Caffe aborts while it fills the blob.",
        Stage::Build(Engine::Cudnn) => "A Caffe built with cuDNN aborts here.",
        Stage::Build(Engine::Caffe) => "A Caffe built without cuDNN aborts here.",
    };
    sentence.to_owned()
}

fn caveat(caveat: &Caveat) -> String {
    match caveat {
        Caveat::ChangedSource(source) => changed_source(source),
        Caveat::UnknownBuild => "caffelint does not know which build you have.".to_owned(),
        Caveat::OwnWindows => "The repository has its own pooling or convolution code, which may give different sizes."
            .to_owned(),
        Caveat::FourAxisBlobs => {
            "A Caffe from before March 2015 accepts this layer, because all of its blobs had four axes."
                .to_owned()
        }
        Caveat::FoundSource => {
            "This finding is based on the Caffe source that caffelint found, and your build may differ.".to_owned()
        }
        Caveat::ChangedType { name, known_from } => match known_from {
            Some(caffe) => format!("This finding is based on {caffe}, and your fork's {name} may differ."),
            None => format!("Your fork's {name} may differ."),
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
        "Set num_output to {}, or correct {other_way}.",
        listed(settings, "and")
    )
}

fn working_sizes(working: &WorkingSizes) -> String {
    let (height, width) = working.given;
    let heights = listed(&working.heights, "or");
    let sizes = if height == width {
        format!("an input height and width of {heights}")
    } else {
        format!(
            "an input height of {heights} and a width of {}",
            listed(&working.widths, "or")
        )
    };
    let pattern = match working.pattern {
        None => String::new(),
        Some((step, 0)) => format!(" Valid sizes are multiples of {step}."),
        Some((step, rest)) => format!(" Valid sizes have the form {step}n + {rest}."),
    };
    format!("The net works with {sizes}, instead of {height}×{width}.{pattern}")
}
