use crate::base::finding::Edit;
use crate::base::source::{Source, Span};
use crate::caffe::forks::{Claim, Trait};
use crate::caffe::layers::LayerType;
use crate::caffe::model::{Format, Net};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "legacy-input",
    category: Category::Schema,
    severity: Severity::Note,
    summary: "Old top-level input fields that are used instead of an Input layer.",
    explanation: "Caffe upgrades the old top-level `input` fields when it loads a net. But the \
                  model converters of several chip vendors accept only an Input layer. The rule \
                  runs only if you name a converter with --target, select the rule by name, or \
                  give it a severity. The automatic fix writes an Input layer. The fix is marked \
                  unsafe, because some versions have no Input layer: the R-CNN fork, the TSN fork, \
                  and Caffe from before 2016. caffelint offers no fix if the net may be written \
                  for one of those versions.",
    example: Example::new(
        NOTHING,
        r#"input: "data"
input_shape { dim: [1, 3, 8, 8] }"#,
        r#"layer { name: "input" type: "Input" top: "data" input_param { shape { dim: [1, 3, 8, 8] } } }"#,
    )
    .with_flags("--target opencv"),
    needs: Some(Extra::Target),
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) -> RuleResult {
    if model.settings.model.target.is_empty() && !model.settings.asks_for(RULE.id()) {
        return Ok(());
    }
    for net in model
        .nets
        .iter()
        .filter(|net| net.faults.is_empty() && !net.block.has("layers"))
    {
        let document = net.block.document;
        let is_upgraded = |layer: &&Layer| {
            layer.format == Format::NetInput
                && !layer.is_opaque
                && !document.fork.has(Trait::NetInputs)
                && document
                    .fork
                    .schema
                    .has_field("LayerParameter", "input_param")
        };
        let Some(input) = net.layers.first().filter(is_upgraded) else {
            continue;
        };
        // Faster R-CNN's Caffe has no Input layer type. A Python layer might be the only sign that a net is written for that
        // fork.
        let may_lack_it = !document.fork.is_sure_of(Claim::Ancestry)
            && (!document.fork.is_sure_of(Claim::NoExtensions) || net.layers.iter().any(is_python));
        let fix = if may_lack_it {
            None
        } else {
            as_layer(net, input)
        };
        let (note, flags) = match fix {
            Some(_) => (
                None,
                "Pass --fix --unsafe-fixes to let caffelint make this change.",
            ),
            None => (
                Some(
                    "If you use an old fork without the Input layer type, keep the fields \
                 for that fork."
                        .to_owned(),
                ),
                "",
            ),
        };
        let finding = Finding::new(
            net.block.place_of("input"),
            "the net declares its input with the old top-level fields (input, with input_dim or input_shape)",
        )
        .help("Replace these fields with an Input layer. Caffe accepts them, but \
             several converters need an Input layer.").notes(note)
        .on_command_line(flags, None);
        findings.push_in(document, finding.fix(fix));
    }
    Ok(())
}

fn is_python(layer: &Layer) -> bool {
    LayerType::of(layer).is_some_and(|known| known.operation == Operation::Python)
}

fn as_layer(net: &Net, input: &Layer) -> Option<Fix> {
    let block = net.block;
    let source = &net.block.document.source;
    let fields: Vec<_> = block
        .fields()
        .filter(|(.., declared)| declared.name.starts_with("input"))
        .map(|(_, field, _)| field)
        .collect();
    if fields
        .iter()
        .any(|field| field.in_list && field.kind != crate::text::syntax::ValueKind::Number)
    {
        return None;
    }
    let dims = |holder: Block, field| {
        holder
            .ints(field)
            .map(|dim| format!("dim: {}", dim.value))
            .collect::<Vec<_>>()
    };
    let shapes: Vec<String> = if block.has("input_shape") {
        block
            .blocks("input_shape")
            .map(|shape| dims(shape, "dim").join(" "))
            .collect()
    } else {
        dims(block, "input_dim")
            .chunks(4)
            .map(|dims| dims.join(" "))
            .collect()
    };
    let name = if net.layers[1..]
        .iter()
        .any(|layer| layer.name.value == "input")
    {
        "net_input"
    } else {
        "input"
    };
    let mut lines = vec![
        "layer {".to_owned(),
        format!("  name: \"{name}\""),
        "  type: \"Input\"".to_owned(),
    ];
    lines.extend(
        input
            .tops
            .iter()
            .map(|top| format!("  top: {}", source.text(top.span))),
    );
    lines.push("  input_param {".to_owned());
    lines.extend(
        shapes
            .iter()
            .take(input.tops.len())
            .map(|dims| format!("    shape {{ {dims} }}")),
    );
    lines.extend(["  }", "}", ""].map(str::to_owned));

    // The elements of a list share one name span, so the span of the last element covers the whole list.
    let mut edits: Vec<Edit> = fields
        .chunk_by(|left, right| left.name == right.name)
        .filter_map(|list| {
            Some(Edit::new(
                removal(source, list.last()?.span(), list[0].in_list),
                "",
            ))
        })
        .collect();
    let start = edits.first()?.span.start().min(
        net.layers
            .get(1)
            .map_or(usize::MAX, |_| block.place_of("layer").start()),
    );
    let is_removed = |comment: &&Span| {
        let around = edits.get(edits.partition_point(|edit| edit.span.end() <= comment.start()));
        around.is_some_and(|edit| edit.span.start() <= comment.start())
    };
    let comments = block
        .document
        .tree
        .comments
        .iter()
        .filter(is_removed)
        .map(|&comment| source.text(comment).trim_end().to_owned());
    lines.splice(..0, comments);
    edits.push(Edit::new(Span::at(start), lines.join(source.newline())));
    Some(Fix::new("Write an Input layer", edits))
}

/// Returns the span to delete for a field. It includes the closing bracket and the separator, and the whole line if the
/// field is alone on it.
fn removal(source: &Source, field: Span, is_list: bool) -> Span {
    let bytes = &source.bytes;
    let skip_blanks = |at: usize| {
        at + bytes[at..]
            .iter()
            .take_while(|byte| matches!(byte, b' ' | b'\t' | b'\r'))
            .count()
    };
    let bracket = if is_list {
        memchr::memchr(b']', &bytes[field.end()..]).map_or(0, |at| at + 1)
    } else {
        0
    };
    let end = skip_blanks(field.end() + bracket);
    let end = if matches!(bytes.get(end), Some(b',' | b';')) {
        skip_blanks(end + 1)
    } else {
        end
    };
    let line = source.lines().around(field.start());
    let starts_line = bytes[line.start()..field.start()].trim_ascii().is_empty();
    if starts_line && bytes.get(end) == Some(&b'\n') {
        Span::new(line.start(), end + 1)
    } else {
        Span::new(
            field.start(),
            end - usize::from(bytes[..end].ends_with(b"\r")),
        )
    }
}
