//! However an editor or a system saves a file, the findings are the same.

use crate::support::{Folder, Outcome, assert_has, net, sample, text};

const SAMPLES: [&str; 3] = [
    "batch_too_large",
    "in_place_deconvolution",
    "ssd_high_threshold",
];
/// The last byte of each is a backslash in ASCII.
const GBK_COMMENT: &[u8] = b" # \xBE\xED\xBB\xFD\xD5\x5C\n";
const SHIFT_JIS_COMMENT: &[u8] = b" # \x93\xFC\x97\xCD\x95\x5C\n";

fn findings(name: &str, bytes: &[u8]) -> Vec<String> {
    let folder = Folder::new().with(name, bytes);
    let report = Outcome::of(folder.command("check --format json --vram 2GiB").arg(name)).json();
    let found = report["diagnostics"]
        .as_array()
        .unwrap()
        .iter()
        .inspect(|found| assert_eq!(found["file"], name));
    found
        .map(|found| {
            ["severity", "rule", "message", "help"]
                .map(|field| text(&found[field]))
                .join(" ")
        })
        .collect()
}

#[test]
fn line_ends_tabs_comments_and_paths_change_nothing() {
    for clean in SAMPLES.map(|name| sample(&format!("faulty/{name}.prototxt"))) {
        let expected = findings("net.prototxt", clean.as_bytes());
        assert_eq!(expected.len(), 1);
        let commented = |comment| {
            clean
                .lines()
                .flat_map(|line| [line.as_bytes(), comment].concat())
                .collect::<Vec<u8>>()
        };
        let one_line: Vec<&str> = clean
            .lines()
            .map(|line| line.split('#').next().unwrap())
            .collect();
        let texts = [
            clean.replace('\n', "\r\n"),
            clean.replace("  ", "\t"),
            clean.trim_end().into(),
            one_line.join(" "),
        ];
        for bytes in texts
            .map(String::into_bytes)
            .into_iter()
            .chain([GBK_COMMENT, SHIFT_JIS_COMMENT].map(commented))
        {
            assert_eq!(findings("我的 模型/net 1.prototxt", &bytes), expected);
        }
    }
}

#[test]
fn what_caffe_refuses_is_named_and_the_rest_is_still_checked() {
    let clean = sample("faulty/in_place_deconvolution.prototxt");
    let marked = format!("\u{FEFF}{clean}");
    let utf16 =
        |order: fn(u16) -> [u8; 2]| marked.encode_utf16().flat_map(order).collect::<Vec<u8>>();
    for (bytes, cause) in [
        (marked.clone().into(), "BOM"),
        (utf16(u16::to_le_bytes), "UTF-16"),
        (utf16(u16::to_be_bytes), "UTF-16"),
    ] {
        let found = findings("net.prototxt", &bytes);
        assert_has(&found[0], cause);
        assert_eq!(found[1..], findings("net.prototxt", clean.as_bytes()));
    }
}

#[test]
fn the_configuration_may_have_comments_in_any_encoding() {
    for comment in [GBK_COMMENT, SHIFT_JIS_COMMENT] {
        let config = [comment, b"\tvram\t=\t'2GiB'", comment, b"ignore = []"].concat();
        let folder = net(sample("faulty/batch_too_large.prototxt")).with("caffelint.toml", config);
        assert_eq!(folder.findings(""), ["error gpu-memory-budget"]);
    }
}
