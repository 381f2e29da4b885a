//! Snippets for layers and a solver.

use super::*;

#[test]
fn every_snippet_with_its_defaults_gives_a_formatted_net_without_findings() {
    let nets = [
        "Input Conv+BatchNorm+Scale+ReLU Convolution Eltwise ReLU Convolution Concat Pooling \
         Deconvolution BatchNorm+Scale Sigmoid GlobalPooling Dropout InnerProduct Softmax",
        "Data Convolution ReLU Pooling InnerProduct ReLU Dropout InnerProduct SoftmaxWithLoss Accuracy",
        "ImageData Conv+BatchNorm+Scale+ReLU GlobalPooling InnerProduct Accuracy SoftmaxWithLoss",
    ];
    let mut buffer = Buffer::of("");
    for net in nets {
        buffer.set("").write(net).assert_clean();
        assert_eq!(
            buffer.set(&buffer.text.clone()).ask("formatting"),
            json!([])
        );
    }
    let regression = "layer { name: 'in' type: 'Input' top: 'x' top: 'y' input_param { shape { dim: [4, 10] } } }\n";
    buffer
        .set(regression)
        .write("InnerProduct EuclideanLoss")
        .assert_clean();
    assert_has(&buffer.text, "bottom: \"fc1\"\n  bottom: \"y\"");

    let offered = buffer.set(INPUT).ask("completion");
    for item in offered
        .as_array()
        .unwrap()
        .iter()
        .filter(|item| item["kind"] == 15)
    {
        let label = text(&item["label"]);
        let mut tried = nets.iter().flat_map(|net| net.split(' '));
        assert!(
            label == "EuclideanLoss" || tried.any(|one| one == label),
            "{label}"
        );
    }
}

#[test]
fn a_solver_names_a_training_net_beside_it() {
    let mut buffer = Buffer::of("");
    let deploy = buffer.write("Input InnerProduct").text.clone();
    let training = buffer
        .set("")
        .write("Data InnerProduct SoftmaxWithLoss")
        .text
        .clone();
    let folder = Folder::new()
        .with("m/deploy.prototxt", deploy)
        .with("m/lenet.prototxt", training);
    let mut solver = Buffer::new(folder, "m/solver.prototxt");
    assert!(!solver.set("").offers("Solver for deploy.prototxt"));
    solver.complete("Solver for lenet.prototxt").assert_clean();
    assert_has(&solver.text, "net: \"lenet.prototxt\"\ntest_iter: 100\n");

    let untested = Buffer::of("layer { name: 'in' type: 'DummyData' top: 'x' top: 'y' }\n")
        .write("EuclideanLoss")
        .text
        .clone();
    solver.folder.write("m/lenet.prototxt", untested);
    solver.folder.write("caffelint.toml", "root = '.'");
    solver
        .set("# New\n")
        .complete("Solver for m/lenet.prototxt");
    assert_has(&solver.text, "net: \"m/lenet.prototxt\"\nbase_lr");
}

#[test]
fn a_snippet_reads_the_top_above_it_and_takes_a_free_name() {
    let below = "layer { name: 'conv1' type: 'ReLU' bottom: 'data' top: 'conv2_bn' }";
    let mut buffer = Buffer::of(&format!("{INPUT}conv|\n{below}"));
    assert_has(
        &buffer.complete("Convolution").text,
        "\nlayer {\n  name: \"conv3\"\n  type: \"Convolution\"\n  bottom: \"data\"\n",
    );
    buffer
        .set("")
        .write("Data InnerProduct Softmax SoftmaxWithLoss");
    assert_has(&buffer.text, "bottom: \"fc1\"\n  bottom: \"label\"");
    buffer
        .set("input: 'image' input_dim: [1, 3, 8, 8]\n")
        .write("Pooling");
    assert_has(&buffer.text, "bottom: \"image\"");
}

#[test]
fn snippets_are_offered_only_where_a_layer_can_stand() {
    let mut buffer = Buffer::of(INPUT);
    assert!(buffer.offers("ReLU") && buffer.set("Conv+B").offers("Conv+BatchNorm+Scale+ReLU"));
    for marked in [
        "layer {\n  |\n}",
        "layer {\n  name: 'a'\n  |",
        "name: |",
        "|layer { name: 'a' }",
        "base_lr: 0.1\n|",
        "layers { name: 'a' type: RELU }\n|",
        "item { label: 0 }\n|",
    ] {
        assert!(!buffer.set(marked).offers("ReLU"), "{marked}");
    }
    buffer.folder.write("caffelint.toml", "dialect = 'rcnn'");
    assert!(buffer.set("").offers("Data") && !buffer.offers("Input"));
}

#[test]
fn plain_text_has_the_files_indentation_and_line_endings() {
    let solver = format!("base_lr: 0.1\nnet_param {{\n\t{INPUT}\t|\n}}\n").replace('\n', "\r\n");
    assert_has(
        &Buffer::of(&solver).complete("ReLU").text,
        "\r\n\tlayer {\r\n\t\tname: \"relu1\"\r\n\t\ttype: \"ReLU\"\r\n\t\tbottom: \"data\"\r\n\t\ttop: \"data\"\r\n\t}\r\n}",
    );
}

#[test]
fn a_users_name_is_escaped_in_snippet_syntax() {
    let capabilities = json!({ "textDocument": { "completion": { "completionItem": { "snippetSupport": true } } } });
    let mut buffer = Buffer::of("");
    buffer.editor = Editor::offering(capabilities, "utf-16");
    buffer.set(&INPUT.replace("top: 'data'", r#"top: '${1:a}"<b>'"#));
    let item = buffer.pick("completion", "label", "ReLU");
    assert_eq!(item["insertTextFormat"], 2);
    assert_has(
        text(&item["textEdit"]["newText"]),
        concat!(r#"bottom: "${2:\${1:a\}\\"<b>}""#, "\n", r#"  top: "${2}""#),
    );
}
