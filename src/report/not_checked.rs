//! Reports what was not checked: as a short summary, as a full list, and as JSON.

use std::borrow::Cow;
use std::io::{self, Write};

use serde::Serialize;

use super::inert;
use crate::base::finding::Severity;
use crate::base::gap::{Cause, Remedy};
use crate::base::wording::counted;
use crate::lint::rules::Category;
use crate::lint::{FileReport, NotChecked};

const MOST_LINES: usize = 4;

/// Tells the user how to enable a skipped check, by naming the command-line flag to pass.
pub fn as_flag(remedy: &Remedy) -> String {
    let advice = match remedy {
        Remedy::GiveShape(wanted) => {
            return format!("Give --shape {}={}.", wanted.blob, wanted.sizes);
        }
        Remedy::NameCard => "Give --gpu NAME or --vram auto.",
        Remedy::GiveRoot => "Give --root with the folder that Caffe is started in.",
        Remedy::GiveWeights => "Give --weights FILE, or --from-scratch if there are none.",
        Remedy::GiveSchema => "Give --proto with your fork's caffe.proto.",
        Remedy::NameEngine => "Give --engine.",
        Remedy::ChooseState => "Choose a state with --phase, --stage and --level.",
        Remedy::NameTrainingNet => "Name the training net with trained-by in caffelint.toml.",
        Remedy::CheckDeployNet => "Check the deploy net; `caffelint make-deploy` writes one.",
        Remedy::FixFindings => "Fix or fill in that part, and check again.",
        Remedy::IncludeFile => "Give the file's path.",
        Remedy::DropIgnoreRules => "Give --no-ignore.",
        Remedy::DropExclusion => "Change exclude in caffelint.toml.",
        Remedy::CheckByHand => "Check this yourself.",
    };
    advice.to_owned()
}

/// The checks that were skipped for the same kind of reason, in all files.
struct Group<'r> {
    first: &'r Cause,
    /// True if the entries are about different things, such as different layers. The summary then uses a general
    /// description.
    is_mixed: bool,
    has_several_remedies: bool,
    files: Vec<&'r FileReport>,
}

fn groups(reports: &[FileReport]) -> Vec<Group<'_>> {
    let mut groups: Vec<Group> = Vec::new();
    for report in reports {
        let has_errors = report
            .diagnostics
            .iter()
            .any(|found| found.severity == Severity::Error);
        for NotChecked { gap, .. } in &report.not_checked {
            // Do not list checks that were skipped because of an error that is already shown. Also leave out Caffe's
            // own example files, because the summary line already counts them.
            if gap.cause == Cause::Faulty && has_errors || gap.cause == Cause::StockExample {
                continue;
            }
            match groups
                .iter_mut()
                .find(|group| group.first.topic() == gap.cause.topic())
            {
                Some(group) => {
                    group.is_mixed = group.is_mixed || group.first.subject() != gap.cause.subject();
                    group.has_several_remedies =
                        group.has_several_remedies || group.first.remedy() != gap.cause.remedy();
                    if !group
                        .files
                        .last()
                        .is_some_and(|last| std::ptr::eq(*last, report))
                    {
                        group.files.push(report);
                    }
                }
                None => groups.push(Group {
                    first: &gap.cause,
                    is_mixed: false,
                    has_several_remedies: false,
                    files: vec![report],
                }),
            }
        }
    }
    groups.sort_by_key(|group| group.first);
    groups
}

impl Group<'_> {
    fn line(&self, names_the_file: bool) -> String {
        let subject = if self.is_mixed {
            self.first.topic().to_owned()
        } else {
            self.first.subject()
        };
        let place = match self.files[..] {
            [only] if !only.is_model => format!(" ({})", only.source.path.display()),
            [only] if names_the_file => format!(" in {}", only.source.path.display()),
            [_] => String::new(),
            [first, ..] if !first.is_model => {
                format!(
                    " ({} and {} more)",
                    first.source.path.display(),
                    self.files.len() - 1
                )
            }
            _ => {
                let noun = match self.first {
                    Cause::AbsentNet { .. } | Cause::UnknownSolverField => "solver",
                    Cause::Faulty | Cause::Limit { .. } => "file",
                    _ => "net",
                };
                format!(" in {}", counted(self.files.len(), noun))
            }
        };
        let remedy = match self.first.remedy() {
            Remedy::GiveShape(wanted) if self.has_several_remedies => {
                format!(
                    " Give each unknown shape, as in --shape {}={}. --show-unchecked lists the blobs.",
                    wanted.blob, wanted.sizes
                )
            }
            _ if self.has_several_remedies => " --show-unchecked lists them.".to_owned(),
            Remedy::CheckByHand if self.is_mixed => " --show-unchecked lists them.".to_owned(),
            Remedy::CheckByHand => String::new(),
            remedy => format!(" {}", as_flag(&remedy)),
        };
        format!("Not checked: {subject}{place}.{remedy}")
    }
}

/// Writes a summary of what was not checked: at most four lines, the most important first.
pub fn write_summary(out: &mut dyn Write, reports: &[FileReport]) -> io::Result<()> {
    let groups = groups(reports);
    let shown = if groups.len() > MOST_LINES {
        MOST_LINES - 1
    } else {
        groups.len()
    };
    let with_gaps = reports
        .iter()
        .filter(|report| report.is_model && !report.not_checked.is_empty());
    let names_the_file = super::checked(reports) > 2 || with_gaps.count() > 1;
    for group in &groups[..shown] {
        writeln!(out, "{}", inert(&group.line(names_the_file)))?;
    }
    if shown < groups.len() {
        let topics =
            Vec::from_iter(groups[shown..].iter().map(|group| group.first.topic())).join("; ");
        writeln!(
            out,
            "Also not checked: {topics}. --show-unchecked gives the full list."
        )?;
    }
    Ok(())
}

/// Writes one line for each skipped check, grouped by file.
pub fn write_list(out: &mut dyn Write, reports: &[FileReport]) -> io::Result<()> {
    for report in reports
        .iter()
        .filter(|report| !report.not_checked.is_empty())
    {
        writeln!(
            out,
            "Not checked in {}:",
            inert(&report.source.path.to_string_lossy())
        )?;
        for NotChecked { gap, categories } in &report.not_checked {
            let place = gap.span.map_or_else(String::new, |span| {
                format!("line {}: ", report.source.position(span.start()).line)
            });
            let names = if report.is_model {
                Vec::from_iter(categories.iter().map(Category::name)).join(", ")
            } else {
                "all".to_owned()
            };
            let line = format!(
                "{place}{} {} [{names}]",
                gap.cause.reason(),
                as_flag(&gap.cause.remedy())
            );
            writeln!(out, "  {}", inert(&line))?;
        }
    }
    Ok(())
}

#[derive(Serialize)]
pub(super) struct JsonEntry<'r> {
    file: Cow<'r, str>,
    category: &'static str,
    reason: String,
    remedy: String,
}

/// Returns one JSON entry for each rule category that was not fully checked in this file.
pub(super) fn json_entries(report: &FileReport) -> Vec<JsonEntry<'_>> {
    let words = |entry: &NotChecked| (entry.gap.cause.reason(), as_flag(&entry.gap.cause.remedy()));
    let worded = Vec::from_iter(
        report
            .not_checked
            .iter()
            .map(|entry| (entry.categories, words(entry))),
    );
    let entry_of = |category: Category| {
        let (mut reasons, mut remedies) = (Vec::new(), Vec::new());
        for (_, (reason, remedy)) in worded
            .iter()
            .filter(|(categories, _)| categories.contains(category))
        {
            reasons.push(reason.as_str());
            if !remedies.contains(&remedy.as_str()) {
                remedies.push(remedy.as_str());
            }
        }
        (!reasons.is_empty()).then(|| JsonEntry {
            file: report.source.path.to_string_lossy(),
            category: category.name(),
            reason: reasons.join(" "),
            remedy: remedies.join(" "),
        })
    };
    Category::ALL.into_iter().filter_map(entry_of).collect()
}
