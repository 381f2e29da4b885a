//! `caffelint.toml` and comments.

use crate::support::{Folder, assert_has, net, sample};

fn project(config: impl AsRef<[u8]>) -> Folder {
    Folder::new()
        .with("caffelint.toml", config)
        .with("a/wide.prototxt", sample("faulty/batch_too_large.prototxt"))
        .with(
            "b/ssd.prototxt",
            sample("faulty/ssd_high_threshold.prototxt"),
        )
}

/// What users have stored must open in every later release, so this text is only ever added to.
const EVERY_KEY_OF_VERSION_1: &str = r#"
version = 1
dialect = "ssd"
phase = "train"
stage = ["a"]
level = 0
shape = ["data=Nx3x224x224"]
engine = "caffe"
vram = "2GiB"
reserved = "10MiB"
mode = "train"
batch-size = 128
root = "."
select = ["all"]
ignore = ["files"]
include = ["*.net"]
exclude = ["b/"]
layer-types = ["Mine"]
allowed-layer-types = ["Input"]
[severity]
gpu-memory-budget = "note"
[confidence-threshold]
too-high = 0.5
too-high-when-evaluated = 0.2
too-low = 0.01
[[overrides]]
files = ["c/*"]
proto = "caffe.proto"
weights = "net.caffemodel"
"#;

#[test]
fn every_key_of_version_1_is_read() {
    assert_eq!(
        project(EVERY_KEY_OF_VERSION_1).findings(""),
        ["note gpu-memory-budget"]
    );
}

#[test]
fn it_is_found_upwards_and_flags_outrank_it() {
    let folder = project("vram = '2GiB'\nignore = ['detection']");
    let from_below = crate::support::Outcome::of(&mut crate::support::command_in(
        &folder.path("a"),
        "wide.prototxt",
    ));
    assert_eq!(from_below.status, 1);
    assert_eq!(folder.findings("--vram 24GiB"), [""; 0]);
    assert_eq!(
        folder.findings("--select detection"),
        ["warning confidence-threshold"]
    );
    assert_eq!(folder.with("a/caffelint.toml", "").findings(""), [""; 0]);
}

#[test]
fn overrides_severities_and_limits() {
    assert_eq!(
        project("[severity]\ndetection = 'error'").findings(""),
        ["error confidence-threshold"]
    );
    assert_eq!(
        project("[confidence-threshold]\ntoo-high = 0.3").findings(""),
        [""; 0]
    );
    assert_eq!(
        project("[[overrides]]\nfiles = ['a/**']\nvram = '2GiB'\nignore = ['detection']")
            .findings(""),
        ["error gpu-memory-budget", "warning confidence-threshold"]
    );
}

#[test]
fn included_and_excluded_paths() {
    let folder = project("exclude = ['b']\ninclude = ['*.net']")
        .with("x.net", sample("faulty/in_place_deconvolution.prototxt"));
    assert_eq!(folder.findings(""), ["error in-place-shape-change"]);
    assert_eq!(folder.findings("b/ssd.prototxt"), [""; 0]);
}

#[test]
fn own_layer_types_are_known() {
    let folder = net("layer { name: 'a' type: 'Mine' top: 'a' }");
    assert_eq!(
        folder.findings("--dialect bvlc"),
        ["error unknown-layer-type"]
    );
    assert_eq!(
        folder
            .with("caffelint.toml", "layer-types = ['Mine']")
            .findings("--dialect bvlc"),
        [""; 0]
    );
}

#[test]
fn mistakes_are_refused_with_their_line() {
    let cases = [
        (
            "\nvarm = '2GiB'",
            "caffelint.toml:2: unknown key \"varm\". Did you mean \"vram\"?",
        ),
        (
            "\n\nignore = ['unused-tops']",
            "caffelint.toml:3: no rule or category is called \"unused-tops\". Did you mean \"unused-top\"?",
        ),
        (
            "[severity]\nunused-tops = 'note'",
            "caffelint.toml:2: no rule",
        ),
        ("vram = '2'", "caffelint.toml:1: give a size with its unit"),
        ("dialect = 'sdd'", "it takes auto, bvlc, ssd, rcnn or tsn"),
        (
            "vram =\u{A0}'2GiB'",
            "the line has the non-ASCII character U+00A0",
        ),
        ("version = 2", "reads version 1"),
        ("[[overrides]]\nvram = '2GiB'", "an override needs files"),
    ];
    for (config, said) in cases {
        let outcome = project(config).run(".");
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, said);
    }
}

#[test]
fn it_may_be_saved_by_windows() {
    let text = "\u{FEFF}# 注释\r\nignore = ['detection']\r\n";
    assert_eq!(project(text).findings(""), [""; 0]);
    assert_eq!(
        project(
            text.encode_utf16()
                .flat_map(u16::to_le_bytes)
                .collect::<Vec<_>>()
        )
        .run(".")
        .status,
        0
    );
}

#[test]
fn comments_silence_a_line_a_layer_or_the_file() {
    let faulty = sample("faulty/in_place_deconvolution.prototxt");
    let with = |old: &str, new: &str| net(faulty.replacen(old, new, 1)).findings("");
    let line = "  top: \"conv1\"\n  convolution_param {\n    num_output: 16";
    for silenced in [
        with(
            line,
            &line.replacen(
                '\n',
                " # on purpose # caffelint: ignore[in-place-shape-change] tested\n",
                1,
            ),
        ),
        with(
            line,
            &format!("  # caffelint: ignore[shape, in-place]\n{line}"),
        )
        .into_iter()
        .filter(|found| found != "note unused-suppression")
        .collect(),
        with(
            "layer {\n  name: \"up1\"",
            "# caffelint: ignore-layer[in-place]\nlayer {\n  name: \"up1\"",
        ),
        with(
            "num_output: 16",
            "num_output: 16 # caffelint: ignore-layer[in-place]",
        ),
        with("# ", "# caffelint: ignore-file[in-place]\n# "),
    ] {
        assert_eq!(silenced, [""; 0]);
    }
    assert_eq!(
        with(
            "name: \"relu1\"",
            "name: \"relu1\" # caffelint: ignore-layer[in-place]"
        ),
        ["note unused-suppression", "error in-place-shape-change"]
    );
}

#[test]
fn a_comment_is_not_unused_while_its_rule_has_nothing_to_check() {
    let silencing = |rule: &str| {
        net(
            format!("# caffelint: ignore-file[{rule}]\ninput: 'data' input_shape {{ dim: 1 }}\n")
                + "layer { name: 'relu' type: 'ReLU' bottom: 'data' top: 'out' }",
        )
    };
    let is_noted = |rule, flags| {
        silencing(rule)
            .findings(flags)
            .contains(&"note unused-suppression".into())
    };
    assert!(is_noted("gpu-memory-budget", "--vram 8GiB"));
    for rule in [
        "gpu-memory-budget",
        "weights-mismatch",
        "weights-unused",
        "data-mismatch",
        "unreadable-data",
    ] {
        assert!(!is_noted(rule, ""), "{rule}");
    }
}

#[test]
fn a_comment_declares_a_shape() {
    let text = "# caffelint: shape data=2x3x8x8\nlayer { name: 'data' type: 'Python' top: 'data' }";
    assert_has(&net(text).run("summary net.prototxt").stdout, "2×3×8×8");
    assert_has(
        &net(text)
            .run("summary net.prototxt --shape data=4x3x8x8")
            .stdout,
        "4×3×8×8",
    );
}

#[test]
fn values_take_any_letter_case() {
    let config = "dialect = 'SSD'\nphase = 'Test'\nengine = 'cuDNN'\nmode = 'INFERENCE'\nvram = '8gib'\n\
                  [severity]\nIn-Place = 'Warning'";
    let folder = crate::support::net(crate::support::sample(
        "faulty/in_place_deconvolution.prototxt",
    ))
    .with("caffelint.toml", config);
    assert_eq!(folder.findings(""), ["warning in-place-shape-change"]);
}

#[test]
fn a_shape_or_root_that_names_nothing_is_mentioned() {
    let folder = Folder::new().with(
        "models/net.prototxt",
        crate::support::sample("classifier/train_val.prototxt"),
    );
    assert_eq!(
        folder.run("--shape data=Nx1x28x28 --root models").stderr,
        ""
    );
    assert_has(
        &folder.run("--shape dtaa=Nx1x28x28").stderr,
        "no checked net has a blob with that name. Did you mean \"data\"?",
    );
    let misspelt = folder.run("--root modles");
    assert_eq!(misspelt.status, 2);
    assert_has(
        &misspelt.stderr,
        "modles, which is not a folder. Did you mean \"models\"?",
    );
    let configured = folder
        .with("caffelint.toml", "root = 'elsewhere'")
        .run("check");
    assert_eq!(configured.status, 0);
    assert_has(&configured.stderr, "elsewhere, which is not a folder");
}

#[test]
fn a_value_of_the_wrong_type_is_refused_in_plain_words() {
    for (config, said) in [
        (
            "batch-size = 0",
            "expected a whole number from 1 to 4294967295, but found 0",
        ),
        ("level = 'a'", "2147483647, but found the string \"a\""),
        ("cuda = 9.1", "expected a string in quotes, but found 9.1"),
        (
            "root = [1]",
            "expected a string in quotes, but found a list",
        ),
        ("from-scratch = 'yes'", "expected true or false"),
        ("confidence-threshold = 0.5", "expected a table of settings"),
        (
            "[confidence-threshold]\ntoo-high = true",
            "expected a number, but found true",
        ),
        ("root = \"C:\\Users\\me\"", "write paths with /"),
    ] {
        assert_has(&project(config).run(".").stderr, said);
    }
    for (arguments, said) in [
        ("--batch-size 0", "give a whole number from 1 to"),
        ("--batch-size -1", "give a whole number from 1 to"),
        ("--level high", "give a whole number from -2147483648 to"),
        ("set-classes many .", "give a whole number from 1 to"),
    ] {
        assert_has(&project("").run(arguments).stderr, said);
    }
}
