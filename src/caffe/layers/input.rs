//! Layers whose tops are declared in the file or by the calling program.

use super::effect::Effect;
use super::formula::Formula;
use super::plan::Role;
use super::setup::{Outcome, Setup};
use super::{Dim, Family, LayerType, MANY, Operation, Shape, filler, shape};
use crate::base::source::Spanned;
use crate::base::wording::counted;
use crate::caffe::model::{Block, Format};

pub const TYPES: &[LayerType] = &[
    LayerType::new("Input", Family::Data, &["input_param"], input)
        .computes(Operation::Input)
        .bottoms(0, 0)
        .tops(1, MANY),
    LayerType::new("DummyData", Family::Data, &["dummy_data_param"], dummy_data)
        .bottoms(0, 0)
        .tops(1, MANY),
    LayerType::new(
        "MemoryData",
        Family::Data,
        &["memory_data_param", "transform_param"],
        memory_data,
    )
    .bottoms(0, 0)
    .tops(2, 2),
    LayerType::new("Python", Family::Other, &["python_param"], opaque)
        .computes(Operation::Python)
        .bottoms(0, MANY)
        .tops(0, MANY),
];

/// Sets up a layer whose behaviour is unknown to caffelint.
pub(super) fn opaque(s: &mut Setup) -> Outcome {
    s.plan.is_known = false;
    if s.plan.operation == Operation::Python {
        s.on_host();
    }
    Ok(())
}

pub(super) fn dims_of(shape: Block) -> Shape {
    shape.ints("dim").map(|dim| dim.value).collect()
}

impl Setup<'_, '_> {
    /// Marks the layer as a data source with the given batch size. Returns the batch size to use, after any override.
    pub(super) fn source(&mut self, batch: Option<Spanned<i64>>) -> Dim {
        self.plan.role = Role::Source {
            batch,
            lacks_channels: false,
        };
        batch.map_or(Dim::UNKNOWN, |batch| self.rebatched(batch.value.into()))
    }

    fn rebatched(&self, size: Dim) -> Dim {
        self.conditions
            .batch
            .filter(|&(old, _)| size == old.into())
            .map_or(size, |(_, new)| new.into())
    }

    /// Gives the tops their declared shapes. `shapes` has either one shape for all tops, or one shape per top.
    fn declare(&mut self, shapes: &[Shape], batch: Option<Spanned<i64>>) -> Outcome {
        self.source(batch);
        self.plan.is_declared = true;
        self.plan.traffic.tops_on_host = true;
        for slot in 0..self.layer.tops.len() {
            let shape = shapes
                .get(slot)
                .or(shapes.first())
                .cloned()
                .unwrap_or(shape![]);
            self.top(if shape.dims().is_empty() {
                shape
            } else {
                shape.with(0, self.rebatched(shape.dim(0)))
            })?;
        }
        Ok(())
    }

    fn once_or_for_each_top(&mut self, settings: Block, field: &str, may_be_absent: bool) {
        let given = settings.count(field);
        let tops = self.layer.tops.len();
        if given != 1 && given != tops && !(given == 0 && may_be_absent) {
            self.invalid(
                settings.place_of(field),
                format!(
                    "has {} for {}",
                    counted(given, &format!("{field} field")),
                    counted(tops, "top")
                ),
                &format!("Give one {field} for all tops, or one for each top."),
            );
        }
    }
}

fn input(s: &mut Setup) -> Outcome {
    s.plan.effect = Effect::Unstated;
    s.plan.formula = Formula::Input;
    let net = s.layer.block;
    let (settings, field) = if s.layer.format == Format::NetInput {
        (net, "input_shape")
    } else {
        (s.settings("input_param"), "shape")
    };
    if s.layer.format != Format::NetInput {
        s.once_or_for_each_top(settings, field, true);
    } else if !net.has(field) {
        let dims: Vec<i64> = net.ints("input_dim").map(|dim| dim.value).collect();
        let shapes: Vec<Shape> = dims
            .chunks(4)
            .map(|dims| dims.iter().copied().collect())
            .collect();
        return s.declare(&shapes, net.int("input_dim"));
    }
    s.declare(
        &settings.blocks(field).map(dims_of).collect::<Vec<_>>(),
        settings.block(field).int("dim"),
    )
}

fn dummy_data(s: &mut Setup) -> Outcome {
    const LEGACY: [&str; 4] = ["num", "channels", "height", "width"];
    let settings = s.settings("dummy_data_param");
    s.once_or_for_each_top(settings, "data_filler", true);
    let shapes: Vec<Shape> = match LEGACY.into_iter().find(|field| settings.has(field)) {
        Some(field) => {
            s.exclusive(settings, "shape", field);
            for field in LEGACY {
                s.once_or_for_each_top(settings, field, false);
            }
            let sizes = LEGACY.map(|field| {
                settings
                    .ints(field)
                    .map(|size| size.value)
                    .collect::<Vec<_>>()
            });
            (0..s.layer.tops.len())
                .map(|slot| {
                    sizes
                        .iter()
                        .map(|sizes| sizes.get(slot).or(sizes.first()).copied())
                        .collect()
                })
                .collect()
        }
        None => {
            s.once_or_for_each_top(settings, "shape", false);
            settings.blocks("shape").map(dims_of).collect()
        }
    };
    for (slot, block) in settings.blocks("data_filler").enumerate() {
        filler::check_settings(s, block);
        if let Some(shape) = shapes.get(slot).or(shapes.first()) {
            filler::check_shape(s, block, shape);
        }
    }
    s.plan.formula = dummy_values(settings, s.layer.tops.len());
    s.declare(
        &shapes,
        settings.int("num").or(settings.block("shape").int("dim")),
    )
}

fn dummy_values(settings: Block, tops: usize) -> Formula {
    let fillers = || settings.blocks("data_filler");
    if fillers().any(|filler| filler.text_or_default("type") != "constant") {
        return Formula::Random {
            setting: "data_filler",
        };
    }
    let mut values: Vec<f32> = fillers()
        .map(|filler| filler.float_or_default("value"))
        .collect();
    values.resize(tops, values.first().copied().unwrap_or(0.0));
    Formula::Constants(values.into())
}

fn memory_data(s: &mut Setup) -> Outcome {
    let settings = s.settings("memory_data_param");
    s.plan.effect = Effect::Unstated;
    let sizes =
        ["batch_size", "channels", "height", "width"].map(|field| s.at_least(settings, field, 1));
    s.exclusive(s.settings("transform_param"), "mean_file", "mean_value");
    s.declare(
        &[sizes.into_iter().collect(), shape![sizes[0]]],
        settings.int("batch_size"),
    )
}
