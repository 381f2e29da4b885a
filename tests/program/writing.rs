//! What a write keeps of a file beside its text, the files that it leaves alone, and what Ctrl-C leaves.

#![cfg(unix)]

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use crate::support::{Folder, Outcome, assert_has, net, sample};

const FAULTY: &str = "faulty/in_place_deconvolution.prototxt";
const NOBODY: u32 = 65534;
const OTHER: u32 = 4242;

#[track_caller]
fn assert_refused(folder: &Folder, outcome: &Outcome, reason: &str) {
    assert_eq!(
        (outcome.status, folder.read("net.prototxt")),
        (2, sample(FAULTY))
    );
    assert_has(&outcome.stderr, reason);
}

#[test]
fn a_file_with_hard_links_is_left_alone() {
    let folder = net(sample(FAULTY));
    fs::hard_link(folder.path("net.prototxt"), folder.path("twin.txt")).unwrap();
    assert_refused(&folder, &folder.run("--fix"), "hard links");
}

#[test]
#[cfg(any(target_os = "linux", target_os = "macos"))]
fn extended_attributes_are_kept() {
    // The system's temporary folder may be a tmpfs, which has no attributes before Linux 6.6.
    let folder = tempfile::tempdir_in(env!("CARGO_TARGET_TMPDIR")).unwrap();
    let file = folder.path().join("net.prototxt");
    fs::write(&file, sample(FAULTY)).unwrap();
    xattr::set(&file, "user.origin", b"zoo").unwrap();
    assert_eq!(
        Outcome::of(&mut crate::support::command_in(folder.path(), "--fix")).status,
        0
    );
    assert_ne!(fs::read_to_string(&file).unwrap(), sample(FAULTY));
    assert_eq!(xattr::get(&file, "user.origin").unwrap().unwrap(), b"zoo");
}

#[test]
#[ignore = "it takes root to act as other users"]
fn the_owner_and_group_are_kept_or_the_file_is_left_alone() {
    let folder = net(sample(FAULTY));
    let file = folder.path("net.prototxt");
    fs::set_permissions(folder.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(
        Command::new("cp")
            .arg(crate::support::BINARY)
            .arg(folder.path("caffelint"))
            .status()
            .unwrap()
            .success()
    );
    let fix_as_nobody = |owner, group, mode| {
        chown(&file, Some(owner), Some(group)).unwrap();
        fs::set_permissions(&file, fs::Permissions::from_mode(mode)).unwrap();
        let mut command = Command::new(folder.path("caffelint"));
        Outcome::of(
            command
                .arg("--fix")
                .current_dir(folder.path(""))
                .uid(NOBODY)
                .gid(NOBODY),
        )
    };
    assert_refused(
        &folder,
        &fix_as_nobody(OTHER, OTHER, 0o644),
        "Permission denied",
    );
    assert_refused(
        &folder,
        &fix_as_nobody(OTHER, NOBODY, 0o664),
        "owner and group",
    );
    assert_refused(
        &folder,
        &fix_as_nobody(NOBODY, OTHER, 0o664),
        "owner and group",
    );
    assert_eq!(folder.run("--fix").status, 0);
    let kept = fs::metadata(&file).unwrap();
    assert_eq!((kept.uid(), kept.gid()), (NOBODY, OTHER));
}

/// `set-classes` and `fmt` change it.
const CLASSIFIER: &str = "layer { name: 'in' type: 'Input' top: 'data' input_param { shape { dim: [1, 3] } } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 10 } }
layer { name: 'prob' type: 'Softmax' bottom: 'fc' top: 'prob' }";
#[cfg(target_os = "linux")]
const COPIES: usize = 5;

fn copies(text: &str, count: usize) -> Folder {
    let folder = Folder::new();
    for number in 0..count {
        folder.write(&format!("{number}.prototxt"), text);
    }
    folder
}

/// How many of the copies differ from the text. No other file may be there.
#[track_caller]
fn count_changed(folder: &Folder, text: &str, count: usize) -> usize {
    let files = crate::support::files_under(&folder.path(""));
    assert_eq!(files.len(), count, "a temporary file is left");
    files
        .iter()
        .filter(|path| fs::read_to_string(path).unwrap() != text)
        .count()
}

/// Has the kernel signal the program at the moment of an inotify `event` in the folder, so that nothing is raced.
/// `handler` is the one that the program starts with.
#[cfg(target_os = "linux")]
fn signal_at(
    event: u32,
    folder: &Folder,
    arguments: &str,
    signal: i32,
    handler: libc::sighandler_t,
) -> std::process::ExitStatus {
    /// The `libc` crate lacks this command of `fcntl`.
    const F_SETSIG: i32 = 10;
    let mut command = folder.command(arguments);
    // SAFETY: these are plain system calls, which may be made between fork and exec. The program inherits the watch.
    unsafe {
        command.pre_exec(move || {
            libc::signal(signal, handler);
            let watch = libc::inotify_init();
            let results = [
                libc::inotify_add_watch(watch, c".".as_ptr(), event),
                libc::fcntl(watch, libc::F_SETFL, libc::O_ASYNC),
                libc::fcntl(watch, libc::F_SETOWN, libc::getpid()),
                libc::fcntl(watch, F_SETSIG, signal),
            ];
            if results.contains(&-1) {
                Err(std::io::Error::last_os_error())
            } else {
                Ok(())
            }
        });
    }
    command.output().unwrap().status
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_leaves_all_files_changed_or_none() {
    use std::os::unix::process::ExitStatusExt;

    let faulty = sample(FAULTY);
    for (arguments, text, signal) in [
        ("set-classes 5 .", CLASSIFIER, libc::SIGINT),
        ("set-classes 5 .", CLASSIFIER, libc::SIGTERM),
        ("fmt .", CLASSIFIER, libc::SIGINT),
        (". --fix", &faulty, libc::SIGINT),
    ] {
        for (event, fewest) in [(libc::IN_CREATE, 0), (libc::IN_MOVED_TO, COPIES)] {
            let folder = copies(text, COPIES);
            let status = signal_at(event, &folder, arguments, signal, libc::SIG_DFL);
            assert_eq!(status.signal(), Some(signal), "{arguments}");
            let changed = count_changed(&folder, text, COPIES);
            assert!(
                [fewest, COPIES].contains(&changed),
                "{arguments} changed {changed}"
            );
        }
    }
}

#[test]
#[cfg(target_os = "linux")]
fn a_signal_that_is_ignored_stays_so() {
    let folder = copies(CLASSIFIER, COPIES);
    let status = signal_at(
        libc::IN_CREATE,
        &folder,
        "set-classes 5 .",
        libc::SIGHUP,
        libc::SIG_IGN,
    );
    assert!(status.success());
    assert_eq!(count_changed(&folder, CLASSIFIER, COPIES), COPIES);
}

#[test]
fn more_files_than_descriptors_are_written() {
    let folder = copies(CLASSIFIER, 1100);
    let outcome = Outcome::of(
        Command::new("sh")
            .args([
                "-c",
                r#"ulimit -n 256 && exec "$0" set-classes 5 ."#,
                crate::support::BINARY,
            ])
            .current_dir(folder.path("")),
    );
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    assert_eq!(count_changed(&folder, CLASSIFIER, 1100), 1100);
}
