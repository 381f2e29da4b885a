//! Writing a net in the editor: snippets, paths, comments, hovers and fixes that guess.

use serde_json::{Value, json};

use crate::support::editor::{Editor, notification, uri};
use crate::support::{Folder, assert_has, text};

const INPUT: &str = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [4, 8, 8, 8] } } }\n";

/// One open file, whose text the test keeps as an editor would.
struct Buffer {
    editor: Editor,
    folder: Folder,
    name: &'static str,
    text: String,
    cursor: usize,
    diagnostics: Vec<Value>,
}

impl Buffer {
    /// For a client without snippet syntax.
    fn new(folder: Folder, name: &'static str) -> Self {
        Self {
            editor: Editor::start("utf-8"),
            folder,
            name,
            text: String::new(),
            cursor: 0,
            diagnostics: Vec::new(),
        }
    }

    fn of(marked: &str) -> Self {
        let mut buffer = Self::new(Folder::new(), "net.prototxt");
        buffer.set(marked);
        buffer
    }

    fn uri(&self) -> String {
        uri(&self.folder.path(self.name))
    }

    /// The cursor is at `|`, or else at the end.
    fn set(&mut self, marked: &str) -> &mut Self {
        self.text = marked.replacen('|', "", 1);
        self.cursor = marked.find('|').unwrap_or(marked.len());
        self.editor.settle();
        self.diagnostics = self.editor.open(&self.uri(), &self.text);
        self
    }

    fn line_starts(&self) -> Vec<usize> {
        let breaks = self.text.match_indices(['\r', '\n']);
        let ends = breaks.filter(|(at, _)| !self.text[*at..].starts_with("\r\n"));
        [0].into_iter().chain(ends.map(|(at, _)| at + 1)).collect()
    }

    fn offset(&self, position: &Value) -> usize {
        let [line, column] = ["line", "character"].map(|part| position[part].as_u64().unwrap());
        self.line_starts()[line as usize] + column as usize
    }

    fn ask(&mut self, method: &str) -> Value {
        let starts = self.line_starts();
        let line = starts.partition_point(|&start| start <= self.cursor) - 1;
        let position = json!({ "line": line, "character": self.cursor - starts[line] });
        let params = json!({ "textDocument": { "uri": self.uri() }, "position": position });
        let reply = self
            .editor
            .request(&format!("textDocument/{method}"), params);
        reply.get("result").expect("a result").clone()
    }

    /// The entries of a list that a request gives, by one of their members.
    fn listed(&mut self, method: &str, member: &str) -> Vec<String> {
        let all = self.ask(method);
        let all = all.as_array().unwrap().iter();
        all.map(|one| text(&one[member]).to_owned()).collect()
    }

    fn pick(&mut self, method: &str, member: &str, wanted: &str) -> Value {
        let all = self.ask(method);
        let found = all
            .as_array()
            .unwrap()
            .iter()
            .find(|one| one[member] == wanted);
        found
            .unwrap_or_else(|| panic!("no {wanted} in {all}"))
            .clone()
    }

    fn labels(&mut self) -> Vec<String> {
        self.listed("completion", "label")
    }

    fn offers(&mut self, label: &str) -> bool {
        self.labels().iter().any(|offered| offered == label)
    }

    fn edit(&mut self, edit: &Value) -> &mut Self {
        let [start, end] = ["start", "end"].map(|side| self.offset(&edit["range"][side]));
        self.text.replace_range(start..end, text(&edit["newText"]));
        self.diagnostics = self.editor.apply(&self.uri(), &json!([edit]));
        self
    }

    fn complete(&mut self, label: &str) -> &mut Self {
        let item = self.pick("completion", "label", label);
        self.edit(&item["textEdit"])
    }

    fn act(&mut self, title: &str) -> &mut Self {
        let action = self.pick("codeAction", "title", title);
        self.edit(&action["edit"]["changes"][self.uri()][0])
    }

    /// Appends snippets, one after the other.
    fn write(&mut self, labels: &str) -> &mut Self {
        for label in labels.split(' ') {
            self.set(&self.text.clone()).complete(label);
            self.text.push('\n');
        }
        self
    }

    fn rules(&self) -> Vec<&str> {
        self.diagnostics
            .iter()
            .map(|found| text(&found["code"]))
            .collect()
    }

    #[track_caller]
    fn assert_clean(&self) {
        assert!(
            self.diagnostics.is_empty(),
            "{}\n{:#?}",
            self.text,
            self.diagnostics
        );
    }
}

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

#[test]
fn paths_complete_from_where_caffe_is_started() {
    let folder = Folder::new()
        .with(".git/HEAD", "")
        .with("data/train_lmdb/data.mdb", "")
        .with("m/it's mine.prototxt", "")
        .with("m/old.caffemodel", "");
    let mut buffer = Buffer::new(folder, "m/solver.prototxt");
    assert_eq!(
        buffer.set("net: \"|\"").labels(),
        ["data", "it's mine.prototxt", "m"]
    );
    for (marked, label, completed) in [
        ("net:|", "m", "net: \"m\""),
        (
            "net: 'm/i|",
            "it's mine.prototxt",
            r"net: 'm/it\'s mine.prototxt'",
        ),
        ("test_net: \"|x/a b\"", "m", "test_net: \"m/a b\""),
        (
            "weights: \"a,m/o|.bin\"",
            "old.caffemodel",
            "weights: \"a,m/old.caffemodel\"",
        ),
        (
            "layer { data_param { source: \"../data/|\" } }",
            "train_lmdb",
            "layer { data_param { source: \"../data/train_lmdb\" } }",
        ),
    ] {
        assert_eq!(buffer.set(marked).complete(label).text, completed);
    }
    assert!(buffer.set("name: \"m/|\"").labels().is_empty());
    buffer.folder.write("caffelint.toml", "root = 'data'");
    assert_eq!(
        buffer
            .set("layer { transform_param { mean_file: \"|\" } }")
            .labels(),
        ["train_lmdb"]
    );
}

#[test]
fn comments_complete_their_words_and_rules() {
    let mut buffer = Buffer::of("# caffelint:|");
    assert_eq!(
        buffer.complete("ignore-file").text,
        "# caffelint: ignore-file"
    );
    buffer.set("name: 'a' # caffelint: ignore[shape, unused-|x]");
    assert!(buffer.offers("in-place") && buffer.offers("all"));
    assert!(
        buffer
            .complete("unused-top")
            .text
            .ends_with("[shape, unused-top]")
    );
    for marked in [
        "# ignore[|",
        "# caffelint: ignore[all] |",
        "# caffelint: shape |",
        "input_dim: [|",
        "/|",
    ] {
        assert!(buffer.set(marked).labels().is_empty(), "{marked}");
    }
}

#[test]
fn a_value_has_a_hover_of_its_own() {
    let mut buffer = Buffer::of("");
    for (marked, expected) in [
        ("lr_policy: 'st|ep'", "every stepsize iterations"),
        ("lr_po|licy: 'step'", "string"),
        ("lr_policy: 'ow|n'", "string"),
        ("base_lr: 1 type: 'Ad|am'", "momentum2"),
        (
            "layer { convolution_param { weight_filler { type: 'xav|ier' } } }",
            "**xavier**",
        ),
        (
            "layer { pooling_param { pool: |1 } }",
            "**AVE**\n\nThe mean",
        ),
    ] {
        assert_has(
            text(&buffer.set(marked).ask("hover")["contents"]["value"]),
            expected,
        );
    }
}

#[test]
fn a_guess_adds_what_is_missing_and_only_in_the_editor() {
    let solver = |rest: &str| format!("net: 'other.prototxt'\nmax_iter: 1000\n{rest}\n");
    let net = |layer: &str| {
        format!(
            "layer {{ name: 'in' type: 'Input' top: 'data' top: 'label' input_param {{ shape {{ dim: [4, 3, 1, 1] }} shape {{ dim: 4 }} }} }}\n\
             layer {{ name: 'a' bottom: 'data' top: 'a' {layer} }}\n\
             layer {{ name: 'loss' type: 'SoftmaxWithLoss' bottom: 'a' bottom: 'label' top: 'loss' }}\n"
        )
    };
    let mut buffer = Buffer::of("");
    for (marked, field, expected) in [
        (
            net("type: 'InnerProduct'|"),
            "inner_product_param { num_output: 64 }",
            "'InnerProduct' inner_product_param {",
        ),
        (
            net("type: 'Convolution' convolution_param| { kernel_size: 1 group: 3 }"),
            "num_output: 66",
            "{ num_output: 66 kernel",
        ),
        (
            net("type: 'InnerProduct' inner_product_param| {\n\tnum_output: 2 # two\n}")
                .replace('\n', "\r\n"),
            "weight_filler { type: \"xavier\" }",
            "2 # two\r\n\tweight_filler { type: \"xavier\" }\r\n}",
        ),
        (
            net(
                "type: 'InnerProduct' inner_product_param| { num_output: 2 weight_filler { std: 0.1 } }",
            ),
            "type: \"gaussian\"",
            "{ type: \"gaussian\" std",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'step'|\ngamma: 0.1"),
            "stepsize: 400",
            "'step'\nstepsize: 400\n",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'step'| stepsize: 400"),
            "gamma: 0.1",
            "'step' gamma: 0.1 stepsize",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'exp'|"),
            "gamma: 0.99540544",
            "'exp'\ngamma",
        ),
        (
            solver("base_lr: 0.1|"),
            "lr_policy: \"fixed\"",
            "0.1\nlr_policy",
        ),
    ] {
        buffer.set(&marked);
        let folder = crate::support::net(&buffer.text);
        let outcome = folder.run("check --fix --unsafe-fixes");
        assert_eq!(folder.read("net.prototxt"), buffer.text);
        assert!(outcome.status < 2, "{}", outcome.stderr);

        let title = format!("Add {field} (a guess)");
        let action = buffer.pick("codeAction", "title", &title);
        assert_eq!(action["isPreferred"], false);
        assert_has(&buffer.act(&title).text, expected);
        assert!(
            !buffer
                .rules()
                .contains(&text(&action["diagnostics"][0]["code"])),
            "{title}"
        );
    }
}

#[test]
fn silencing_is_offered_only_where_it_works() {
    let mut buffer = Buffer::of("");
    for (marked, expected) in [
        ("layer { name: 'a|\n}", &[][..]),
        ("layer { name = 'a'| type: 'Python' }", &[]),
        (
            "# caffelint: ignore[unused-top]|\nname: 'a'",
            &["unused-suppression in this file"],
        ),
        (
            "name: 'a'|\rforce_backward: true",
            &["empty-net in this file"],
        ),
        ("name: 'a'|", &["empty-net here", "empty-net in this file"]),
    ] {
        let titles = buffer.set(marked).listed("codeAction", "title");
        assert!(!buffer.diagnostics.is_empty());
        let silences = Vec::from_iter(
            titles
                .iter()
                .filter_map(|title| title.strip_prefix("Silence ")),
        );
        assert_eq!(silences, expected, "{marked}");
        for silence in silences {
            buffer.set(marked).act(&format!("Silence {silence}"));
            assert!(!buffer.rules().contains(&silence.split(' ').next().unwrap()));
        }
    }
}

#[test]
fn a_lone_cr_ends_a_line() {
    let layer = "layer {\rname: 'a'\r\ntype: 'ReLU'\rbottom: 'dat|'\rtop: 'a' }";
    let mut buffer = Buffer::of(&format!("{INPUT}{layer}"));
    assert_eq!(
        buffer.diagnostics[0]["range"]["start"],
        json!({ "line": 4, "character": 8 })
    );
    buffer.folder.write("net.prototxt", &buffer.text);
    assert_has(
        &buffer.folder.run("check --format concise").stdout,
        "net.prototxt:3:",
    );
    buffer.complete("data").assert_clean();
    assert_has(&buffer.text, "\rbottom: \"data\"\r");
}

/// Opens the solver by `solver_uri`, and expects its net's finding and location at `net_uri`.
fn assert_net_is_known_as(folder: &Folder, solver_uri: &str, net_uri: &str) {
    folder.write("real/nets/net.prototxt", "name: 'empty'");
    let mut editor = Editor::start("utf-16");
    let solver =
        json!({ "uri": solver_uri, "text": "net: 'nets/net.prototxt' lr_policy: 'fixed'" });
    editor.send(&notification(
        "textDocument/didOpen",
        json!({ "textDocument": solver }),
    ));
    let uris = Vec::from_iter(editor.settle().into_iter().map(|(uri, _)| uri));
    assert_eq!(uris, [net_uri, solver_uri]);
    let place =
        json!({ "textDocument": { "uri": solver_uri }, "position": { "line": 0, "character": 8 } });
    assert_eq!(
        editor.request("textDocument/definition", place)["result"][0]["uri"],
        net_uri
    );

    // The old spelling is cleared first, since the editor may take both for one file.
    let respelled = net_uri.replace("net.prototxt", "%6Eet.prototxt");
    let net = json!({ "uri": respelled, "text": "name: 'empty'" });
    editor.send(&notification(
        "textDocument/didOpen",
        json!({ "textDocument": net }),
    ));
    let published = editor.settle();
    assert_eq!(published[0], (net_uri.to_owned(), Vec::new()));
    assert_eq!((&published[1].0, published[1].1.len()), (&respelled, 1));
}

#[test]
fn a_solvers_net_is_spelled_as_the_editor_spells_the_solver() {
    let folder = Folder::new();
    let real = uri(&folder.path("real")).replace("/real", "/%72eal");
    assert_net_is_known_as(
        &folder,
        &format!("{real}/solver.prototxt"),
        &format!("{real}/nets/net.prototxt"),
    );
}

#[test]
#[cfg(unix)]
fn a_solvers_net_is_reached_through_the_same_link() {
    let folder = Folder::new();
    std::os::unix::fs::symlink("real", folder.path("link")).unwrap();
    let [solver, net] =
        ["link/solver.prototxt", "link/nets/net.prototxt"].map(|name| uri(&folder.path(name)));
    assert_net_is_known_as(&folder, &solver, &net);
}
