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
        "2. Lower the training batch size from 64 to 8, and set iter_size: 8 in solver.prototxt to keep",
    );
    assert_has(
        &folder.run("memory solver.prototxt --gpu gtx960").stdout,
        "  1. Add engine: CAFFE to 1 depthwise",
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
    assert_has(&page, "fits with batch size 10");
    assert_has(&page, "from 50 to 10");
    assert!(!page.contains("largest"), "{page}");
}

#[test]
fn batch_norm_is_said_to_see_the_smaller_batch_unless_it_is_frozen() {
    let mentions_it = |settings: &str| {
        let layer =
            format!("layer {{ name: 'bn' type: 'BatchNorm' bottom: 'x' top: 'y' {settings} }}");
        help(&net(images(64, "") + &body(&layer))).contains("from fewer samples")
    };
    assert!(mentions_it(""));
    assert!(!mentions_it("batch_norm_param { use_global_stats: true }"));
}

#[test]
fn check_and_memory_give_the_same_numbered_steps() {
    let folder = net(phases(64, 64) + &body(DEPTHWISE))
        .with("solver.prototxt", format!("{SOLVER} test_iter: 7"));
    let command = "memory solver.prototxt --gpu gtx960-2gb";
    let (help, page) = (help(&folder), folder.run(command).stdout);
    let json = folder.run(&format!("{command} --format json")).json();
    let steps = json["cure"]["steps"].as_array().unwrap();
    assert_eq!(steps.len(), 3);
    for (number, step) in (1..).zip(steps) {
        for said in [&help, &page] {
            assert_has(said, &format!("{number}. {}", text(step)));
        }
    }
    assert!(!page.contains("Even batch size"), "{page}");
    cure(&folder);
}

#[test]
fn every_solver_of_the_net_keeps_its_samples() {
    for asked in [".", "net.prototxt", "a.prototxt"] {
        let folder = net(phases(60, 100) + &body(RELU))
            .with("a.prototxt", format!("{SOLVER} test_iter: 7 iter_size: 2"))
            .with("b.prototxt", format!("{SOLVER} test_iter: 3 type: 'Adam'"));
        folder.run(&format!(
            "check {asked} {RULE} --gpu gtx960-2gb --fix --unsafe-fixes"
        ));
        let net = folder.read("net.prototxt");
        let training = number_after(net.split_once("phase: TEST").unwrap().0, "batch_size:");
        let test = number_after(&net, "batch_size:");
        assert!(training < 60 && test < 100, "{asked}: {net}");
        for (solver, update, tested) in [("a.prototxt", 120, 700), ("b.prototxt", 60, 300)] {
            let solver = folder.read(solver);
            assert_eq!(training * number_after(&solver, "iter_size:"), update);
            assert_eq!(test * number_after(&solver, "test_iter:"), tested);
        }
    }
}

#[test]
fn without_a_solver_the_user_is_told_to_set_iter_size() {
    let folder = net(images(50, "") + &body(RELU));
    assert_has(
        &help(&folder),
        "multiply iter_size (default 1) by 5 in your solver",
    );
    let found = folder.diagnostics(&format!("{RULE} --gpu gtx960-2gb"));
    assert_has(
        text(&found[0]["fix"]["title"]),
        "multiply iter_size (default 1) by 5",
    );
}

#[test]
fn the_fix_writes_the_batch_that_its_title_names() {
    for card in ["--vram 2GiB", "--vram 3GiB", "--gpu h100 --vram 3GiB"] {
        let folder = net(images(64, "") + &body(RELU));
        let found = folder.diagnostics(&format!("{RULE} {card}"));
        let title = text(&found[0]["fix"]["title"]).replace(';', " ");
        folder.run(&format!("check {RULE} {card} --fix --unsafe-fixes"));
        assert_eq!(
            number_after(&folder.read("net.prototxt"), "batch_size:"),
            number_after(&title, "Use batch size")
        );
    }
}

#[test]
fn a_cure_for_the_older_toolkit_alone_is_not_offered_as_a_fix() {
    let found = net(images(64, "") + &body(RELU)).diagnostics(&format!("{RULE} --vram 700MiB"));
    assert_has(
        text(&found[0]["help"]),
        "no batch size fits with a current one",
    );
    assert!(found[0]["fix"].is_null());
}
