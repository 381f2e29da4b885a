//! Take a model with a known fault and hide any one fact. The fault is still found, or its category is listed as not
//! checked. The cases are seeded, and `PROPTEST_CASES` tries more.

use std::fs;

use proptest::prelude::*;
use proptest::sample::{Index, select};
use proptest::test_runner::{Config, RngSeed};

use crate::support::{Folder, root, text};

#[derive(Clone, Copy, Debug)]
enum Fault {
    InPlacePooling,
    SumOfTwoSizes,
    KernelTooLarge,
    BatchTooLarge,
    DeadSignal,
    NoFiller,
    LabelOutOfRange,
    SortedData,
    OtherWeights,
    DriftedDeployNet,
    NoLoss,
    RefusedByTarget,
}

#[derive(Clone, Copy, Debug)]
enum Fact {
    ImageSize,
    DataLayer,
    DataFiles,
    LayerType,
    LayerAsPython,
    LayerSettings,
    LayerSyntax,
    Card,
    StartFlag,
    WeightsFile,
    NetFile,
    SolverSuffix,
    Exclusion,
}

const FAULTS: &[Fault] = &[
    Fault::InPlacePooling,
    Fault::SumOfTwoSizes,
    Fault::KernelTooLarge,
    Fault::BatchTooLarge,
    Fault::DeadSignal,
    Fault::NoFiller,
    Fault::LabelOutOfRange,
    Fault::SortedData,
    Fault::OtherWeights,
    Fault::DriftedDeployNet,
    Fault::NoLoss,
    Fault::RefusedByTarget,
];
const FACTS: &[Fact] = &[
    Fact::ImageSize,
    Fact::DataLayer,
    Fact::DataFiles,
    Fact::LayerType,
    Fact::LayerAsPython,
    Fact::LayerSettings,
    Fact::LayerSyntax,
    Fact::Card,
    Fact::StartFlag,
    Fact::WeightsFile,
    Fact::NetFile,
    Fact::SolverSuffix,
    Fact::Exclusion,
];

#[derive(Clone)]
struct Layer {
    kind: &'static str,
    bottoms: Vec<String>,
    top: String,
    settings: String,
}

/// Each part of a model, so that one of them can be hidden before the files are written.
struct Model {
    source: String,
    side: usize,
    layers: Vec<Layer>,
    /// The deploy net has these in place of `layers`.
    deployed: Option<Vec<Layer>>,
    loss: &'static str,
    list: String,
    flags: Vec<&'static str>,
}

fn layer(kind: &'static str, bottoms: &str, top: &str, settings: &str) -> Layer {
    Layer {
        kind,
        bottoms: bottoms.split(' ').map(str::to_owned).collect(),
        top: top.to_owned(),
        settings: settings.to_owned(),
    }
}

fn convolution(bottom: &str, top: &str, window: &str, filler: &str) -> Layer {
    layer(
        "Convolution",
        bottom,
        top,
        &format!("convolution_param {{ num_output: 16 {window} {filler} }}"),
    )
}

fn written(layers: &[Layer]) -> String {
    let line = |(index, layer): (usize, &Layer)| {
        let Layer {
            kind,
            top,
            settings,
            ..
        } = layer;
        let name = if top == "fc" {
            top.clone()
        } else {
            format!("l{index}")
        };
        let bottoms = layer.bottoms.join("' bottom: '");
        format!(
            "layer {{ name: '{name}' type: '{kind}' bottom: '{bottoms}' top: '{top}' {settings} }}\n"
        )
    };
    layers.iter().enumerate().map(line).collect()
}

impl Model {
    /// Returns the rule that finds the fault too.
    fn new(fault: Fault, side: usize, depth: usize) -> (Self, &'static str) {
        const SAME: &str = "kernel_size: 3 pad: 1";
        const MSRA: &str = "weight_filler { type: 'msra' }";
        let filler = match fault {
            Fault::DeadSignal => "weight_filler { type: 'gaussian' std: 0.0001 }",
            Fault::NoFiller => "",
            _ => MSRA,
        };
        let mut layers = Vec::new();
        let mut blob = "data".to_owned();
        for index in 0..depth {
            let top = format!("c{index}");
            layers.extend([
                convolution(&blob, &top, SAME, filler),
                layer("ReLU", &top, &top, ""),
            ]);
            blob = top;
        }
        layers.push(convolution(&blob, "a", SAME, MSRA));
        let mut model = Self {
            source: String::new(),
            side,
            layers: Vec::new(),
            deployed: None,
            loss: "layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }",
            list: (0..120)
                .map(|index| format!("red.jpg {}\n", index % 3))
                .collect(),
            flags: vec!["--gpu gtx1080", "--from-scratch"],
        };
        let mut batch = 8;
        let mut last = layer("TanH", "a", "y", "");
        let rule = match fault {
            Fault::InPlacePooling => {
                layers.push(layer(
                    "Pooling",
                    "a",
                    "a",
                    "pooling_param { kernel_size: 2 stride: 2 }",
                ));
                "in-place-shape-change"
            }
            Fault::SumOfTwoSizes => {
                layers.push(convolution(&blob, "b", "kernel_size: 3", MSRA));
                last = layer("Eltwise", "a b", "y", "");
                "shape-mismatch"
            }
            Fault::KernelTooLarge => {
                last = convolution("a", "y", &format!("kernel_size: {}", side + 4), MSRA);
                "empty-blob"
            }
            Fault::BatchTooLarge => {
                batch = 50_000_000 / (side * side);
                "gpu-memory-budget"
            }
            Fault::DeadSignal => "dead-signal",
            Fault::NoFiller => "zero-weights",
            Fault::LabelOutOfRange => {
                model.list += "red.jpg 3\n";
                "label-out-of-range"
            }
            Fault::SortedData => {
                model.list = (0..120)
                    .map(|index| format!("red.jpg {}\n", index / 40))
                    .collect();
                "sorted-data"
            }
            Fault::OtherWeights => {
                model.flags[1] = "--weights w.caffemodel";
                "weights-mismatch"
            }
            Fault::DriftedDeployNet => "deploy-drift",
            Fault::NoLoss => {
                model.loss = "";
                "no-loss"
            }
            Fault::RefusedByTarget => {
                last = layer("Threshold", "a", "y", "");
                model.flags.push("--target tensorrt");
                "target-refuses"
            }
        };
        let head = "inner_product_param { num_output: 3 weight_filler { type: 'xavier' } }";
        layers.extend([last, layer("InnerProduct", "y", "fc", head)]);
        if matches!(fault, Fault::DriftedDeployNet | Fault::RefusedByTarget) {
            let mut deployed = layers.clone();
            deployed[1].kind = "ELU";
            model.deployed = Some(deployed);
        }
        model.source = format!(
            "type: 'ImageData' transform_param {{ scale: 0.0039 }}
             image_data_param {{ source: 'list.txt' batch_size: {batch} new_height: {side} new_width: {side} }}"
        );
        (Self { layers, ..model }, rule)
    }

    fn lay_out(&self) -> Folder {
        let stored = |name: &str| fs::read(root().join("tests/stored").join(name)).unwrap();
        let data = format!(
            "layer {{ name: 'data' top: 'data' top: 'label' {} }}\n",
            self.source
        );
        let folder = Folder::new()
            .with("net.prototxt", data + &written(&self.layers) + self.loss)
            .with(
                "solver.prototxt",
                "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 1000",
            )
            .with("list.txt", &self.list)
            .with("red.jpg", stored("red.jpg"))
            .with("w.caffemodel", stored("v1.caffemodel"));
        if let Some(layers) = &self.deployed {
            let input = format!(
                "layer {{ name: 'data' type: 'Input' top: 'data' input_param {{ shape {{ dim: [1, 3, {0}, {0}] }} }} }}\n",
                self.side
            );
            folder.write("deploy.prototxt", input + &written(layers));
        }
        folder
    }

    fn lay_out_without(&mut self, fact: Fact, place: Index) -> Folder {
        // The fault of a model with a deploy net lies in that net.
        let layers = self.deployed.as_mut().unwrap_or(&mut self.layers);
        let chosen = place.get_mut(layers);
        let python = "python_param { module: 'm' layer: 'L' }";
        match fact {
            Fact::ImageSize => {
                self.source = "type: 'Data' data_param { source: 'db' backend: LMDB batch_size: 8 }"
                    .to_owned()
            }
            Fact::DataLayer => self.source = format!("type: 'Python' {python}"),
            Fact::LayerType => (chosen.kind, chosen.settings) = ("OurOwnWarp", String::new()),
            Fact::LayerAsPython => (chosen.kind, chosen.settings) = ("Python", python.to_owned()),
            Fact::LayerSettings => {
                chosen.settings = chosen.settings.replacen('{', "{ our_own_mode: 2", 1)
            }
            Fact::LayerSyntax => chosen.settings += " loss_weight: ${WEIGHT}",
            Fact::Card => drop(self.flags.remove(0)),
            Fact::StartFlag => drop(self.flags.remove(1)),
            _ => {}
        }
        let folder = self.lay_out();
        let remove = |name| fs::remove_file(folder.path(name)).unwrap();
        match fact {
            Fact::DataFiles => remove("list.txt"),
            Fact::WeightsFile => remove("w.caffemodel"),
            Fact::NetFile => remove("net.prototxt"),
            Fact::SolverSuffix => {
                fs::rename(folder.path("solver.prototxt"), folder.path("solver.txt")).unwrap()
            }
            Fact::Exclusion => folder.write("caffelint.toml", "exclude = ['*.prototxt']"),
            _ => {}
        }
        folder
    }
}

fn config() -> Config {
    let cases = std::env::var("PROPTEST_CASES").map_or(200, |cases| cases.parse().unwrap());
    Config {
        cases,
        rng_seed: RngSeed::Fixed(1),
        failure_persistence: None,
        max_shrink_iters: 30,
        ..Config::default()
    }
}

proptest! {
    #![proptest_config(config())]

    #[test]
    fn a_fault_is_found_or_its_category_is_listed(
        fault in select(FAULTS),
        fact in select(FACTS),
        place in any::<Index>(),
        side in 8..40_usize,
        depth in 3..7_usize,
    ) {
        let (mut model, rule) = Model::new(fault, side, depth);
        let plain = model.lay_out().diagnostics(&model.flags.join(" "));
        let found = plain.iter().find(|found| found["rule"] == rule);
        let category = text(&found.unwrap_or_else(|| panic!("no {rule} in {plain:?}"))["category"]);

        let folder = model.lay_out_without(fact, place);
        let report = folder.run(&format!("check --format json {}", model.flags.join(" "))).json();
        let has = |list: &str, field: &str, value: &str| report[list].as_array().unwrap().iter().any(|entry| entry[field] == value);
        prop_assert!(has("diagnostics", "rule", rule) || has("not_checked", "category", category), "{report}");
    }
}
