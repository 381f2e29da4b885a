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
