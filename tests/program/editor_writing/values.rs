//! Completion of paths and comments, and hovers on values.

use super::*;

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
