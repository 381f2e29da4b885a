//! Finds the values that Caffe would give each weight blob of a graph.

use std::io::{self, Write};

use rustc_hash::{FxHashMap, FxHashSet};

use super::Request;
use crate::analysis::onnx::{self, Data, Graph, Translation};
use crate::analysis::shapes::{Analysis, WeightId};
use crate::artifacts::values::{Reader, write_floats};
use crate::artifacts::weights::{Place, StoredBlob};
use crate::artifacts::wire::Wire;
use crate::base::files::reason;
use crate::base::finding::Finding;
use crate::base::shape::Shape;
use crate::base::wording::{counted, did_you_mean, quoted};
use crate::caffe::model::{Block, Layer};
use crate::project::Model;

#[derive(Default)]
pub struct Store {
    /// The weights files, in the order in which Caffe loads them.
    files: Vec<Reader>,
    origins: FxHashMap<WeightId, Origin>,
}

enum Origin {
    Stored {
        file: usize,
        place: Place,
    },
    /// The values come from a filler or a `blobs` block in the prototxt. `values` is repeated until
    /// there are `count` values.
    Written {
        values: Vec<f32>,
        count: u64,
    },
}

pub struct Found {
    pub store: Store,
    pub refusals: Vec<Finding>,
    pub notes: Vec<String>,
}

/// Finds the values of all weight blobs that the graph needs. Fails if a weights file cannot be
/// read. A net without weight blobs needs no file.
pub fn find(
    model: &Model,
    net: &Analysis,
    translation: &Translation,
    request: &Request,
) -> Result<Found, String> {
    let mut found = Found {
        store: Store::default(),
        refusals: Vec::new(),
        notes: Vec::new(),
    };
    // If some layers could not be translated to ONNX, the graph is incomplete. In that case, check the weights of every
    // layer instead of only those in the graph.
    let needed = if translation.refusals.is_empty() {
        needed_blobs(&translation.graph)
    } else if model.weights.is_empty() {
        FxHashSet::default()
    } else {
        all_blobs(net)
    };
    if needed.is_empty() {
        return Ok(found);
    }
    for file in &model.weights {
        let unreadable = |error: &io::Error| match error.kind() {
            io::ErrorKind::NotFound => format!(
                "cannot read the weights {}: there is no such file",
                quoted(&file.name)
            ),
            _ => format!(
                "cannot read the weights {}: {}",
                quoted(&file.name),
                reason(error)
            ),
        };
        file.layers.as_ref().map_err(unreadable)?;
        let reader = model
            .project
            .files
            .open(&file.path)
            .and_then(|opened| Reader::new(Wire::new(opened)));
        found
            .store
            .files
            .push(reader.map_err(|error| unreadable(&error))?);
    }
    let mut refused = FxHashSet::default();
    let mut names = FxHashSet::default();
    // If several layers have the same name, Caffe loads weights only into the first.
    for (id, layer) in net
        .layers()
        .filter(|(_, layer)| names.insert(&layer.name.value))
    {
        if let Err(refusal) = found.store.load(model, net, id, layer) {
            found.refusals.push(*refusal);
            refused.insert(id);
        }
    }
    for (id, layer) in net.layers().filter(|(id, _)| !refused.contains(id)) {
        let is_missing = |index: &usize| {
            needed.contains(&(id, *index)) && !found.store.origins.contains_key(&(id, *index))
        };
        let missing = Vec::from_iter((0..net.plans[id].weights.len()).filter(is_missing));
        if !missing.is_empty() && !found.take_written(net, id, layer, &missing) {
            if model.weights.is_empty() {
                return Err(format!(
                    "{} needs trained weights. {}",
                    layer.title(),
                    request.how_to_give_weights
                ));
            }
            found.refusals.push(absent(model, layer));
        }
    }
    Ok(found)
}

fn needed_blobs(graph: &Graph) -> FxHashSet<WeightId> {
    let blobs = graph.tensors.iter().flat_map(|tensor| match tensor.data {
        Data::Weight(blob) => vec![blob],
        Data::Divided { sum, by } => vec![sum, by],
        Data::Ints(_) | Data::Floats(_) => Vec::new(),
    });
    blobs.collect()
}

fn all_blobs(net: &Analysis) -> FxHashSet<WeightId> {
    let sound = net.layers().filter(|&(id, _)| net.plans[id].is_valid);
    let blobs =
        sound.flat_map(|(id, _)| (0..net.plans[id].weights.len()).map(move |index| (id, index)));
    blobs
        .filter(|blob| !net.borrowed.contains_key(blob))
        .collect()
}

fn count_of(shape: &Shape) -> u64 {
    shape.count().get().unwrap_or(0) as u64
}

fn absent(model: &Model, layer: &Layer) -> Finding {
    if model.stored(layer).is_some() {
        let finding = layer.finding(
            layer.name.span,
            "gets no weights, because an earlier layer has the same name",
        );
        return finding.help("Give the layer the name that its weights are stored under.");
    }
    let unused = model
        .weights
        .iter()
        .flat_map(|file| model.unused_weights(file));
    let suggestion = did_you_mean(&layer.name.value, Vec::from_iter(unused.take(200)));
    layer.finding(layer.name.span, "is not in the weights, so it has no trained values to export").help(format!(
        "Use the weights that were trained with this net. If a script fills this layer, write its values in a `blobs` block.{suggestion}"
    ))
}

impl Store {
    pub fn has_files(&self) -> bool {
        !self.files.is_empty()
    }

    fn load(
        &mut self,
        model: &Model,
        net: &Analysis,
        id: usize,
        layer: &Layer,
    ) -> Result<(), Box<Finding>> {
        let plan = &net.plans[id];
        for (file, weights) in model.weights.iter().enumerate().filter(|_| plan.is_valid) {
            let Some(blobs) = weights
                .layers
                .as_ref()
                .ok()
                .and_then(|layers| layers.get(&*layer.name.value))
            else {
                continue;
            };
            let refusal = |what: String| {
                let finding = layer.finding(
                    layer.name.span,
                    format!(
                        "cannot load its weights from {}: {what}",
                        quoted(&weights.name)
                    ),
                );
                Box::new(finding.help("Use the weights that were trained with this net."))
            };
            let given = by_index(blobs);
            let is_complete =
                |index| given.contains_key(&index) || net.borrowed.contains_key(&(id, index));
            if given.keys().any(|index| *index >= plan.weights.len())
                || !(0..plan.weights.len()).all(is_complete)
            {
                return Err(refusal(format!(
                    "the file has {}, and the layer takes {}",
                    counted(blobs.len(), "blob"),
                    plan.weights.len()
                )));
            }
            for (index, own) in plan.weights.iter().enumerate() {
                let Some(blob) = given.get(&index) else {
                    continue;
                };
                self.check(file, blob, &own.shape)
                    .map_err(|what| refusal(format!("blob {index} {what}")))?;
                let owner = net
                    .borrowed
                    .get(&(id, index))
                    .copied()
                    .unwrap_or((id, index));
                self.overwrite(owner, file, &blob.place);
            }
        }
        Ok(())
    }

    fn check(&mut self, file: usize, blob: &StoredBlob, wanted: &Shape) -> Result<(), String> {
        if blob.differs(wanted) {
            return Err(format!(
                "has shape {}, and the layer needs {wanted}",
                blob.shape
            ));
        }
        match self.files[file].count(&blob.place) {
            Ok(count) if count == count_of(wanted) => Ok(()),
            Ok(0) => Err(
                "holds no values that BVLC Caffe can read (NVCaffe stores them in another form)"
                    .to_owned(),
            ),
            Ok(count) => Err(format!(
                "has shape {wanted}, but holds {}",
                counted(count, "value")
            )),
            Err(error) => Err(format!("cannot be read, because {}", reason(&error))),
        }
    }

    /// Records where a blob's values are in the weights files. If several layers share the blob, the copy that is
    /// stored last is used, as in Caffe.
    fn overwrite(&mut self, blob: WeightId, file: usize, place: &Place) {
        let position = |place: &Place| match place {
            Place::Message(extent) => extent.start,
            Place::Dataset(_) => 0,
        };
        let is_later = match self.origins.get(&blob) {
            Some(Origin::Stored {
                file: earlier,
                place: other,
            }) => (file, position(place)) > (*earlier, position(other)),
            _ => true,
        };
        if is_later {
            self.origins.insert(
                blob,
                Origin::Stored {
                    file,
                    place: place.clone(),
                },
            );
        }
    }
}

/// Maps a layer's stored blobs to their indices. An HDF5 file names each blob by its index, and
/// omits blobs that are shared from another layer.
fn by_index(blobs: &[StoredBlob]) -> FxHashMap<usize, &StoredBlob> {
    let index = |position, blob: &StoredBlob| match &blob.place {
        Place::Dataset(path) => path
            .rsplit('/')
            .next()
            .and_then(|name| name.parse().ok())
            .unwrap_or(usize::MAX),
        Place::Message(_) => position,
    };
    blobs
        .iter()
        .enumerate()
        .map(|(position, blob)| (index(position, blob), blob))
        .collect()
}

impl Found {
    /// Takes the values of the missing blobs from the layer's fillers or `blobs` blocks. Returns
    /// false if those do not give exact values.
    fn take_written(
        &mut self,
        net: &Analysis,
        id: usize,
        layer: &Layer,
        missing: &[usize],
    ) -> bool {
        let listed = Vec::from_iter(layer.block.blocks("blobs"));
        // A layer without an explicit filler was meant to be trained, so do not export the default
        // zeros.
        if listed.is_empty() && !net.filler(id, 0).is_some_and(Block::exists) {
            return false;
        }
        for &index in missing {
            let shape = &net.plans[id].weights[index].shape;
            let values = match listed[..] {
                [] => net
                    .filler(id, index)
                    .and_then(|filler| filled(filler, shape)),
                _ => listed
                    .get(index)
                    .and_then(|&blob| listed_values(blob, shape)),
            };
            let Some(values) = values else { return false };
            self.store.origins.insert(
                (id, index),
                Origin::Written {
                    values,
                    count: count_of(shape),
                },
            );
        }
        if listed.is_empty() {
            self.notes.push(format!(
                "{} is not in the weights, so it has the values of its filler, as in Caffe.",
                layer.title()
            ));
        }
        true
    }
}

fn listed_values(blob: Block, shape: &Shape) -> Option<Vec<f32>> {
    let field = if blob.has("double_data") {
        "double_data"
    } else {
        "data"
    };
    let values = Vec::from_iter(blob.floats(field).map(|given| given.value));
    (values.len() as u64 == count_of(shape)).then_some(values)
}

/// Returns the pattern of values that a filler repeats. Returns `None` if the values are random or
/// differ between Caffe versions.
fn filled(filler: Block, shape: &Shape) -> Option<Vec<f32>> {
    /// The largest kernel side for a bilinear filler, whose values are held in memory. Real kernels are far smaller.
    const LARGEST_SIDE: i64 = 1024;
    match &*filler.text_or_default("type") {
        "constant" => Some(vec![filler.float_or_default("value")]),
        "bilinear" => {
            let side = shape.dim(3).get().filter(|side| *side <= LARGEST_SIDE)?;
            let factor = (side + 1) / 2;
            // `peak` is where Caffe 1.0 puts the largest value of a bilinear kernel. Later versions use the kernel's
            // centre. Return the values only if the two positions are the same.
            let peak = (2 * factor - 1 - factor % 2) as f32 / 2.0;
            let weight = |at: i64| 1.0 - (at as f32 - peak).abs() / factor as f32;
            let kernel = (0..side * side).map(|at| weight(at / side) * weight(at % side));
            (peak == (side - 1) as f32 / 2.0).then(|| kernel.collect())
        }
        _ => None,
    }
}

impl onnx::Weights for Store {
    fn copy(&mut self, blob: WeightId, out: &mut dyn Write) -> io::Result<()> {
        match self.origins.get(&blob) {
            Some(Origin::Stored { file, place }) => self.files[*file].copy(place, out),
            Some(Origin::Written { values, count }) => {
                write_floats(out, values.iter().copied().cycle().take(*count as usize))
            }
            None => Err(io::Error::other("a weight blob has no values")),
        }
    }
}
