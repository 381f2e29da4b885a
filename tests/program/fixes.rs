//! `--fix` and `--diff`, on real files.

use std::fs;

use crate::support::{assert_has, net, sample};

const FAULTY: &str = "faulty/in_place_deconvolution.prototxt";

fn fixed(text: impl AsRef<[u8]>, flags: &str) -> Vec<u8> {
    let folder = net(text);
    folder.run(&format!("net.prototxt --fix {flags}"));
    fs::read(folder.path("net.prototxt")).unwrap()
}

#[test]
fn the_sample_has_no_finding_once_fixed() {
    let folder = net(sample(FAULTY));
    assert_eq!(folder.run("--fix").status, 0);
    assert_eq!(folder.findings(""), [""; 0]);
    assert_has(
        &folder.read("net.prototxt"),
        "type: \"ReLU\"\n  bottom: \"up1\"\n  top: \"up1\"",
    );
}

#[test]
fn diff_writes_nothing() {
    let folder = net(sample(FAULTY));
    assert_has(
        &folder.run("--diff --fix").stdout,
        "-  top: \"conv1\"\n+  top: \"up1\"",
    );
    assert_eq!(folder.read("net.prototxt"), sample(FAULTY));
}

#[test]
fn bytes_outside_an_edit_stay() {
    let before = b"\xEF\xBB\xBF# \xBE\xED\xBB\xFD\r\nname\xA3\xBA'a'\t// x\r\n/* y\r\n*/\r\nlayer{type:Input top:'a'}";
    assert_eq!(
        fixed(before, ""),
        b"# \xBE\xED\xBB\xFD\r\nname:'a'\t# x\r\n# y\r\n#\r\nlayer{type:\"Input\" top:'a'}"
    );
}

#[test]
fn utf16_becomes_utf8() {
    let text = sample("classifier/train_val.prototxt");
    let wide: Vec<u8> = format!("\u{FEFF}{text}")
        .encode_utf16()
        .flat_map(u16::to_le_bytes)
        .collect();
    assert_eq!(fixed(&wide, "--ignore file-encoding"), wide);
    assert_eq!(fixed(wide, ""), text.as_bytes());
}

#[test]
fn what_changes_behaviour_needs_the_flag() {
    let renames_the_output = sample(FAULTY)
        .split("layer {\n  name: \"relu2\"")
        .next()
        .unwrap()
        .to_owned();
    for (text, flags) in [
        (sample("faulty/ssd_high_threshold.prototxt"), ""),
        (sample("faulty/batch_too_large.prototxt"), "--vram 2GiB"),
        (renames_the_output, ""),
    ] {
        assert_eq!(fixed(&text, flags), text.as_bytes());
        assert_eq!(
            net(fixed(&text, &format!("{flags} --unsafe-fixes"))).findings(flags),
            [""; 0]
        );
    }
}

#[test]
fn input_fields_become_a_layer() {
    let before = "name: 'n'\ninput: 'a'\ninput_dim: [1, 2, 3, 4];\ninput: 'b' # second\ninput_dim: 5 input_dim: 6\ninput_dim: 7\ninput_dim: 8\n";
    let after = String::from_utf8(fixed(before, "--select legacy-input --unsafe-fixes")).unwrap();
    assert_has(
        &after,
        "  top: 'a'\n  top: 'b'\n  input_param {\n    shape { dim: 1 dim: 2 dim: 3 dim: 4 }\n    shape { dim: 5 dim: 6 dim: 7 dim: 8 }\n  }\n}\n# second\n",
    );
    assert_eq!(net(after).findings(""), [""; 0]);
}

#[cfg(unix)]
#[test]
fn links_and_permissions_are_kept() {
    use std::os::unix::fs::{PermissionsExt, symlink};
    let folder = net(sample(FAULTY));
    let set_mode = |mode| {
        fs::set_permissions(
            folder.path("net.prototxt"),
            fs::Permissions::from_mode(mode),
        )
        .unwrap()
    };
    symlink("net.prototxt", folder.path("link.txt")).unwrap();
    set_mode(0o444);
    let refused = folder.run("link.txt --fix");
    assert_eq!(
        (refused.status, folder.read("net.prototxt")),
        (2, sample(FAULTY))
    );
    assert_has(&refused.stderr, "read-only");
    set_mode(0o640);
    assert_eq!(folder.run("link.txt --fix").status, 0);
    assert!(folder.path("link.txt").is_symlink());
    assert_eq!(
        fs::metadata(folder.path("net.prototxt"))
            .unwrap()
            .permissions()
            .mode()
            & 0o777,
        0o640
    );
    assert_eq!(fs::read_dir(folder.path("")).unwrap().count(), 2);
}
