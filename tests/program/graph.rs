use serde_json::{Value, json};

use crate::support::{assert_has, net, sample};

#[test]
fn each_format_folds_in_place_layers_shows_shapes_and_marks_findings() {
    let folder = net(sample("faulty/in_place_deconvolution.prototxt"));
    for format in ["svg", "dot", "mermaid"] {
        let outcome = folder.run(&format!("graph net.prototxt --format {format}"));
        assert_eq!(outcome.status, 1);
        for part in ["+ ReLU", "4×16×16×16", "in-place-shape-change", "#d62728"] {
            assert_has(&outcome.stdout, part);
        }
        assert!(!outcome.stdout.contains("relu1"));
    }
}

#[test]
fn the_output_file_names_the_format_and_is_never_the_model() {
    let folder = net(sample("classifier/train_val.prototxt"));
    assert_eq!(folder.run("graph net.prototxt --output net.dot").status, 0);
    assert!(folder.read("net.dot").starts_with("digraph"));
    assert_eq!(
        folder
            .run("graph net.prototxt --output ./net.prototxt")
            .status,
        2
    );
    assert_eq!(
        folder.read("net.prototxt"),
        sample("classifier/train_val.prototxt")
    );
    folder.write("net.caffemodel", [1; 64]);
    assert_has(
        &folder
            .run("graph net.prototxt --output net.caffemodel")
            .stderr,
        "would overwrite",
    );
    assert_has(
        &folder.run("graph net.prototxt --output net.png").stderr,
        "convert the SVG",
    );
}

#[test]
fn sixty_shortcuts_in_a_row_are_laid_out() {
    let block = |index: usize| {
        format!(
            "layer {{ name: 'a{index}' type: 'TanH' bottom: 'x{index}' top: 'a{index}' }}
             layer {{ name: 's{index}' type: 'Eltwise' bottom: 'x{index}' bottom: 'a{index}' top: 'x{}' }}\n",
            index + 1
        )
    };
    let folder =
        net("input: 'x0' input_shape { dim: 4 }\n".to_owned()
            + &(0..60).map(block).collect::<String>());
    assert_eq!(
        folder
            .run("graph net.prototxt")
            .stdout
            .matches("marker-end")
            .count(),
        180
    );
}

#[test]
fn boxes_show_what_tells_layers_apart_and_outputs_their_shape() {
    let folder = net("input: 'data' input_shape { dim: [1, 4, 16, 16] }
layer { name: 'c' type: 'Convolution' bottom: 'data' top: 'c'
  convolution_param { num_output: 8 kernel_size: 3 pad: 2 dilation: 2 group: 4 } }
layer { name: 'p' type: 'Pooling' bottom: 'c' top: 'p' pooling_param { pool: AVE kernel_size: 2 stride: 2 } }
layer { name: 'own' type: 'Python' bottom: 'c' top: 'own' python_param { module: 'm' layer: 'Anchors' } }");
    let picture = folder.run("graph net.prototxt").stdout;
    for part in [
        "pad 2",
        "dilation 2",
        "group 4",
        "Pooling AVE 2×2",
        "Anchors",
        "1×8×8×8",
    ] {
        assert_has(&picture, part);
    }
}

/// Its TEST data are too small for the kernel if `test_side` is below 9.
fn two_phases(test_side: usize) -> String {
    format!(
        "layer {{ name: 'data' type: 'Input' top: 'data' top: 'label' include {{ phase: TRAIN }}
  input_param {{ shape {{ dim: [8, 32, 16, 16] }} shape {{ dim: 8 }} }} }}
layer {{ name: 'data' type: 'Input' top: 'data' top: 'label' include {{ phase: TEST }}
  input_param {{ shape {{ dim: [2, 32, {test_side}, {test_side}] }} shape {{ dim: 2 }} }} }}
layer {{ name: 'depthwise' type: 'Convolution' bottom: 'data' top: 'conv' # größer 😀
\tconvolution_param {{ num_output: 32 group: 32 kernel_size: 9 }} }}
layer {{ name: 'pool' type: 'Pooling' bottom: 'conv' top: 'pool' pooling_param {{ global_pooling: true }} }}
layer {{ name: 'loss' type: 'SoftmaxWithLoss' bottom: 'pool' bottom: 'label' top: 'loss' }}\n"
    )
}

fn data_of(page: &str) -> Value {
    let (_, rest) = page.split_once(r#"type="application/json">"#).unwrap();
    serde_json::from_str(rest.split_once("</script>").unwrap().0).unwrap()
}

#[test]
fn each_state_of_the_page_has_its_own_total_and_the_parts_add_up_to_it() {
    let folder = net(two_phases(16));
    folder.write(
        "solver.prototxt",
        "net: 'net.prototxt' type: 'Adam' base_lr: 0.001 lr_policy: 'fixed' max_iter: 9 \
         test_iter: 1 test_interval: 3",
    );
    let sum = |list: &Value, field: &str| -> u64 {
        let items = list.as_array().unwrap().iter();
        items.map(|item| item[field].as_u64().unwrap()).sum()
    };
    for file in ["net.prototxt", "solver.prototxt"] {
        let data = data_of(&folder.run(&format!("graph {file} --format html")).stdout);
        for (index, flag) in ["", "--mode inference"].into_iter().enumerate() {
            let told = folder.run(&format!("memory {file} --format json {flag}"));
            let told = told.json();
            let (layers, memory) = (
                &data["states"][index]["layers"],
                &data["states"][index]["memory"],
            );
            assert_eq!(memory["bytes"], told["total_bytes"], "{file} {flag}");
            assert_eq!(
                memory["bytes"],
                sum(layers, "bufferBytes")
                    + sum(layers, "cudnnBytes")
                    + sum(&memory["rest"], "bytes")
            );
            assert!(layers[1]["cudnnBytes"].as_u64() > layers[1]["bufferBytes"].as_u64());
        }
    }
}

#[test]
fn a_page_for_inference_opens_on_the_net_that_its_total_is_for() {
    let folder = net(two_phases(16));
    let page = folder.run("graph net.prototxt --format html --mode inference --batch-size 3");
    let data = data_of(&page.stdout);
    assert_eq!(data["firstState"], 1);
    let state = &data["states"][1];
    assert_eq!(state["name"], "TEST");
    assert_eq!(state["memory"]["mode"], "inference");
    assert_eq!(state["memory"]["batchSize"], 3);
    assert_eq!(state["layers"][0]["tops"][0]["shape"], "3×32×16×16");
    assert_eq!(data["states"][0]["memory"]["mode"], "train");
}

#[test]
fn a_page_opens_on_the_state_that_the_nets_solver_trains() {
    let folder = net(two_phases(16));
    folder.write(
        "solver.prototxt",
        "net: 'net.prototxt' train_state { stage: 'warm' } base_lr: 0.01 lr_policy: 'fixed' max_iter: 9",
    );
    let data = data_of(&folder.run("graph net.prototxt --format html").stdout);
    let state = &data["states"][data["firstState"].as_u64().unwrap() as usize];
    assert_eq!(state["name"], "TRAIN stage \"warm\"");
    let told = folder.run("memory net.prototxt --format json").json();
    assert_eq!(state["memory"]["bytes"], told["total_bytes"]);
}

#[test]
fn two_test_nets_in_one_state_have_a_name_each() {
    let folder = net(two_phases(16)).with("other.prototxt", two_phases(12));
    folder.write(
        "solver.prototxt",
        "train_net: 'net.prototxt' test_net: ['net.prototxt', 'other.prototxt'] test_iter: [1, 1]",
    );
    let data = data_of(&folder.run("graph solver.prototxt --format html").stdout);
    assert_eq!(data["states"][1]["name"], "TEST");
    assert_eq!(data["states"][2]["name"], "TEST (2)");
}

#[test]
fn a_fault_is_marked_only_in_the_state_that_has_it() {
    let folder = net(two_phases(4));
    assert!(!folder.run("graph net.prototxt").stdout.contains("#d62728"));
    assert_has(
        &folder.run("graph net.prototxt --phase test").stdout,
        "#d62728",
    );
    let data = data_of(&folder.run("graph net.prototxt --format html").stdout);
    assert_eq!(data["findings"][0]["layers"], json!([null, 1]));
}

#[test]
fn the_faulty_field_is_found_in_the_settings_whatever_comes_before_it() {
    let folder = net(two_phases(16)
        .replace("kernel_size", "kernel_sise")
        .replace('\n', "\r\n"));
    let data = data_of(&folder.run("graph net.prototxt --format html").stdout);
    let settings = data["states"][1]["layers"][1]["settings"].as_str().unwrap();
    let units = Vec::from_iter(settings.encode_utf16());
    let end = |index: usize| data["findings"][0]["fields"][0][index].as_u64().unwrap() as usize;
    assert_eq!(
        String::from_utf16_lossy(&units[end(0)..end(1)]),
        "kernel_sise"
    );
    assert!(!settings.contains(['\r', '\t']));
}

#[test]
fn a_net_past_the_limit_gets_no_page() {
    let folder = net("input: 'x' input_shape { dim: 4 }\n".to_owned()
        + &String::from_iter((0..20_000).map(|index| {
            format!("layer {{ name: 'l{index}' type: 'TanH' bottom: 'x' top: 'x' }}\n")
        })));
    let outcome = folder.run("graph net.prototxt --format html");
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "more than 20,000 layers");
}
