//! Runs every rule's examples. Checks that fixing terminates and adds no new error, and that safe fixes do not change
//! what the net computes.

use std::path::Path;
use std::sync::Arc;

use super::{Category, Check, Example, Rule};
use crate::base::files::{Files, InMemory, Overlay};
use crate::base::finding::Severity;
use crate::lint::{self, Diagnostic, FileReport};
use crate::project::settings::{ModelOptions, Settings};

/// Parses a string of `--flag value` pairs.
fn options(flags: &str) -> ModelOptions {
    let mut options = ModelOptions::default();
    let known = ModelOptions::flags();
    let words: Vec<&str> = flags.split_whitespace().collect();
    for pair in words.chunks(2) {
        let name = pair[0].strip_prefix("--").unwrap();
        let flag = known.iter().find(|flag| flag.name == name).unwrap();
        (flag.set)(&mut options, pair[1].as_ref()).unwrap();
    }
    options
}

const EXAMPLE: &str = "/nets/example.prototxt";

#[derive(Clone, Copy)]
struct Trial {
    rule: &'static Rule,
    flags: &'static str,
    /// The name of an example file to leave out, or "" to keep all files.
    hidden_file: &'static str,
}

impl Trial {
    fn new(rule: &'static Rule) -> Self {
        Self {
            rule,
            flags: rule.example.flags,
            hidden_file: "",
        }
    }

    fn files(&self, text: &str) -> Overlay {
        let example = &self.rule.example;
        let separator = if example.context.is_empty() { "" } else { "\n" };
        let mut files = InMemory::default();
        for (name, content) in example
            .files
            .iter()
            .filter(|(name, _)| *name != self.hidden_file)
        {
            files.set(
                &Path::new(EXAMPLE).with_file_name(name),
                content.as_bytes().into(),
            );
        }
        for (name, content) in example.binary_files {
            files.set(&Path::new(EXAMPLE).with_file_name(name), content.to_vec());
        }
        files.set(
            Path::new(EXAMPLE),
            format!("{}{separator}{text}\n", example.context).into(),
        );
        Overlay::on(files)
    }

    fn lint(&self, files: &Overlay) -> Vec<FileReport> {
        let mut model = options(self.flags);
        let beside = |name| Path::new(EXAMPLE).with_file_name(name);
        model.weights = model.weights.map(beside);
        model.root = model.root.map(beside);
        let project = lint::project(
            files,
            Settings {
                model,
                ..Settings::default()
            },
        );
        let source = project.read(Path::new(EXAMPLE)).unwrap();
        lint::lint(&project, Arc::new(source), None).unwrap()
    }
}

fn diagnostics(reports: &[FileReport]) -> impl Iterator<Item = &Diagnostic> {
    reports.iter().flat_map(|report| &report.diagnostics)
}

fn described(reports: &[FileReport]) -> Vec<String> {
    diagnostics(reports)
        .map(|found| format!("{}: {}", found.rule.name, found.finding.message))
        .collect()
}

#[test]
fn each_bad_example_fires_its_rule_alone_and_each_good_one_is_clean() {
    for rule in super::all().filter(|rule| !matches!(rule.check, Check::NotChecked)) {
        let trial = Trial::new(rule);
        let bad = trial.lint(&trial.files(rule.example.bad));
        let good = trial.lint(&trial.files(rule.example.good));
        let is_own = |found: &Diagnostic| found.rule.name == rule.name;
        assert!(
            diagnostics(&bad).any(is_own),
            "{} does not fire: {:?}",
            rule.name,
            described(&bad)
        );
        assert!(
            diagnostics(&bad).all(|found| is_own(found) || found.severity == Severity::Note),
            "{}: {:?}",
            rule.name,
            described(&bad)
        );
        assert!(
            diagnostics(&good).all(|found| !is_own(found) && found.severity == Severity::Note),
            "{}: {:?}",
            rule.name,
            described(&good)
        );
    }
}

#[test]
fn fixes_settle_and_bring_no_new_error() {
    let mut rules_with_fixes = 0;
    for rule in super::all() {
        let trial = Trial::new(rule);
        let fixed = |files: &Overlay| {
            lint::fix::settle(
                files,
                &trial.lint(files),
                true,
                |_: &Path| true,
                |files, _| trial.lint(files),
            )
            .transactions
            .into_iter()
            .flat_map(|transaction| transaction.changes)
            .collect::<lint::fix::Changes>()
        };
        let mut files = trial.files(rule.example.bad);
        if !diagnostics(&trial.lint(&files))
            .any(|found| found.rule.name == rule.name && found.finding.fix.is_some())
        {
            continue;
        }
        rules_with_fixes += 1;
        for (path, change) in fixed(&files) {
            files.set(&path, change.after);
        }
        let after = trial.lint(&files);
        let is_left = |found: &Diagnostic| {
            found.rule.name == rule.name
                || found.severity == Severity::Error
                || found.rule.category == Category::Syntax
        };
        assert!(
            !diagnostics(&after).any(is_left),
            "{} leaves {:?}",
            rule.name,
            described(&after)
        );
        assert!(fixed(&files).is_empty(), "{} does not settle", rule.name);
    }
    assert!(
        rules_with_fixes >= 20,
        "only {rules_with_fixes} examples have a fix"
    );
}

#[test]
fn safe_fixes_keep_the_meaning() {
    let prove = |rule: &Rule| {
        let text = format!("{}\n{}\n", rule.example.context, rule.example.bad);
        crate::fuzzing::safe_fixes_keep_the_meaning(text.trim_start().as_bytes())
    };
    let proven: usize = super::all().map(prove).sum();
    assert!(proven >= 9, "only {proven} examples have a safe fix");
}

/// Takes each rule's bad example and removes one input at a time: a file, a flag or a known layer type.
#[test]
fn a_rule_that_loses_an_input_still_fires_or_is_listed_as_not_checked() {
    let mut silent = Vec::new();
    // Skip the syntax and schema rules, which have no input besides the text, and the `not-checked` list itself.
    let has_inputs = |rule: &&Rule| {
        !matches!(rule.category, Category::Syntax | Category::Schema)
            && !matches!(rule.check, Check::NotChecked)
    };
    for rule in super::all().filter(has_inputs) {
        let whole = Trial::new(rule);
        let Example { bad, flags, .. } = rule.example;
        let mut trials = Vec::new();
        for (name, _) in rule.example.files {
            trials.push((
                name.to_string(),
                Trial {
                    hidden_file: name,
                    ..whole
                }
                .files(bad),
                whole,
            ));
        }
        if !flags.is_empty() && !flags.contains("--target") {
            trials.push((
                flags.to_owned(),
                whole.files(bad),
                Trial { flags: "", ..whole },
            ));
        }
        let text = String::from_utf8(whole.files(bad).bytes(EXAMPLE.as_ref()).unwrap()).unwrap();
        for (at, _) in text.match_indices("\" type: \"") {
            let (before, after) = text.split_at(at + "\" type: \"".len());
            let mut files = whole.files(bad);
            files.set(EXAMPLE.as_ref(), format!("{before}OurOwn{after}").into());
            trials.push((format!("the type at byte {at}"), files, whole));
        }
        for (hidden, files, trial) in trials {
            let reports = trial.lint(&files);
            let mut gaps = reports.iter().flat_map(|report| &report.not_checked);
            if !diagnostics(&reports).any(|found| found.rule.name == rule.name)
                && !gaps.any(|gap| gap.categories.contains(rule.category))
            {
                silent.push(format!("{} without {hidden}", rule.name));
            }
        }
    }
    // These rules are exempt, because they run only when the user supplies a file or flag. The examples of the last two have no
    // layer with weights, so missing weights are not listed as a skipped check.
    let stated = [
        "disallowed-layer-type without caffelint.toml",
        "engine-mismatch without --engine",
        "weights-unused without --weights",
        "weights-drift without --weights",
    ];
    silent.retain(|case| !stated.iter().any(|start| case.starts_with(start)));
    assert!(silent.is_empty(), "{silent:#?}");
}
