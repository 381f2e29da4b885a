//! Translates the layers in Caffe's order, and connects them.

use std::cell::RefCell;
use std::collections::BTreeMap;
use std::rc::Rc;

use super::builder::{Builder, Value};
use super::encode::{Encoded, MOST_BYTES};
use super::graph::{Axis, Port};
use super::layers::{Shared, Step};
use super::ports::{Ports, output_versions};
use super::size::Blob;
use super::{Translation, support};
use crate::analysis::shapes::Analysis;
use crate::base::finding::Finding;
use crate::base::gap::Remedy;
use crate::base::shape::Shape;
use crate::base::wording::{bytes, quoted};
use crate::caffe::graph::{NodeId, VersionId};
use crate::caffe::layers::formula::{CellKind, Formula};
use crate::caffe::layers::plan::{Overlap, Plan, Sharing};
use crate::caffe::layers::{self, Conditions, LayerType};
use crate::caffe::model::{Layer, Phase};

/// The axes of each input. An input whose size the net does not state has no entry.
pub type Inputs = BTreeMap<VersionId, Vec<Axis>>;

pub fn declared_inputs(net: &Analysis) -> Inputs {
    let sources = net.layers().filter(|(_, layer)| layers::is_input(layer));
    let tops = sources.flat_map(|(id, _)| &net.graph.node(id).tops);
    let with_axes = |&top: &VersionId| {
        let shape = &net.shapes[top];
        // An Input without a shape is a scalar until its caller reshapes it.
        shape.rank().filter(|rank| *rank > 0)?;
        let axes = shape.dims().iter().map(|dim| dim.get().map(Axis::Fixed));
        Some((top, axes.collect::<Option<_>>()?))
    };
    tops.filter_map(with_axes).collect()
}

pub fn translate(net: &Analysis, inputs: &Inputs) -> Translation {
    let builder = Builder::default();
    let versions = net.graph.versions.len();
    let mut walk = Walk {
        net,
        builder: &builder,
        shared: RefCell::default(),
        blobs: vec![None; versions],
        memory: net.memory_owners(),
        last_write: (0..versions).collect(),
        inputs: Vec::new(),
        refusals: support::net_refusals(net.net.block),
    };
    for id in net.graph.node_ids() {
        walk.visit(id, inputs);
    }
    walk.finish()
}

struct Walk<'g, 'a> {
    net: &'g Analysis<'a>,
    builder: &'g Builder,
    shared: RefCell<Shared<'g>>,
    /// The ONNX value for each write to a blob. It is `None` if an earlier layer could not be exported and the shape is unknown.
    blobs: Vec<Option<Blob<'g>>>,
    /// In Caffe, some blobs share one buffer, such as the bottom and top of an in-place layer. For each write to a blob,
    /// this holds the first write to its buffer.
    memory: Vec<VersionId>,
    /// For each memory buffer, the blob version that was last written to it.
    last_write: Vec<VersionId>,
    inputs: Vec<(VersionId, Port)>,
    refusals: Vec<Finding>,
}

impl<'g, 'a> Walk<'g, 'a> {
    /// Returns a blob's current value. Split, Flatten and Reshape share memory, so an in-place layer may have changed
    /// the blob under another name.
    fn read(&self, version: VersionId) -> Option<Blob<'g>> {
        let own = self.blobs[version].clone()?;
        let writer = self.last_write[self.memory[version]];
        if writer <= version {
            return Some(own);
        }
        let value = self.blobs[writer]
            .as_ref()?
            .reshape(&own.sizes(0..own.rank()));
        Some(Blob { value, ..own })
    }

    fn visit(&mut self, id: NodeId, inputs: &Inputs) {
        let node = self.net.graph.node(id);
        self.builder
            .start_layer(node.layer.map_or("split", |layer| &layer.name.value));
        let bottoms: Option<Vec<Blob>> = node
            .bottoms
            .iter()
            .map(|&bottom| self.read(bottom))
            .collect();
        let tops = match node.layer {
            None => bottoms.map(|bottoms| vec![bottoms[0].clone(); node.tops.len()]),
            Some(layer) => self.layer(id, layer, bottoms, inputs),
        };
        for (slot, (&top, blob)) in node.tops.iter().zip(tops.into_iter().flatten()).enumerate() {
            self.blobs[top] = Some(blob);
            if self.net.graph.is_in_place(id, slot) {
                self.last_write[self.memory[top]] = top;
            }
        }
    }

    fn layer(
        &mut self,
        id: NodeId,
        layer: &'a Layer<'a>,
        bottoms: Option<Vec<Blob<'g>>>,
        inputs: &Inputs,
    ) -> Option<Vec<Blob<'g>>> {
        let mut refusals = support::refusals(layer, &self.net.plans[id]);
        if refusals.is_empty() {
            let tops = if layers::is_input(layer) && !layer.is_opaque {
                self.input(id, layer, inputs)
            } else {
                self.compute(id, layer, bottoms?)
            };
            match tops {
                Ok(tops) => return Some(tops),
                Err(refusal) => refusals.push(*refusal),
            }
        }
        self.refusals.extend(refusals);
        // If the shapes are known, continue with placeholder values, so that one run reports every layer that cannot be exported.
        let stand_in = |&top: &VersionId| {
            let shape = self.net.shapes[top].clone();
            shape.count().get().filter(|_| !layers::is_input(layer))?;
            Some(Blob {
                value: self.builder.value("refused"),
                shape,
            })
        };
        self.net.graph.node(id).tops.iter().map(stand_in).collect()
    }

    fn input(
        &mut self,
        id: NodeId,
        layer: &Layer,
        inputs: &Inputs,
    ) -> Result<Vec<Blob<'g>>, Box<Finding>> {
        let mut tops = Vec::new();
        for (&top, name) in self.net.graph.node(id).tops.iter().zip(&layer.tops) {
            let Some(axes) = inputs.get(&top).cloned() else {
                let finding = layer.finding(
                    name.span,
                    format!("gives no size for {}", quoted(&name.value)),
                );
                let advice = format!(
                    "You can also give the size with `{}`.",
                    self.net.shape_flag(top)
                );
                let remedy = Remedy::GiveShape(self.net.wanted_shape(top));
                return Err(finding
                    .help("Write the size in the layer's input_param.")
                    .on_command_line(&advice, Some(remedy))
                    .into());
            };
            let value = self.builder.value("input");
            tops.push(Blob {
                value,
                shape: axes.iter().map(Axis::fixed).collect(),
            });
            self.inputs.push((
                top,
                Port {
                    value: value.id,
                    axes,
                },
            ));
        }
        Ok(tops)
    }

    fn compute(
        &mut self,
        id: NodeId,
        layer: &'a Layer<'a>,
        bottoms: Vec<Blob<'g>>,
    ) -> Result<Vec<Blob<'g>>, Box<Finding>> {
        let (plan, tops) = self.set_up(id, layer, &bottoms)?;
        let is_harmless = matches!(
            plan.flow.overlap,
            Overlap::Safe | Overlap::DestroysWithCudnn
        );
        for slot in (0..tops.len()).filter(|&slot| self.net.graph.is_in_place(id, slot)) {
            let resizes =
                bottoms[slot].shape.differs(&tops[slot]) && plan.traffic.sharing == Sharing::None;
            if resizes || !is_harmless {
                let finding = layer.finding(
                    layer.tops[slot].span,
                    "works in place, and Caffe's output is then wrong",
                );
                return Err(finding
                    .help("Give the top a different name from the bottom.")
                    .into());
            }
        }
        if let Some(repository) = LayerType::of(layer).and_then(|known| known.fork) {
            let note = format!(
                "{} is not a BVLC Caffe layer. It is exported as {repository} defines it.",
                layer.kind.value
            );
            self.shared.borrow_mut().note(note);
        }
        // With a single time step, Caffe's LSTM uses the same memory for its output and its last hidden state.
        if let (
            Formula::Recurrent {
                cell: CellKind::Lstm,
                ..
            },
            &[output, hidden, _],
        ) = (&plan.formula, &self.net.graph.node(id).tops[..])
            && tops[0].dim(0) == 1.into()
        {
            let (old, new) = (self.memory[hidden], self.memory[output]);
            self.memory
                .iter_mut()
                .filter(|owner| **owner == old)
                .for_each(|owner| *owner = new);
        }
        let mut step = Step {
            net: self.net,
            id,
            layer,
            plan,
            graph: self.builder,
            shared: &self.shared,
            bottoms,
            tops,
        };
        let values = step.translate()?;
        let blob = |(value, shape): (Value<'g>, Shape)| Blob { value, shape };
        Ok(values.into_iter().zip(step.tops).map(blob).collect())
    }

    /// Runs the layer's shape check on these bottoms, and returns what is known about the layer and its top shapes. The
    /// bottoms' sizes can be dynamic, or differ from those in the file.
    fn set_up(
        &self,
        id: NodeId,
        layer: &'a Layer<'a>,
        bottoms: &[Blob],
    ) -> Result<(Rc<Plan>, Vec<Shape>), Box<Finding>> {
        let own = &self.net.plans[id];
        let conditions = Conditions {
            phase: Phase::of(layer.block).unwrap_or(Phase::Test),
            engine: self.net.overrides.engine,
            in_place: self.net.graph.is_in_place(id, 0),
            batch: self
                .net
                .batch
                .map(|batch| (batch.written.value, batch.size)),
            ..Conditions::default()
        };
        let shapes = Vec::from_iter(bottoms.iter().map(|bottom| &bottom.shape));
        let planned = layers::set_up(layer, &shapes, conditions);
        let plan = &planned.plan;
        let keeps_weights = (plan.weights.iter().zip(&own.weights))
            .all(|(new, old)| new.shape == old.shape && new.shape.count().get().is_some());
        let (predicate, help) = if !plan.is_valid || !own.is_valid {
            (
                "has an error, so the ONNX export cannot compute its output shape",
                "Correct the layer first. To see the error, run `caffelint check` on the \
                     net without --select or --ignore.",
            )
        } else if !keeps_weights {
            (
                "has weights whose shape depends on a size that is not fixed",
                "Give the layer an input of a fixed size.",
            )
        } else if matches!(plan.formula, Formula::Unknown)
            || planned.tops.iter().any(|top| top.rank().is_none())
        {
            (
                "cannot be exported to ONNX, because caffelint does not know exactly \
                     what it computes with these settings",
                "Export only the layers before it, and compute the rest in your own code.",
            )
        } else {
            return Ok((planned.plan, planned.tops.into_vec()));
        };
        Err(layer.finding(layer.kind.span, predicate).help(help).into())
    }

    fn finish(self) -> Translation {
        let mut ports = Ports::new(self.net, self.builder, &self.inputs);
        let root = self.net.net.block;
        let mut has_faults = root.is_damaged() || !self.net.graph.faults.is_empty();
        for version in output_versions(self.net) {
            match self.read(version) {
                Some(blob) => ports.add_output(version, blob),
                None => has_faults = true,
            }
        }
        let mut notes = self.shared.take().notes;
        let graph = ports.into_graph(
            |version| Some(self.blobs[version].as_ref()?.value.id),
            &mut notes,
        );

        let mut refusals = self.refusals;
        // A layer that cannot be exported also makes the outputs unknown. Do not report that as a second error.
        let is_explained = !refusals.is_empty();
        let mut refuse = |message: &str, help: &str| {
            refusals.push(Finding::new(root.head(), message).help(help))
        };
        let length = Encoded::new(&graph).length;
        if has_faults && !is_explained {
            refuse(
                "the net has errors, so it cannot be exported",
                "Check the net with all rules, and fix what is reported.",
            );
        } else if graph.outputs.is_empty() && !is_explained {
            refuse(
                "the net computes no output in TEST",
                "Add a layer that computes an output. If the layers need a stage, choose that stage.",
            );
        } else if length > MOST_BYTES {
            let message = format!(
                "the ONNX file would take {}, and the format's limit is 2 GiB",
                bytes(length)
            );
            refuse(
                &message,
                "Cut the net in two, and export each part with the same weights.",
            );
        }
        Translation {
            graph,
            refusals,
            notes,
        }
    }
}
