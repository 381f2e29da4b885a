use crate::support::{Folder, assert_has, sample, text};
use serde_json::Value;

const INFO: &str = "I0312 10:04:11.104233  4100 net.cpp:84] ";
const FATAL: &str = "F20260312 10:04:12.000001  4100 syncedmem.cpp:71] ";
const ERROR_77: &str =
    "Check failed: error == cudaSuccess (77 vs. 0)  an illegal memory access was encountered";
const NO_MEMORY: &str = "Check failed: error == cudaSuccess (2 vs. 0)  out of memory";

fn findings(log: impl AsRef<[u8]>, flags: &str) -> Vec<Value> {
    let folder = Folder::new()
        .with("run.log", log)
        .with("big.prototxt", sample("faulty/batch_too_large.prototxt"));
    let outcome = folder.run(&format!("triage run.log --format json {flags}"));
    let found = outcome.json()["findings"].as_array().unwrap().clone();
    assert_eq!(outcome.status, i32::from(!found.is_empty()));
    found
}

fn causes(log: impl AsRef<[u8]>) -> Vec<String> {
    findings(log, "")
        .iter()
        .map(|found| format!("{} {}", text(&found["cause"]), text(&found["fault"])))
        .collect()
}

fn table(used: u32, pid: u32) -> String {
    format!(
        "| NVIDIA-SMI 410.78 |\n| 52% 71C | {used}MiB /  1993MiB | 97% |\n|    0   {pid}   C   python   {used}MiB |\n"
    )
}

#[test]
fn only_the_card_that_the_run_used_is_judged() {
    let row = |index, name, fan, used| {
        format!(
            "| {index} {name} Off | 0:1:0.0 Off | N/A |\n| {fan} 45C P8 | {used}MiB / 2000MiB | 0% |\n"
        )
    };
    let mixed = row(0, "GeForce GT 710", "ERR!", 1900) + &row(1, "GeForce GTX 1080 Ti", "30%", 0);
    assert_eq!(
        causes(format!("{FATAL}{NO_MEMORY}\n{mixed}")),
        ["gpu-out-of-memory model"]
    );
    assert_eq!(
        causes(format!("{FATAL}{ERROR_77}\n{mixed}")),
        ["illegal-access unclear"]
    );
    let on_the_small_card = format!("{INFO}GPU 0: GeForce GT 710\n{FATAL}");
    assert_eq!(
        causes(format!("{on_the_small_card}{NO_MEMORY}\n{mixed}")),
        ["card-taken machine"]
    );
    assert_eq!(
        causes(format!("{on_the_small_card}{ERROR_77}\n{mixed}")),
        ["driver-state machine"]
    );
}

#[test]
fn each_kind_of_log_gets_its_cause_however_it_was_saved() {
    let cases = [
        (format!("{FATAL}{ERROR_77}"), "illegal-access unclear"),
        (format!("{FATAL}Check failed: error == cudaSuccess (700 vs. 0)"), "illegal-access unclear"),
        (format!("{FATAL}Check failed: error == cudaSuccess (4 vs. 0)  unspecified launch failure"), "launch-failure unclear"),
        (format!("{FATAL}Check failed: error == cudaSuccess (4 vs. 0)  driver shutting down"), "driver-shutting-down build"),
        (format!("{FATAL}{NO_MEMORY}\n{}{NO_MEMORY}\nAborted (core dumped)", FATAL.replace("4100", "4101")), "gpu-out-of-memory model"),
        (format!("{FATAL}{NO_MEMORY}\n{}", table(1513, 77)), "card-taken machine"),
        (format!("{FATAL}{NO_MEMORY}\n{}", table(1513, 4100)), "gpu-out-of-memory model"),
        (format!("{FATAL}Check failed: a == b (4 vs. 6) Incorrect length of history blobs."), "foreign-solver-state model"),
        (format!("{INFO}Iteration 20, loss = 2\n{INFO}Iteration 40 (2 iter/s), loss = -nan"), "diverged model"),
        (format!("{INFO}Iteration 0, loss = nan"), "bad-first-loss unclear"),
        (format!("{INFO}Couldn't find any detections\n*** SIGABRT (@0x1) received"), "detections-overrun model"),
        (format!("{INFO}Solving\n*** SIGFPE (@0x1); stack trace: ***\n @ 0x7f caffe::SGDSolver<>::GetLearningRate()"), "step-size model"),
        ("报错如下：\nTraceback (most recent call last):\n  File \"a.py\"\nmxnet.base.MXNetError: CUDA: unknown error\n怎么办".into(), "driver-state machine"),
        (format!("{FATAL}The moon is full"), "unknown unclear"),
    ];
    for (log, expected) in cases {
        let marked = format!("\u{FEFF}{log}");
        let utf16 = [u16::to_le_bytes, u16::to_be_bytes]
            .map(|order| marked.encode_utf16().flat_map(order).collect());
        let saved = [
            log.clone(),
            log.replace('\n', ""),
            format!("\u{FEFF}{}", log.replace('\n', "\r\n")),
            log.replace(' ', "\u{A0}"),
            format!("\x1b[0;31m{}", log.replace('\n', "\x1b[m\n")),
        ];
        for bytes in saved.map(String::into_bytes).into_iter().chain(utf16) {
            assert_eq!(
                causes(&bytes),
                [expected],
                "{}",
                String::from_utf8_lossy(&bytes)
            );
        }
    }
}

#[test]
fn the_printed_net_explains_error_77_at_its_line_in_the_log() {
    let net = sample("faulty/in_place_deconvolution.prototxt");
    let net = &net[net.find("name:").unwrap()..];
    let log =
        format!("{INFO}Start\n{INFO}Initializing net from parameters: \n{net}{INFO}Solving\n");
    assert_eq!(
        causes(&log),
        [""; 0],
        "a lint result that explains no failure is not shown"
    );
    let log = format!("{log}{FATAL}{ERROR_77}\n");
    let found = &findings(&log, "")[0];
    assert_eq!(found["fault"], "model");
    assert_eq!(found["log_line"], log.lines().count());
    assert_eq!(
        log.lines()
            .nth(found["diagnostics"][0]["line"].as_u64().unwrap() as usize - 1),
        Some("  top: \"conv1\"")
    );
}

#[test]
fn logged_shapes_show_an_in_place_change() {
    let lines = [
        "Creating Layer a",
        "a -> x",
        "Top shape: 1 4 (4)",
        "Creating Layer b",
        "b -> x (in-place)",
        "Top shape: 1 8 (8)",
    ];
    let log = format!(
        "{INFO}{}\n{FATAL}{ERROR_77}",
        lines.join(&format!("\n{INFO}"))
    );
    assert_has(
        text(&findings(&log, "")[0]["message"]),
        "\"b\" turns 1×4 into 1×8",
    );
    assert_eq!(
        causes(log.replace("1 8 (8)", "1 4 (4)")),
        ["illegal-access unclear"]
    );
}

#[test]
fn out_of_memory_comes_with_the_batch_that_fits() {
    let log = format!("{FATAL}{NO_MEMORY}\n");
    for found in [
        findings(&log, "--model big.prototxt --vram 2GiB"),
        findings(log.clone() + &table(0, 1), "--model big.prototxt"),
    ] {
        assert_has(
            text(&found[0]["next_steps"][0]),
            "Lower the training batch size from 128 to",
        );
        assert_eq!(found[0]["diagnostics"][0]["file"], "big.prototxt");
    }
}

#[test]
fn a_failure_is_found_at_the_end_of_one_endless_line() {
    let log = format!("{INFO}Iteration 7, loss = 1").repeat(60_000) + FATAL + NO_MEMORY;
    assert_eq!(causes(log), ["gpu-out-of-memory model"]);
}

#[test]
fn a_missing_log_is_an_error_of_the_tool() {
    let outcome = Folder::new().run("triage gone.log");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "gone.log");
}

#[test]
fn the_details_of_a_line_tell_its_family() {
    let traceback = "Traceback (most recent call last):\n  File \"lib/rpn/proposal_layer.py\", line 9, in forward\n    x = y\n";
    let broadcast = "ValueError: could not broadcast input array from shape (2,9) into shape (9,)";
    let unknown_field = |package| {
        format!(
            "Error parsing text-format {package}.NetParameter: 9:4: Message type \"{package}.LayerParameter\" has no field named \"a_param\"."
        )
    };
    let cases = [
        (format!("{traceback}{broadcast}"), "anchor-count model"),
        (broadcast.to_owned(), "input-array data"),
        (unknown_field("caffe"), "fork-mismatch build"),
        (unknown_field("ditcaffe"), "converter-field model"),
        (format!("{FATAL}Unknown layer type: Input (known types: Convolution, ReLU)"), "layers-not-linked build"),
        (format!("{FATAL}Unknown layer type: Axpy (known types: AbsVal, ReLU)"), "fork-mismatch build"),
        (format!("{FATAL}Check failed: cv_img.data Could not load a.png\t0"), "image-list data"),
        (format!("{FATAL}Check failed: cv_img.data Could not load a.png"), "missing-file data"),
        ("F0312 10:04:11 hdf5.cpp:9] Never seen before".to_owned(), "hdf5 data"),
        ("concat_layer.cpp:42] Check failed: top_shape[j] == b (4 vs. 5)".to_owned(), "layer-setup model"),
        ("terminate called after throwing an instance of 'std::bad_alloc'\n  what():  std::bad_alloc".to_owned(), "allocation-failed unclear"),
        (format!("{traceback}lib.Oops: no"), "unknown unclear"),
        (traceback.to_owned(), "unknown unclear"),
    ];
    for (log, expected) in cases {
        assert_eq!(causes(&log), [expected], "{log}");
    }
}

#[test]
fn a_converters_failure_comes_with_its_target() {
    let log = "cv2.error: OpenCV(4.5.1) modules/dnn/src/dnn.cpp:1: error: (-2) Can't create layer \"a\" of type \"Tile\"";
    let found = &findings(log, "")[0];
    assert_has(text(&found["message"]), "OpenCV");
    assert_has(text(&found["next_steps"][0]), "--target opencv");
}

#[test]
fn a_layer_is_named_only_if_it_is_the_one_that_failed() {
    let message = |log: String| text(&findings(log, "")[0]["message"]).to_owned();
    let failure = format!("{FATAL}{NO_MEMORY}");
    assert_has(
        &message(format!("{INFO}Creating layer a\n{failure}")),
        "\"a\"",
    );
    assert!(
        !message(format!(
            "{INFO}Creating Layer a\n{INFO}Top shape: 1 (1)\n{failure}"
        ))
        .contains("\"a\"")
    );
    assert!(
        !message(format!(
            "{INFO}Creating Layer a\n{}",
            failure.replace("4100", "4101")
        ))
        .contains("\"a\"")
    );
}

#[test]
fn a_run_that_stays_at_chance_is_told_from_one_that_levels_off() {
    let run = |losses: &[f64], step: usize| {
        let lines = losses
            .iter()
            .enumerate()
            .map(|(index, loss)| format!("{INFO}Iteration {}, loss = {loss}\n", index * step));
        causes(lines.collect::<String>())
    };
    assert_eq!(
        run(&[2.31, 2.29, 2.32, 2.28, 2.31, 2.29], 500),
        ["never-learns model"]
    );
    assert_eq!(
        run(&[9.5, 4.1, 1.7918, 1.7917, 1.7918, 1.7918], 500),
        ["never-learns model"]
    );
    assert_eq!(run(&[6.91, 4.2, 2.32, 2.28, 2.31, 2.29], 50_000), [""; 0]);
    assert_eq!(
        run(&[6.91, 6.92, 6.9, 6.91, 6.9, 6.91], 100),
        [""; 0],
        "a slow start"
    );
}

#[test]
fn error_77_without_a_net_points_to_in_place_layers() {
    let found = &findings(format!("{FATAL}{ERROR_77}"), "")[0];
    assert_has(text(&found["next_steps"][0]), "--select in-place");
}

#[test]
fn a_finding_that_repeats_takes_one_slot() {
    let mut net = "layer { name: 'in' type: 'Input' top: 'b0' top: 'label' \
        input_param { shape { dim: 2 dim: 3 } shape { dim: 2 } } }\n"
        .to_owned();
    for layer in 1..8 {
        net += &format!(
            "layer {{ name: 'fc{layer}' type: 'InnerProduct' bottom: 'b{}' top: 'b{layer}' \
             inner_product_param {{ num_output: 10 }} }}\n",
            layer - 1
        );
    }
    net += "layer { name: 'prob' type: 'Softmax' bottom: 'b7' top: 'prob' }\n\
        layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'prob' bottom: 'label' top: 'loss' }\n";
    let mut log = format!(
        "{INFO}Initializing solver from parameters: \nbase_lr: 0.01\nmax_iter: 9000\nlr_policy: 'fixed'\n\
         net: 'net.prototxt'\n{INFO}Initializing net from parameters: \n{net}"
    );
    for step in 0..6 {
        log += &format!("{INFO}Iteration {}, loss = 2.3026\n", step * 500);
    }
    let found = &findings(log, "")[0];
    let diagnostics = found["diagnostics"].as_array().unwrap();
    let rules: Vec<&str> = diagnostics.iter().map(|one| text(&one["rule"])).collect();
    assert_eq!(rules, ["double-softmax", "zero-weights"]);
}

#[test]
fn a_step_is_left_out_if_triage_has_taken_it() {
    let net = "layer { name: 'in' type: 'Input' top: 'x' input_param { shape { dim: 1 } } }";
    let failure = format!("{FATAL}{ERROR_77}");
    let log = format!("{INFO}Initializing net from parameters: \n{net}\n{failure}");
    let steps = |log| {
        findings(log, "")[0]["next_steps"]
            .as_array()
            .unwrap()
            .clone()
    };
    assert_eq!(steps(log), steps(failure)[1..]);
}

#[test]
fn json_leaves_a_models_errors_to_the_exit_status() {
    let folder = Folder::new().with(
        "net.prototxt",
        sample("faulty/in_place_deconvolution.prototxt"),
    );
    let outcome = folder.run("summary net.prototxt --format json");
    assert_eq!((outcome.status, outcome.stderr.as_str()), (1, ""));
    assert_has(&folder.run("summary net.prototxt").stderr, "1 error");
}
