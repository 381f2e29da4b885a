//! Generated repositories: a fork's tree, and models that each have a solver, a training net and a deploy net.

use crate::nets;
use crate::support::Folder;

pub const FILES_OF_A_MODEL: usize = 3;
const SCHEMA: &str = include_str!(concat!(env!("OUT_DIR"), "/bvlc.proto"));
/// About as many as a real fork has.
const LAYER_CLASSES: usize = 80;

/// What the paths of a model's files start with.
pub type Layout = fn(usize) -> String;

pub const LAYOUTS: [(&str, Layout); 2] = [
    ("a folder for each model", |model| {
        format!("models/m{model}/")
    }),
    ("all in one folder", |model| format!("models/m{model}_")),
];

pub fn generate(models: usize, layout: Layout) -> Folder {
    let repository = Folder::new()
        .with(".gitmodules", "")
        .with("caffe/src/caffe/proto/caffe.proto", SCHEMA);
    for class in 0..LAYER_CLASSES {
        add_layer_class(&repository, &format!("Own{class}"));
    }
    for model in 0..models {
        add_model(&repository, &layout(model), model);
    }
    repository
}

/// One training net with so many solvers, and as many deploy nets.
pub fn variants(count: usize) -> Folder {
    let folder = Folder::new();
    add_model(&folder, "", 0);
    for variant in 1..count {
        for name in ["solver", "deploy"] {
            let text = folder.read(&format!("{name}.prototxt"));
            folder.write(
                &format!("{name}_{variant}.prototxt"),
                format!("{text}\n# {variant}\n"),
            );
        }
    }
    folder
}

fn add_layer_class(repository: &Folder, name: &str) {
    let file = format!("{}_layer", name.to_lowercase());
    repository.write(
        &format!("caffe/include/caffe/layers/{file}.hpp"),
        format!("template <typename Dtype> class {name}Layer : public NeuronLayer<Dtype> {{}};"),
    );
    repository.write(
        &format!("caffe/src/caffe/layers/{file}.cpp"),
        format!("REGISTER_LAYER_CLASS({name});"),
    );
}

/// The models share their layers' names, which is what makes pairing hard.
pub fn add_model(repository: &Folder, start: &str, model: usize) {
    let net = nets::resnet([3, 4, 4 + model % 4, 3])
        + "layer { name: 'own' type: 'Own1' bottom: 'pool5' top: 'own' }\n";
    add_model_of(repository, start, model, &net);
}

fn add_model_of(repository: &Folder, start: &str, model: usize, net: &str) {
    let deploy = net.replace("num_output: 1000", &format!("num_output: {}", 10 + model));
    let training = deploy.clone()
        + "layer { name: 'label' type: 'Input' top: 'label' input_param { shape { dim: 1 } } }
           layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }";
    let solver = format!(
        "net: '{start}train.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 1000 snapshot_prefix: 'm'"
    );
    repository.write(&format!("{start}deploy.prototxt"), deploy);
    repository.write(&format!("{start}train.prototxt"), training);
    repository.write(&format!("{start}solver.prototxt"), solver);
}

/// A Git repository in which each model has a folder, and nets of about 40 layers.
pub fn of_small_models(models: usize) -> Folder {
    let repository = Folder::new().with(".git/HEAD", "");
    for model in 0..models {
        let net = nets::resnet([1, 0, 0, 1]);
        add_model_of(&repository, &format!("models/m{model}/"), model, &net);
    }
    repository
}
