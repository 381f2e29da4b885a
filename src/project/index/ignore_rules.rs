//! What git would ignore. The `ignore` crate's own walk is not used, because it opens any `.gitignore`, even a pipe.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::files::Files;

/// Later ones outrank earlier ones.
pub(super) const FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// The rules that apply in one folder, the outermost first.
#[derive(Clone, Default)]
pub(super) struct IgnoreRules(Vec<Arc<Gitignore>>);

impl IgnoreRules {
    /// The user's global rules, and those of the folders above this one in its repository.
    pub fn above(files: &dyn Files, folder: &Path, repository: Option<&Path>) -> Self {
        let mut rules = Self::default();
        rules.add(files, folder, files.global_ignore_file());
        let is_inside = |above: &&Path| repository.is_none_or(|root| above.starts_with(root));
        let above: Vec<&Path> = folder.ancestors().skip(1).take_while(is_inside).collect();
        for above in above.into_iter().rev() {
            rules.add_those_of(files, above);
        }
        rules
    }

    pub fn add_those_of(&mut self, files: &dyn Files, folder: &Path) {
        self.add(files, folder, FILES.map(|name| folder.join(name)));
    }

    fn add(
        &mut self,
        files: &dyn Files,
        folder: &Path,
        lists: impl IntoIterator<Item = impl AsRef<Path>>,
    ) {
        let mut builder = None;
        for bytes in lists
            .into_iter()
            .filter_map(|list| files.bytes(list.as_ref()).ok())
        {
            let builder = builder.get_or_insert_with(|| GitignoreBuilder::new(folder));
            for line in String::from_utf8_lossy(&bytes)
                .trim_start_matches('\u{FEFF}')
                .lines()
            {
                // Git skips a line that is not a valid pattern, too.
                let _ = builder.add_line(None, line);
            }
        }
        self.0.extend(
            builder
                .and_then(|builder| builder.build().ok())
                .map(Arc::new),
        );
    }

    /// True if a rule ignores the path, false if a rule takes it back with `!`, and `None` if no rule matches.
    pub fn verdict(&self, path: &Path, is_folder: bool) -> Option<bool> {
        let mut verdicts = self
            .0
            .iter()
            .rev()
            .map(|rules| rules.matched(path, is_folder));
        verdicts
            .find(|verdict| !verdict.is_none())
            .map(|verdict| verdict.is_ignore())
    }
}
