use crate::analysis::roles::LabelPath;
use crate::base::fix::Edit;
use crate::base::source::Span;
use crate::caffe::forks::Dialect;
use crate::caffe::graph::NodeId;
use crate::caffe::layers::facts::Storage;
use crate::caffe::layers::{data_source, listed_image_size};
use crate::lint::rules::prelude::*;
use crate::text::schema::FieldType;

pub static RULE: Rule = Rule {
    name: "unpaired-labels",
    category: Category::Learning,
    severity: Severity::Warning,
    summary: "Images and labels from two data layers that shuffle, crop or mirror separately.",
    explanation: "Images and labels that come from two data layers can stop matching. Each data \
                  layer draws its own random numbers, even with a fixed random_seed. With shuffle \
                  or rand_skip, an image gets the labels of another image. With mirror, or with \
                  crop_size in training, an image and its mask no longer line up. Caffe gives no \
                  error, and the net learns little more than the most common class. Shuffle and \
                  augment the pairs when you write the data, or read both in one layer.",
    example: Example::new(
        r#"layer { name: "image" type: "Data" top: "data" data_param { source: "images" batch_size: 1 } }
layer { name: "map" type: "Convolution" bottom: "data" top: "map" convolution_param { num_output: 2 kernel_size: 1 } }"#,
        r#"layer { name: "mask" type: "Data" top: "label" transform_param { mirror: true } data_param { source: "masks" batch_size: 1 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "map" bottom: "label" top: "loss" }"#,
        r#"layer { name: "mask" type: "Data" top: "label" data_param { source: "masks" batch_size: 1 } }
layer { name: "loss" type: "SoftmaxWithLoss" bottom: "map" bottom: "label" top: "loss" }"#,
    ),
    needs: None,
    check: Check::Net(check),
};

/// A setting that makes a data layer draw random numbers.
struct Draw {
    field: &'static str,
    span: Span,
    /// The value that turns it off.
    off: &'static str,
}

fn check(_: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    let mut seen = rustc_hash::FxHashSet::default();
    for path in analysis
        .label_paths()
        .filter(|path| seen.insert(path.source))
    {
        findings.extend(unpaired(analysis, &path));
    }
    Ok(())
}

fn unpaired(analysis: &Analysis, path: &LabelPath) -> Option<Finding> {
    let graph = &analysis.graph;
    let scores = analysis.bottom_shape(path.scorer, 0);
    let is_mask =
        path.is_image && scores.rank() == Some(4) && scores.count_from(2).get() != Some(1);
    let mut others = analysis
        .layers()
        .filter(|&(id, layer)| id != path.source && data_source(layer).is_some())
        .peekable();
    others.peek()?;
    // Follow only the bottoms whose values are used. A Crop can take its size from the labels, but it does not read their values.
    let inputs = Vec::from_iter(analysis.value_sources(graph.node(path.scorer).bottoms[0]));
    let (image_id, image) = others
        .find(|&(id, _)| inputs.contains(&id))
        .filter(|_| !inputs.contains(&path.source))?;
    let [of_image, of_labels] = [
        draws(analysis, image_id, is_mask)?,
        draws(analysis, path.source, is_mask)?,
    ];
    let mut fields = Vec::from_iter(of_image.iter().chain(&of_labels).map(|draw| draw.field));
    fields.sort_unstable();
    fields.dedup();
    let (layer, first) = (of_labels.first().map(|draw| (path.source_layer, draw)))
        .or(of_image.first().map(|draw| (image, draw)))?;
    let harm = match fields
        .iter()
        .any(|field| ["shuffle", "rand_skip"].contains(field))
    {
        true => "an image gets the labels of another image",
        false => "an image and its mask do not line up",
    };
    let (own, other, other_role) = match of_labels.is_empty() {
        true => (&of_image, path.source_layer, "labels"),
        false => (&of_labels, image, "images"),
    };
    let fields = listed(fields, "and");
    let predicate = format!(
        "uses {}, but {} does not make the same random choices, so {harm}",
        listed(own.iter().map(|draw| draw.field), "and"),
        other.title()
    );
    // If only one layer crops, turning the crop off would make the two sizes differ, so offer no fix.
    let crops = |draws: &[Draw]| draws.iter().any(|draw| draw.field == "crop_size");
    let edits = of_image
        .iter()
        .chain(&of_labels)
        .map(|draw| Edit::new(draw.span, draw.off));
    let fix = (crops(&of_image) == crops(&of_labels))
        .then(|| Fix::new(format!("Turn off {fields}"), edits));
    let finding = layer
        .finding(first.span, predicate)
        .related(other.name.span, format!("reads the {other_role}"));
    Some(
        finding
            .fix(fix)
            .help(format!(
                "Turn off {fields} in both layers. Instead, shuffle or augment each \
             image together with its labels when you prepare the data."
            ))
            .note(
                "Each data layer draws its own random numbers, even with a fixed \
             random_seed.",
            ),
    )
}

/// Returns the layer's random settings. Returns `None` if the layer has a fork-specific field, which may synchronise
/// the two layers.
fn draws(analysis: &Analysis, id: NodeId, is_mask: bool) -> Option<Vec<Draw>> {
    let layer = analysis.graph.node(id).layer?;
    let source = data_source(layer)?;
    let is_stock = |(.., declared): (_, _, &FieldType)| {
        Dialect::stock()
            .schema()
            .has_field(declared.owner, declared.name)
    };
    let has_only_stock_fields = layer
        .settings_blocks()
        .all(|block| block.fields().all(is_stock));
    if !analysis.plans[id].is_valid
        || !layer.block.unknown_fields().is_empty()
        || !has_only_stock_fields
        || layer.changed_source().is_some()
    {
        return None;
    }
    let flag = |block: Block, field| {
        block
            .flag(field)
            .filter(|given| given.value)
            .map(|given| Draw {
                field,
                span: given.span,
                off: "false",
            })
    };
    let number = |block: Block, field, least| {
        block
            .int(field)
            .filter(|given| given.value >= least)
            .map(|given| Draw {
                field,
                span: given.span,
                off: "0",
            })
    };
    let mut draws = Vec::new();
    if !source.is_database() {
        draws.extend(flag(source.settings, "shuffle"));
    }
    let mut stored = analysis
        .overrides
        .samples
        .get(&layer.block.span())
        .map(|sample| sample.size);
    if source.storage == Storage::ImageList {
        draws.extend(number(source.settings, "rand_skip", 2));
        stored = Some(listed_image_size(source.settings))
            .filter(|size| size[1].get().is_some())
            .or(stored);
    }
    if is_mask && source.holds_images() {
        draws.extend(flag(layer.transform("mirror"), "mirror"));
        // A crop is not random in TEST, which crops the centre, or when the crop covers the whole image.
        let side = analysis.top_shape(id, 0).dim(2).get();
        let is_whole = stored
            .is_some_and(|size| side.is_some() && size[1].get() == side && size[2].get() == side);
        if analysis.is_training() && !is_whole {
            draws.extend(number(layer.transform("crop_size"), "crop_size", 1));
        }
    }
    Some(draws)
}
