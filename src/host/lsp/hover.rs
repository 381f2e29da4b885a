//! What the editor shows beside the text: hovers and inlay hints.

use super::client::Markup;
use super::protocol::{Hover, InlayHint, InlayHintKind};
use super::query::{BlobUse, Query, node_of};
use super::values;
use crate::base::source::decode;
use crate::base::wording::{bytes, grouped, listed};
use crate::caffe::layers;
use crate::caffe::model::Layer;
use crate::project::Model;
use crate::report::{summary, top_shapes};
use crate::text::schema::{FieldKind, FieldType, union};
use crate::text::syntax::literal;

pub fn inlay_hints(query: &Query, model: &Model) -> Vec<InlayHint> {
    let shapes = top_shapes(model, model.document()).into_iter();
    shapes
        .filter(|(top, _)| query.span.touches(top.end()))
        .map(|(top, label)| InlayHint {
            position: query.range(top).end,
            label,
            kind: InlayHintKind::Type,
            padding_left: true,
        })
        .collect()
}

pub fn hover(query: &Query, model: &Model) -> Option<Hover> {
    let document = model.document();
    let at = query.span.start();
    let is_its_heading = |layer: &&Layer| {
        [layer.name.span, layer.kind.span, layer.block.head()]
            .iter()
            .any(|span| span.touches(at))
    };
    let layer = query
        .own_nets(model)
        .flat_map(|net| &net.layers)
        .filter(|layer| layer.format != crate::caffe::model::Format::NetInput)
        .find(is_its_heading);
    let field = document.tree.path_to(at).last().and_then(|&id| {
        let field = document.tree.field(id);
        let is_on_it =
            field.name.touches(at) || field.kind != crate::text::syntax::ValueKind::Block;
        Some((field, document.types[id as usize].filter(|_| is_on_it)?))
    });
    let markup = query.workspace.client.hover_markup;
    let text = match (query.blob_at_cursor(model), layer, field) {
        (Some(blob), ..) => blob_page(model, &blob, markup),
        (_, Some(layer), _) => layer_page(model, layer, markup),
        (_, _, Some((field, declared))) => {
            let value = field
                .value
                .touches(at)
                .then(|| &document.source.bytes[field.value.range()]);
            value
                .and_then(|value| value_page(declared, value, markup))
                .unwrap_or_else(|| field_page(declared, markup))
        }
        _ => return None,
    };
    Some(Hover {
        contents: markup.content(text),
    })
}

fn blob_page(model: &Model, blob: &BlobUse, markup: Markup) -> String {
    let mut text = format!("{}\n", markup.bold(&blob.name.value));
    for (analysis, id) in model
        .analyses
        .iter()
        .filter_map(|analysis| Some((analysis, node_of(analysis, blob.layer)?)))
    {
        let shape = if blob.is_top {
            analysis.top_shape(id, blob.slot)
        } else {
            analysis.bottom_shape(id, blob.slot)
        };
        let size = shape.count().get().map(|count| {
            format!(
                ", {} values, {}",
                grouped(count),
                bytes(count.unsigned_abs().saturating_mul(4))
            )
        });
        text += &format!(
            "\n- {}: {shape}{}",
            markup.text(&analysis.state.to_string()),
            size.unwrap_or_default()
        );
    }
    text
}

fn layer_page(model: &Model, layer: &Layer, markup: Markup) -> String {
    let meaning = layers::meaning(&layer.kind.value)
        .map(|meaning| markup.text(meaning))
        .unwrap_or_default();
    let mut text = format!("{}\n\n{meaning}\n", markup.bold(&layer.title()));
    let Some((analysis, id)) = model
        .analyses
        .iter()
        .find_map(|analysis| Some((analysis, node_of(analysis, layer)?)))
    else {
        return text;
    };
    if let Some(count) = summary::own_weights(analysis, id)
        .get()
        .filter(|count| *count > 0)
    {
        text += &format!(
            "\n- Weights: {} ({})",
            grouped(count),
            listed(
                analysis.plans[id]
                    .weights
                    .iter()
                    .map(|weight| &weight.shape),
                "and"
            )
        );
    }
    if let Some(count) = summary::macs(analysis, id).get().filter(|count| *count > 0) {
        text += &format!("\n- Multiply-adds: {} per batch", grouped(count));
    }
    if let Some(job) = model.job().map(|job| job.with_usual_data()) {
        let ledger = job.estimate().ledger;
        for (net, id) in job
            .nets
            .iter()
            .enumerate()
            .filter_map(|(net, analysis)| Some((net, node_of(analysis, layer)?)))
        {
            let bound = if ledger.unknown.contains(&(net, id)) {
                "at least "
            } else {
                ""
            };
            text += &format!(
                "\n- GPU memory in {}: {bound}{}",
                markup.text(&job.nets[net].state.to_string()),
                bytes(ledger.by_node[net][id])
            );
        }
    }
    text
}

fn value_page(field: &FieldType, written: &[u8], markup: Markup) -> Option<String> {
    let value = match (field.kind, written) {
        (FieldKind::Enum(known), _) => known.value(written)?.to_owned(),
        (_, [b'"' | b'\'', ..]) => decode(&literal::string(written)).into_owned(),
        _ => return None,
    };
    let meaning = values::meaning(field, &value)?;
    Some(format!(
        "{}\n\n{}",
        markup.bold(&value),
        markup.text(meaning)
    ))
}

pub fn field_type(field: &FieldType) -> String {
    format!(
        "{}{}",
        if field.is_repeated { "repeated " } else { "" },
        field.kind.name()
    )
}

pub fn field_page(field: &FieldType, markup: Markup) -> String {
    let meaning = union::field_comment(field).unwrap_or_default();
    let mut text = format!(
        "{}: {}\n\n{}",
        markup.bold(field.name),
        markup.text(&field_type(field)),
        markup.text(meaning)
    );
    if let Some(default) = field.default.as_ref().filter(|default| !default.is_empty()) {
        text += &format!("\n\nDefault: {}", markup.text(default));
    }
    if let FieldKind::Enum(values) = field.kind {
        text += &format!("\n\nValues: {}", markup.text(&listed(values.names(), "or")));
    }
    text
}
