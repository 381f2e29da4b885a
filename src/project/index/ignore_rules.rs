//! Applies git's ignore rules. The `ignore` crate's walker is not used, because it opens any `.gitignore`, even if that
//! is a named pipe.

use std::path::Path;
use std::sync::Arc;

use ignore::gitignore::{Gitignore, GitignoreBuilder};

use crate::base::files::Files;

/// The files that hold ignore rules. Rules in later files take precedence.
pub(super) const FILES: [&str; 3] = [".git/info/exclude", ".gitignore", ".ignore"];

/// The rules that apply in one folder, the outermost first.
#[derive(Clone, Default)]
pub(super) struct IgnoreRules(Vec<Arc<Gitignore>>);

impl IgnoreRules {
    /// Returns the user's global rules, plus the rules of this folder's ancestors within its repository.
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

    /// Returns `Some(true)` if a rule ignores the path, `Some(false)` if a `!` rule includes it again, and `None` if no
    /// rule matches.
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
