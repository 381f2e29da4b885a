//! Finds and parses the net files that a solver names.

use std::sync::Arc;

use super::Project;
use crate::files::{self, Locator};
use crate::model::{Choice, Document, Kind, NetSource, SolverNet};
use crate::settings::Settings;
use crate::source::Span;

pub struct LostNet {
    pub span: Span,
    pub name: String,
    /// Why a file that exists is of no use.
    pub reason: Option<String>,
}

#[derive(Default)]
pub struct Followed {
    pub files: Vec<(Document, Arc<Settings>)>,
    /// For each use, its place in `files`.
    pub found: Vec<Option<usize>>,
    pub lost_nets: Vec<LostNet>,
}

pub fn follow(
    project: &Project,
    locator: &Locator,
    solver: &Document,
    uses: &[SolverNet],
) -> Result<Followed, String> {
    let mut followed = Followed {
        found: vec![None; uses.len()],
        ..Followed::default()
    };
    for (index, used) in uses.iter().enumerate() {
        let NetSource::File(name) = &used.source else {
            continue;
        };
        let path = locator.find(&name.value);
        if let Some(known) = followed
            .files
            .iter()
            .position(|(file, _)| Some(&file.source.path) == path.as_ref())
        {
            followed.found[index] = Some(known);
            continue;
        }
        let reason = match path.map(|path| project.files.source(&path)) {
            None => None,
            Some(Err(error)) => Some(files::reason(&error)),
            Some(Ok(source)) => {
                let settings = project.settings_for(&source.path)?;
                let choice = Choice {
                    preferred: Some(solver.target.dialect),
                    ..project.choice(&source.path, &settings, false)?
                };
                let document = Document::new(Arc::new(source), choice).within_limits()?;
                if document.kind == Kind::Net {
                    followed.found[index] = Some(followed.files.len());
                    followed.files.push((document, settings));
                    continue;
                }
                Some(
                    if document.kind == Kind::Solver {
                        "it is a solver, not a net"
                    } else {
                        "it is not a Caffe net"
                    }
                    .to_owned(),
                )
            }
        };
        if followed.lost_nets.iter().all(|lost| lost.span != name.span) {
            followed.lost_nets.push(LostNet {
                span: name.span,
                name: name.value.to_string(),
                reason,
            });
        }
    }
    Ok(followed)
}
