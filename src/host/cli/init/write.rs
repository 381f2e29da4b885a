//! Writes the files that the `init` command has prepared to disk.

use std::fs::{self, File};
use std::io::Write;
use std::path::PathBuf;

use super::Plan;
use crate::base::files;
use crate::host::disk::{self, InterruptGuard};
use crate::project::set_up::hook;

impl Plan {
    /// Writes all files or none. New files are written first and the one existing file is changed last, so after a
    /// failure it is enough to delete the new files.
    pub(super) fn write(&self) -> Result<(), String> {
        let _guard = InterruptGuard::hold();
        let mut created = Vec::new();
        let mut create = |(path, text): &(PathBuf, String)| {
            let written = File::create_new(path).and_then(|mut file| {
                created.push(path.clone());
                file.write_all(text.as_bytes())?;
                file.sync_all()
            });
            written.map_err(|error| files::cannot_write(path, &error))
        };
        let outcome = self
            .new_files
            .iter()
            .try_for_each(&mut create)
            .and_then(|()| self.extend_hooks());
        if outcome.is_err() {
            for path in created {
                let _ = fs::remove_file(path);
            }
        }
        outcome
    }

    fn extend_hooks(&self) -> Result<(), String> {
        let Some((before, addition)) = &self.extended_hooks else {
            return Ok(());
        };
        let path = self.path(hook::CONFIG_NAME);
        let after = format!("{before}{addition}");
        disk::write_whole(&path, after.as_bytes(), Some(before.as_bytes()))
            .map_err(|error| files::cannot_write(&path, &error))
    }
}
