//! The parts of replacing a file that are specific to Linux and macOS.

use std::ffi::OsStr;
use std::fs::File;
use std::io;
use std::os::unix::fs::{MetadataExt, fchown};
use std::path::Path;

use xattr::FileExt;

/// Extended attributes that macOS manages itself. No program may set or remove them.
const SYSTEM_ATTRIBUTES: [&str; 3] = [
    "com.apple.provenance",
    "com.apple.macl",
    "com.apple.rootless",
];

fn is_owned_by_system(name: &OsStr) -> bool {
    SYSTEM_ATTRIBUTES.iter().any(|own| name == *own)
}

pub fn open_for_writing(path: &Path) -> io::Result<File> {
    File::options().write(true).open(path)
}

pub fn hard_links(file: &File) -> io::Result<u64> {
    Ok(file.metadata()?.nlink())
}

pub fn copy_metadata(old: &File, new: &File) -> io::Result<()> {
    copy_ownership(old, new)?;
    new.set_permissions(old.metadata()?.permissions())?;
    copy_attributes(old, new)
}

fn copy_ownership(old: &File, new: &File) -> io::Result<()> {
    let wanted = old.metadata()?;
    let given = new.metadata()?;
    if (wanted.uid(), wanted.gid()) == (given.uid(), given.gid()) {
        return Ok(());
    }
    fchown(new, Some(wanted.uid()), Some(wanted.gid()))
        .map_err(|_| io::Error::other("its owner and group could not be kept"))
}

/// Makes the new file's extended attributes equal to the old file's. This includes access control
/// lists, which the new file may have inherited from its folder.
fn copy_attributes(old: &File, new: &File) -> io::Result<()> {
    // Ignore errors here, because listing fails on a file system without extended attributes.
    let names = old
        .list_xattr()
        .into_iter()
        .chain(new.list_xattr())
        .flatten();
    for name in names.filter(|name| !is_owned_by_system(name)) {
        let wanted = old.get_xattr(&name)?;
        if new.get_xattr(&name)? == wanted {
            continue;
        }
        let copied = match wanted {
            Some(value) => new.set_xattr(&name, &value),
            None => new.remove_xattr(&name),
        };
        copied.map_err(|_| {
            io::Error::other(format!(
                "its attribute {} could not be kept",
                name.display()
            ))
        })?;
    }
    Ok(())
}

#[test]
fn only_the_attributes_that_macos_owns_may_be_lost() {
    assert!(is_owned_by_system("com.apple.provenance".as_ref()));
    assert!(!is_owned_by_system("com.apple.FinderInfo".as_ref()));
    assert!(!is_owned_by_system("system.posix_acl_access".as_ref()));
}
