//! The parts of replacing a file that are specific to Windows.

use std::fs::File;
use std::io;
use std::os::windows::fs::OpenOptionsExt;
use std::path::Path;

const GENERIC_WRITE: u32 = 0x4000_0000;
const FILE_READ_ATTRIBUTES: u32 = 0x80;
const DELETE: u32 = 0x0001_0000;
const ERROR_SHARING_VIOLATION: i32 = 32;

/// Opens the file for writing and also requests DELETE access, which is needed to replace the file by a rename. Asking
/// now gives a clear error, whereas the rename would only say "access denied".
pub fn open_for_writing(path: &Path) -> io::Result<File> {
    let opened = File::options()
        .write(true)
        .access_mode(GENERIC_WRITE | FILE_READ_ATTRIBUTES | DELETE)
        .open(path);
    opened.map_err(|error| match error.raw_os_error() {
        Some(ERROR_SHARING_VIOLATION) => io::Error::other("another program has it open"),
        _ => error,
    })
}

pub fn hard_links(file: &File) -> io::Result<u64> {
    Ok(winapi_util::file::information(file)?.number_of_links())
}

/// On Windows, `Permissions` holds the file attributes, such as "hidden".
pub fn copy_metadata(old: &File, new: &File) -> io::Result<()> {
    new.set_permissions(old.metadata()?.permissions())
}
