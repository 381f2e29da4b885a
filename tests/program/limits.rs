//! Files and surroundings at the extremes end cleanly.

use std::fs;
#[cfg(unix)]
use std::process::Command;
use std::process::Stdio;

#[cfg(unix)]
use crate::support::{Folder, sample};
use crate::support::{assert_has, net};

#[cfg(unix)]
const FAULTY: &str = "faulty/in_place_deconvolution.prototxt";

#[cfg(target_os = "linux")]
fn within_a_gigabyte(folder: &Folder) -> crate::support::Outcome {
    run_within_a_gigabyte(folder, "check")
}

#[cfg(target_os = "linux")]
fn run_within_a_gigabyte(folder: &Folder, command: &str) -> crate::support::Outcome {
    let script = &format!("ulimit -v 1000000 && exec \"$0\" {command} net.prototxt");
    crate::support::Outcome::of(
        Command::new("sh")
            .args(["-c", script, crate::support::BINARY])
            .current_dir(folder.path("")),
    )
}

#[test]
#[cfg(target_os = "linux")]
fn a_file_above_64_mib_is_refused() {
    let folder = net("");
    fs::File::create(folder.path("net.prototxt"))
        .unwrap()
        .set_len((64 << 20) + 1)
        .unwrap();
    let outcome = within_a_gigabyte(&folder);
    assert_eq!(outcome.status, 2);
    assert_has(&outcome.stderr, "larger than 64 MiB");
}

#[test]
#[cfg(target_os = "linux")]
fn nesting_deeper_than_100_is_refused() {
    let nested = |depth: usize| net("layer {".repeat(depth) + &"}".repeat(depth));
    for folder in [
        nested(101),
        net("a{".repeat(30 << 20)),
        net("{".repeat(1000)),
    ] {
        let outcome = within_a_gigabyte(&folder);
        assert_has(&outcome.stdout, "nested more than 100 deep");
        assert_has(&outcome.stdout, "1 error in 1 file");
    }
    assert!(
        !within_a_gigabyte(&nested(100))
            .stdout
            .contains("nested more")
    );
}

#[test]
fn a_line_of_a_megabyte_is_clipped() {
    let name = "名".repeat(350_000);
    let outcome = net(format!(
        "layer {{ name: '{name}' type: 'ReLU' bottom: 'gone' top: '{name}' }}"
    ))
    .run("net.prototxt");
    assert_has(&outcome.stdout, "net.prototxt:1:350039");
    assert!(outcome.stdout.len() < 4000);
}

#[test]
fn of_100_000_findings_the_first_are_drawn_and_the_rest_counted() {
    let folder =
        net("layer { name: 'a' type: 'Input' top: 'a' }\n".to_owned()
            + &"// remark\n".repeat(100_000));
    let outcome = folder.run("net.prototxt --select syntax");
    assert_eq!(
        outcome.stdout.matches("error[foreign-comment]").count(),
        500
    );
    assert_has(&outcome.stdout, "Not shown: 99,500 foreign-comment");
    assert_eq!(
        folder
            .run("net.prototxt --select syntax --format concise")
            .stdout
            .lines()
            .count(),
        100_001
    );
}

#[test]
fn huge_dimensions_are_a_finding() {
    let folder = net(format!(
        "input: 'a' input_shape {{ dim: [{0}, {0}, {0}, {0}] }}",
        i32::MAX
    ));
    assert_has(
        &folder.findings("--vram 1GiB").join(" "),
        "error blob-too-large",
    );
}

#[test]
fn a_closed_pipe_keeps_the_exit_status() {
    let folder = net("// remark\n".repeat(5000));
    let mut child = folder
        .command(". --format concise")
        .stdout(Stdio::piped())
        .stderr(Stdio::piped())
        .spawn()
        .unwrap();
    drop(child.stdout.take());
    let output = child.wait_with_output().unwrap();
    assert_eq!(
        (output.status.code(), &output.stderr[..]),
        (Some(1), &b""[..])
    );
}

#[test]
#[cfg(unix)]
fn pipes_devices_and_link_loops_are_named_and_not_read() {
    let folder = Folder::new().with("solver.prototxt", "net: 'pipe.prototxt' lr_policy: 'fixed'");
    assert!(
        Command::new("mkfifo")
            .arg(folder.path("pipe.prototxt"))
            .status()
            .unwrap()
            .success()
    );
    for (target, link) in [
        ("/dev/zero", "device.prototxt"),
        ("loop.prototxt", "loop.prototxt"),
        (".", "here"),
    ] {
        std::os::unix::fs::symlink(target, folder.path(link)).unwrap();
    }
    for (name, reason) in [
        ("pipe", "pipe or device"),
        ("device", "pipe or device"),
        ("loop", "symbolic links"),
    ] {
        for command in ["check", "summary", "triage"] {
            let outcome = folder.run(&format!("{command} {name}.prototxt"));
            assert_eq!(outcome.status, 2);
            assert_has(&outcome.stderr, reason);
        }
    }
    assert_has(&folder.run(". --format json").stdout, "pipe or device");
}

#[test]
fn a_solver_that_names_itself_is_told_so() {
    assert_has(
        &net("net: 'net.prototxt' lr_policy: 'fixed'")
            .run(". --format json")
            .stdout,
        "it is a solver, not a net",
    );
}

#[test]
fn a_binary_file_is_one_finding() {
    let outcome =
        net(fs::read(crate::support::root().join("tests/stored/trained.caffemodel")).unwrap())
            .run(". --fix");
    assert_has(&outcome.stdout, "this is a binary file");
    assert_has(&outcome.stdout, "1 error in 1 file");
}

#[test]
#[cfg(unix)]
fn a_read_only_folder_is_left_as_it_is() {
    use std::os::unix::fs::{MetadataExt, PermissionsExt};
    use std::os::unix::process::CommandExt;
    const NOBODY: u32 = 65534;

    let folder = net(sample(FAULTY));
    let set_mode = |name, mode| {
        fs::set_permissions(folder.path(name), fs::Permissions::from_mode(mode)).unwrap()
    };
    assert!(
        Command::new("cp")
            .arg(crate::support::BINARY)
            .arg(folder.path("caffelint"))
            .status()
            .unwrap()
            .success()
    );
    let caffelint = |user: u32| {
        let mut command = Command::new(folder.path("caffelint"));
        command.current_dir(folder.path("")).uid(user);
        command
    };
    set_mode("", 0o555);
    // Root may write in any folder. Where it cannot become another user, only a read-only file stops it.
    let (user, reason) = match fs::metadata(folder.path("")).unwrap().uid() {
        0 if caffelint(NOBODY).arg("--version").output().is_ok() => (NOBODY, "Permission denied"),
        0 => {
            set_mode("net.prototxt", 0o444);
            (0, "it is read-only")
        }
        user => (user, "Permission denied"),
    };
    let outcome = crate::support::Outcome::of(caffelint(user).args(["net.prototxt", "--fix"]));
    set_mode("", 0o755);
    assert_eq!(outcome.status, 2);
    assert_has(
        &outcome.stderr,
        &format!("cannot write net.prototxt, so it is unchanged: {reason}"),
    );
    assert_eq!(folder.read("net.prototxt"), sample(FAULTY));
}

#[test]
#[cfg(unix)]
fn a_named_pipe_is_never_opened() {
    let folder = net(sample(FAULTY)).with("fork.proto", "syntax = 'proto2'; import 'pipe.proto';");
    for name in [".gitignore", ".ignore", "pipe.proto"] {
        assert!(
            Command::new("mkfifo")
                .arg(folder.path(name))
                .status()
                .unwrap()
                .success()
        );
    }
    assert_eq!(folder.findings(""), ["error in-place-shape-change"]);
    assert_has(
        &folder.run("--proto fork.proto").stderr,
        "pipe.proto, which is not a plain file",
    );
}

#[test]
#[cfg(target_os = "linux")]
fn too_many_layers_or_blobs_are_refused() {
    let blobs = format!("layer {{ {} }}", "top:'a'".repeat(1_000_000));
    for (text, limit) in [
        ("layer{}".repeat(1_400_000), "200,000 layers"),
        (blobs, "500,000 tops and bottoms"),
    ] {
        let outcome = within_a_gigabyte(&net(text));
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, limit);
    }
}

#[test]
fn a_densely_connected_net_is_not_laid_out() {
    let layer = |index: usize| {
        let bottoms: String = (0..index)
            .map(|earlier| format!("bottom: 'b{earlier}' "))
            .collect();
        format!("layer {{ name: 'l{index}' type: 'Python' {bottoms} top: 'b{index}' }}\n")
    };
    let folder = net((0..30).map(layer).collect::<String>());
    assert_has(
        &folder.run("graph net.prototxt").stderr,
        "more than 100 edges side by side",
    );
    assert_eq!(folder.run("graph net.prototxt --format dot").status, 0);
}

#[test]
#[cfg(target_os = "linux")]
fn millions_of_layers_or_values_are_refused() {
    let long_list = format!("input_shape {{ dim: [{}1] }}", "1,".repeat(31_000_000));
    for (text, command) in [("layer{}".repeat(9_000_000), "fmt"), (long_list, "check")] {
        let outcome = run_within_a_gigabyte(&net(text), command);
        assert_eq!(outcome.status, 2);
        assert_has(&outcome.stderr, "limit of 12,000,000 names, values");
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_list_just_under_the_limit_gets_a_short_answer() {
    let list = "1,".repeat(5_900_000);
    let folder = net(format!(
        "layer {{ name: 'd' type: 'Input' top: 'd' input_param {{ shape {{ dim: [{list}1] }} }} }}"
    ));
    let refusal = run_within_a_gigabyte(&folder, "fmt").stderr;
    assert_has(&refusal, "limit of 4,000,000 values");
    let report = run_within_a_gigabyte(&folder, "check").stdout;
    assert_has(&report, "×1×…");
    assert!(report.len() < 2_000);
}
