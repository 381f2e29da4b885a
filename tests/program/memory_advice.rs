//! That the advice on a run that does not fit cures it, and keeps what the run computes.

use crate::support::{Folder, assert_has, net, text};

const RULE: &str = "--select gpu-memory-budget";
const SOLVER: &str =
    "net: 'net.prototxt' base_lr: 0.01 lr_policy: 'fixed' max_iter: 10 test_interval: 5";

fn data(batch: u32, rule: &str) -> String {
    format!(
        "layer {{ name: 'data' type: 'DummyData' top: 'data' top: 'label' {rule}
                 dummy_data_param {{ shape {{ dim: [{batch}, 1024, 32, 32] }} shape {{ dim: [{batch}] }} }} }}\n"
    )
}

fn images(batch: u32, rule: &str) -> String {
    format!(
        "layer {{ name: 'data' type: 'ImageData' top: 'data' top: 'label' {rule}
                 image_data_param {{ source: 'list' batch_size: {batch} new_height: 64 new_width: 64 }} }}\n"
    )
}

fn body(middle: &str) -> String {
    format!(
        "layer {{ name: 'wide' type: 'Convolution' bottom: 'data' top: 'x' convolution_param {{ num_output: 2048 kernel_size: 1 }} }}
         {middle}
         layer {{ name: 'pool' type: 'Pooling' bottom: 'y' top: 'pool' pooling_param {{ pool: AVE global_pooling: true }} }}
         layer {{ name: 'loss' type: 'SoftmaxWithLoss' bottom: 'pool' bottom: 'label' top: 'loss' }}"
    )
}

const DEPTHWISE: &str = "layer { name: 'dw' type: 'Convolution' bottom: 'x' top: 'y' convolution_param { num_output: 2048 group: 2048 kernel_size: 3 } }";
const RELU: &str = "layer { name: 'relu' type: 'ReLU' bottom: 'x' top: 'y' }";

fn phases(training: u32, test: u32) -> String {
    images(training, "include { phase: TRAIN }") + &images(test, "include { phase: TEST }")
}

fn help(folder: &Folder) -> String {
    let found = folder.diagnostics(&format!("{RULE} --gpu gtx960-2gb"));
    assert_eq!(found.len(), 1, "{found:?}");
    text(&found[0]["help"]).to_owned()
}

fn cure(folder: &Folder) {
    let outcome = folder.run(&format!(
        "check {RULE} --gpu gtx960-2gb --fix --unsafe-fixes"
    ));
    assert_has(&outcome.stderr, "made 1 fix");
    assert_has(&outcome.stdout, "No findings");
}

fn number_after(text: &str, field: &str) -> u64 {
    let rest = text.rsplit_once(field).unwrap().1;
    rest.split_whitespace().next().unwrap().parse().unwrap()
}

#[test]
fn the_engine_comes_first_where_it_is_enough() {
    let folder = net(data(4, "") + &body(DEPTHWISE));
    let help = help(&folder);
    assert!(help.starts_with("Add engine: CAFFE"), "{help}");
    cure(&folder);
    assert_has(&folder.read("net.prototxt"), "[4, 1024");
    let page = folder.run("memory net.prototxt --gpu gtx960-2gb").stdout;
    let total = page
        .split_once("needs ")
        .unwrap()
        .1
        .split_once(':')
        .unwrap()
        .0;
    assert_has(&help, &format!("then needs {total}"));
}

#[test]
fn the_engine_and_the_batch_are_one_fix() {
    let folder = net(phases(64, 1) + &body(DEPTHWISE))
        .with("solver.prototxt", format!("{SOLVER} test_iter: 7"));
    assert_has(
        &help(&folder),
        "That is not enough alone. Batch size 8 with iter_size: 8",
    );
    assert_has(
        &folder.run("memory solver.prototxt --gpu gtx960").stdout,
        "With engine: CAFFE in the depthwise",
    );
    cure(&folder);
    assert_eq!(
        folder.read("net.prototxt").matches("engine: CAFFE").count(),
        1
    );
    assert_has(&folder.read("solver.prototxt"), "test_iter: 7");
}

#[test]
fn a_smaller_test_batch_tests_as_many_samples() {
    for sources in [phases(1, 100), phases(100, 100), images(100, "")] {
        let folder =
            net(sources + &body(RELU)).with("solver.prototxt", format!("{SOLVER} test_iter: 7"));
        folder.run(&format!(
            "check {RULE} --gpu gtx960-2gb --fix --unsafe-fixes"
        ));
        assert_eq!(
            folder.findings(&format!("{RULE} --gpu gtx960-2gb")),
            [""; 0]
        );
        let batch = number_after(&folder.read("net.prototxt"), "batch_size:");
        assert_eq!(
            batch * number_after(&folder.read("solver.prototxt"), "test_iter:"),
            700
        );
    }
}

#[test]
fn the_label_and_the_help_name_one_batch() {
    let page = net(images(50, "") + &body(RELU))
        .run(&format!("check {RULE} --gpu gtx960-2gb"))
        .stdout;
    assert_has(&page, "10 fits");
    assert_has(&page, "Batch size 10 with");
    assert!(!page.contains("largest"), "{page}");
}

#[test]
fn batch_norm_is_said_to_see_the_smaller_batch_unless_it_is_frozen() {
    let mentions_it = |settings: &str| {
        let layer =
            format!("layer {{ name: 'bn' type: 'BatchNorm' bottom: 'x' top: 'y' {settings} }}");
        help(&net(images(64, "") + &body(&layer))).contains("iter_size does not make up")
    };
    assert!(mentions_it(""));
    assert!(!mentions_it("batch_norm_param { use_global_stats: true }"));
}
