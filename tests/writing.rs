//! What `--fix` keeps of a file beside its text, and the files that it leaves alone.

#![cfg(unix)]

mod support;

use std::fs;
use std::os::unix::fs::{MetadataExt, PermissionsExt, chown};
use std::os::unix::process::CommandExt;
use std::process::Command;

use support::{Folder, Outcome, assert_has, net, sample};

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
fn extended_attributes_are_kept() {
    let folder = net(sample(FAULTY));
    if let Err(error) = xattr::set(folder.path("net.prototxt"), "user.origin", b"zoo") {
        return eprintln!("skipped, since this file system has no attributes: {error}");
    }
    assert_eq!(folder.run("--fix").status, 0);
    assert_eq!(
        xattr::get(folder.path("net.prototxt"), "user.origin")
            .unwrap()
            .unwrap(),
        b"zoo"
    );
}

#[test]
fn the_owner_and_group_are_kept_or_the_file_is_left_alone() {
    let folder = net(sample(FAULTY));
    let file = folder.path("net.prototxt");
    if let Err(error) = chown(&file, Some(OTHER), Some(NOBODY)) {
        return eprintln!("skipped, since it takes root to act as other users: {error}");
    }
    fs::set_permissions(folder.path(""), fs::Permissions::from_mode(0o777)).unwrap();
    assert!(
        Command::new("cp")
            .arg(support::BINARY)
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
