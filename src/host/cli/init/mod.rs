//! The `init` command. It prepares the new files in memory, checks the repository with them, and
//! only then writes them.

mod card;
mod write;

use std::collections::BTreeSet;
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;

use super::check::selection::Selection;
use super::{Failure, Status};
use crate::analysis::memory::Card;
use crate::base::files::{self, Files, Overlay};
use crate::base::finding::Severity;
use crate::base::wording::{counted, listed};
use crate::host::disk::Disk;
use crate::host::{self, nvidia_smi};
use crate::lint::{self, Baseline, FileReport, Filter, rules};
use crate::project::set_up::{self, ChosenCard, hook};
use crate::project::settings::{Config, Settings, Vram, json_schema};
use crate::project::{Input, Project};
use crate::report::{self, inert};
use card::{ask_for_card, given_card};

#[derive(clap::Args)]
pub struct Arguments {
    /// The GPU that the nets will run on, such as gtx1080ti or a100 [default: ask nvidia-smi, or
    /// else prompt for it]
    #[arg(long, value_name = "NAME")]
    gpu: Option<Card>,
    /// The GPU's memory, such as 8GiB, or auto to ask nvidia-smi
    #[arg(long, value_name = "SIZE", value_parser = |text: &str| text.parse::<Vram>().map(|_| text.to_owned()))]
    vram: Option<String>,
    /// Print the JSON Schema of caffelint.toml, and write nothing
    #[arg(long, exclusive = true)]
    print_schema: bool,
}

pub fn run(arguments: Arguments, out: &mut dyn Write) -> Result<Status, Failure> {
    if arguments.print_schema {
        writeln!(out, "{:#}", json_schema(rules::ids()))?;
        return Ok(Status::Clean);
    }
    let unchanged = |reason| format!("nothing was changed: {reason}");
    let plan = Plan::make(arguments).map_err(unchanged)?;
    plan.write().map_err(unchanged)?;
    for line in &plan.account {
        writeln!(out, "{}", inert(line))?;
    }
    Ok(Status::Clean)
}

/// The changes that `init` will make. All paths are relative to the working folder.
struct Plan {
    top: PathBuf,
    /// A view of the repository that already includes the files that `init` will write.
    files: Overlay,
    new_files: Vec<(PathBuf, String)>,
    /// The current text of `.pre-commit-config.yaml`, and the text to append to it.
    extended_hooks: Option<(String, String)>,
    /// The result of the lint run whose findings went into the new baseline file, if `init` creates one.
    recording: Option<Recording>,
    /// The lines of the report for the user.
    account: Vec<String>,
}

/// The result of the lint run whose findings went into the new baseline file. The baseline hides all of these findings,
/// so the same files do not need to be checked again.
struct Recording {
    /// The files that still need to be checked, because the lint run for the baseline skipped them.
    selection: Selection,
    reports: Vec<FileReport>,
    hidden: usize,
    errors: BTreeSet<String>,
}

impl Plan {
    fn make(arguments: Arguments) -> Result<Self, String> {
        let mut plan = Self {
            top: shown(set_up::top_folder(&Disk)),
            files: Overlay::on(Disk),
            new_files: Vec::new(),
            extended_hooks: None,
            recording: None,
            account: Vec::new(),
        };
        let card = given_card(arguments)?;
        let project = host::project(&Disk, Settings::default());
        let config_path = plan.path(Config::NAME);
        let named_baseline = match project.config_for(&config_path)? {
            Some((config, full_path)) => {
                let settings = config.settings_for(&full_path);
                plan.keep_config(&shown(&config.path()), &settings, &card)?;
                settings.baseline.map(|path| shown(&path))
            }
            None => plan.add_config(card)?,
        };
        plan.add_hook()?;
        plan.tell_what_remains(named_baseline.as_deref());
        plan.tell_next_steps();
        Ok(plan)
    }

    fn path(&self, name: &str) -> PathBuf {
        files::tidied(&self.top.join(name))
    }

    fn selection(&self, project: &Project) -> Selection {
        Selection::of(
            project,
            &mut vec![self.top.clone()],
            false,
            false,
            &Filter::default(),
        )
    }

    fn add_file(&mut self, path: &Path, text: String) {
        self.files.set(path, text.clone().into_bytes());
        self.new_files.push((path.to_owned(), text));
    }

    fn say(&mut self, line: impl Into<String>) {
        self.account.push(line.into());
    }

    fn keep_config(
        &mut self,
        path: &Path,
        settings: &Settings,
        given: &ChosenCard,
    ) -> Result<(), String> {
        self.say(format!("Kept {} as it is.", path.display()));
        if !given.is_none() {
            self.say("  The GPU that you gave was not written to the file. To use it, put this at the top of the file, and remove any other gpu or vram line:");
            for line in given.config_lines() {
                self.say(format!("    {line}"));
            }
        } else if settings.model.card_size().is_none() {
            self.say(NO_CARD);
        }
        match settings.baseline.as_deref().map(shown) {
            Some(baseline) if Disk.kind(&baseline).is_ok() => self.keep_baseline(&baseline),
            Some(baseline) => {
                let recorded = self.record(&baseline)?;
                self.add_baseline(&recorded)
            }
            None => Ok(()),
        }
    }

    /// Adds a new `caffelint.toml` to the files to write. Returns the path of the baseline file that it names, if any.
    fn add_config(&mut self, given: ChosenCard) -> Result<Option<PathBuf>, String> {
        let (card, origin) = match given {
            given if !given.is_none() => (given, ""),
            _ => match nvidia_smi::budget(0) {
                Ok(budget) => (ChosenCard::of_machine(&budget), ", as nvidia-smi reports"),
                Err(_) => (ask_for_card()?, ""),
            },
        };
        let path = self.path(Config::NAME);
        self.say(format!("Wrote {}.", path.display()));
        if card.is_none() {
            self.say(NO_CARD);
        } else {
            let keys = listed(card.config_lines(), "and");
            self.say(format!("  GPU memory is checked against {keys}{origin}."));
        }

        self.files
            .set(&path, set_up::config_text(&card, false).into_bytes());
        let baseline = self.path(set_up::BASELINE_NAME);
        if Disk.kind(&baseline).is_ok() {
            self.keep_baseline(&baseline)?;
        } else {
            let recorded = self.record(&baseline)?;
            if recorded.hidden() > 0 {
                self.add_baseline(&recorded)?;
            }
        }
        let has_baseline = self.files.kind(&baseline).is_ok();
        self.add_file(&path, set_up::config_text(&card, has_baseline));
        Ok(has_baseline.then_some(baseline))
    }

    /// Records the current findings in a baseline. Folders with their own `caffelint.toml` are
    /// skipped, because they would not use this baseline.
    fn record(&mut self, path: &Path) -> Result<Arc<Baseline>, String> {
        let files = self.files.clone();
        let project = host::project(&files, Settings::default());
        let own = config_of(&project, &self.path(Config::NAME));
        let mut selection = self.selection(&project);
        let follows_own = |input: &mut Input| config_of(&project, &input.path) == own;
        let inputs = Vec::from_iter(selection.inputs.extract_if(.., follows_own));
        let baseline = Arc::new(Baseline::for_recording(&files, path)?);
        let filter = Filter::recording(baseline.clone());
        self.recording = Some(Recording {
            selection,
            reports: lint::check(&project, &inputs, &filter, false).reports,
            hidden: baseline.hidden(),
            errors: project.take_errors(),
        });
        Ok(baseline)
    }

    fn add_baseline(&mut self, recorded: &Baseline) -> Result<(), String> {
        self.add_file(&recorded.path, recorded.updated_text(&self.files)?);
        let counts = [Severity::Error, Severity::Warning, Severity::Note]
            .into_iter()
            .filter(|severity| recorded.found(*severity) > 0)
            .map(|severity| counted(recorded.found(severity), severity.name()));
        let found = match recorded.hidden() {
            0 => "is empty".to_owned(),
            _ => format!("hides the existing {}", listed(counts, "and")),
        };
        self.say(format!(
            "Wrote {}, which {found}. Only new findings are reported.",
            recorded.path.display()
        ));
        for error in recorded.new_errors() {
            self.say(format!("  Hidden error: {error}"));
        }
        if recorded.hidden() > 0 {
            self.say("  `caffelint check --no-baseline` shows the hidden findings.");
        }
        Ok(())
    }

    fn keep_baseline(&mut self, path: &Path) -> Result<(), String> {
        Baseline::read(&Disk, path)?;
        self.say(format!("Kept {} as it is.", path.display()));
        Ok(())
    }

    fn add_hook(&mut self) -> Result<(), String> {
        let path = self.path(hook::CONFIG_NAME);
        let name = path.display();
        let bytes = match Disk.bytes(&path) {
            Ok(bytes) => bytes,
            Err(error) if error.kind() == io::ErrorKind::NotFound => {
                self.add_file(&path, hook::new_config());
                self.say(format!(
                    "Wrote {name}, with a hook that runs `caffelint check`."
                ));
                return Ok(());
            }
            Err(error) => return Err(format!("cannot read {name}: {}", files::reason(&error))),
        };
        let text = String::from_utf8(bytes).unwrap_or_default();
        if hook::is_in(&text) {
            self.say(format!("Kept {name} as it is. It already has the hook."));
            if hook::misses_deletions(&text) {
                self.say("  That hook does not notice a deleted net. Replace the hook with this:");
                for line in hook::ITEM.lines() {
                    self.say(format!("    {line}"));
                }
            }
            if hook::names_a_card(&text) {
                self.say("  The hook's --vram or --gpu flag overrides caffelint.toml. Remove the flag, so that the hook and the baseline use the same GPU.");
            }
        } else if let Some(addition) = hook::addition(&text) {
            self.say(format!(
                "Added a hook that runs `caffelint check` to the end of {name}."
            ));
            self.extended_hooks = Some((text.clone(), addition));
        } else {
            self.say(format!(
                "Kept {name} as it is, so there is no hook yet. Add this to its `repos`:"
            ));
            for line in hook::ITEM.lines() {
                self.say(format!("  {line}"));
            }
        }
        if let Some(key) = hook::narrowing_key(&text) {
            self.say(format!(
                "  Its `{key}` setting applies to this hook too. Make sure that the setting does not skip your nets."
            ));
        }
        Ok(())
    }

    /// Reports what `caffelint check` will still find after `init` has written its files.
    fn tell_what_remains(&mut self, baseline: Option<&Path>) {
        let files = self.files.clone();
        let project = host::project(&files, Settings::default());
        let Recording {
            selection,
            mut reports,
            hidden,
            mut errors,
        } = self.recording.take().unwrap_or_else(|| Recording {
            selection: self.selection(&project),
            reports: Vec::new(),
            hidden: 0,
            errors: BTreeSet::new(),
        });
        let Selection {
            inputs,
            passed_over,
            stock,
        } = selection;
        let filter = Filter::default();
        reports.extend(lint::check(&project, &inputs, &filter, false).reports);
        let reports = lint::merge(reports);
        errors.extend(project.take_errors());
        self.say("");
        self.say(format!(
            "`caffelint check` now says: {}{}{passed_over}{stock}",
            report::closing_count(&reports),
            super::baseline::hidden_count(hidden + filter.hidden())
        ));

        let own = config_of(&project, &self.path(Config::NAME));
        let mut configs: Vec<_> = lint::located(&reports)
            .filter(|(_, found)| found.severity == Severity::Error)
            .map(|(source, _)| config_of(&project, &source.path))
            .collect();
        configs.sort();
        configs.dedup();
        if configs.contains(&own) {
            let new = self.path(set_up::BASELINE_NAME);
            self.say(format!(
                "  No baseline hides these errors, so they stop a commit. Fix them, or accept them with `caffelint check {} --write-baseline {}`.",
                self.top.display(),
                baseline.unwrap_or(&new).display()
            ));
            if baseline.is_none() {
                self.say(format!(
                    "  Then put `baseline = \"{}\"` at the top of caffelint.toml.",
                    set_up::BASELINE_NAME
                ));
            }
        }
        for other in configs.iter().filter(|config| **config != own).flatten() {
            self.say(format!(
                "  Some files with errors take their settings only from {}. Fix the errors, or set a baseline in that file.",
                shown(other).display()
            ));
        }
        for error in errors {
            self.say(format!(
                "  The check exits with status 2 until this is fixed: {error}"
            ));
        }
    }

    fn tell_next_steps(&mut self) {
        let extended = self
            .extended_hooks
            .as_ref()
            .map(|_| self.path(hook::CONFIG_NAME));
        let new = self.new_files.iter().map(|(path, _)| path.clone());
        let changed: Vec<_> = new
            .chain(extended)
            .map(|path| path.display().to_string())
            .collect();
        self.say("");
        if changed.is_empty() {
            self.say("Nothing was changed. `pre-commit install` makes the hook run in this clone.");
            return;
        }
        self.say("To check each commit, install pre-commit (`pip install pre-commit`) and run:");
        if set_up::repository(&Disk).is_none() {
            self.say(format!("  git init {}", self.top.display()));
        }
        self.say(format!("  git add {}", changed.join(" ")));
        self.say("  pre-commit install");
    }
}

const NO_CARD: &str = "  It names no card, so caffelint does not check that the nets fit in GPU memory. \
                       Add a line such as `gpu = \"gtx1080ti\"` or `vram = \"8GiB\"` at the top of the file.";

/// Returns the path of the `caffelint.toml` that applies to a file.
fn config_of(project: &Project, path: &Path) -> Option<PathBuf> {
    let (config, _) = project.config_for(path).ok()??;
    Some(config.path())
}

fn shown(full_path: &Path) -> PathBuf {
    files::shown_from(Disk.working_folder(), full_path)
}
