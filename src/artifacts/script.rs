//! Finds the training runs that a shell, batch or Python script starts. The script is only read, never executed.

use std::path::Path;

use rustc_hash::FxHashMap;

/// Limits variable expansion, because variables that refer to each other could make a line grow without bound.
const LONGEST_LINE: usize = 16 << 10;

/// A command in a script that starts a solver. The paths may contain variables whose values are unknown.
#[derive(Debug, PartialEq)]
pub struct Run {
    pub solver: String,
    /// The folder that the script has changed to with `cd`. Empty if there was no `cd`, or if its target is unknown.
    pub folder: String,
    pub start: Start,
}

/// Which weights a run starts from.
#[derive(Clone, Debug, PartialEq)]
pub enum Start {
    Fillers,
    /// Trained weights, with their path if the script gives it literally.
    Weights(Option<String>),
    /// The run resumes from a snapshot, so it does not show which weights the original run started from.
    Snapshot,
    Unknown,
}

pub fn runs_in(path: &Path, text: &str) -> Vec<Run> {
    let suffix = path.extension().unwrap_or_default().to_ascii_lowercase();
    match suffix.to_str() {
        Some("py") => python_runs(text),
        Some("bat" | "cmd") => shell_runs(&batch_as_shell(text)),
        _ => shell_runs(&text.replace("\r\n", "\n")),
    }
}

/// Translates a batch file to shell syntax, as far as `shell_runs` needs it.
fn batch_as_shell(text: &str) -> String {
    let text = text
        .replace("\r\n", "\n")
        .replace("^\n", " ")
        .replace('\\', "/");
    let mut shell = String::new();
    for line in text
        .replace("%~dp0", "./")
        .replace("%*", "$@")
        .replace(" /d ", " ")
        .lines()
    {
        let line = line.trim_start_matches(['@', ' ', '\t']);
        let first_word = line.split(' ').next().unwrap_or_default();
        if first_word.eq_ignore_ascii_case("rem") || line.starts_with("::") {
            continue;
        }
        // The parts with an odd index lie between two percent signs, so they are variable names.
        for (index, part) in line.split('%').enumerate() {
            shell.extend(if index % 2 == 1 {
                ["${", part, "}"]
            } else {
                ["", part, ""]
            });
        }
        shell.push('\n');
    }
    shell
}

fn shell_runs(text: &str) -> Vec<Run> {
    // The value is `None` if a variable was assigned different values, because we do not know which branch runs.
    let mut variables: FxHashMap<String, Option<String>> = FxHashMap::default();
    let mut folder = String::new();
    let mut runs = Vec::new();
    for line in text.replace("\\\n", " ").lines() {
        let line = expanded(line, &variables)
            .replace(';', " ; ")
            .replace('|', " | ")
            .replace("&&", " ; ");
        let words = shlex::split(&line).unwrap_or_default();
        for command in words.split(|word| matches!(&**word, ";" | "|" | "&")) {
            let is_keyword = |word: &&String| {
                ["export", "local", "set", "then", "else", "do"]
                    .iter()
                    .any(|keyword| word.eq_ignore_ascii_case(keyword))
            };
            match &command[command.iter().take_while(is_keyword).count()..] {
                [program, target] if program == "cd" || program == "pushd" => {
                    folder = if target.contains(['$', '`']) {
                        String::new()
                    } else {
                        format!("{folder}{target}/")
                    };
                }
                [assignment] => {
                    if let Some((name, value)) = assignment.split_once('=') {
                        let known = variables
                            .entry(name.to_owned())
                            .or_insert_with(|| Some(value.to_owned()));
                        known.take_if(|known| known != value);
                    }
                }
                words => runs.extend(run_of(words).map(|(solver, start)| Run {
                    solver,
                    folder: folder.clone(),
                    start,
                })),
            }
        }
    }
    runs
}

/// Replaces each `$NAME` and `${NAME}` whose value is known.
fn expanded(line: &str, variables: &FxHashMap<String, Option<String>>) -> String {
    let mut parts = line.split('$');
    let mut expanded = parts.next().unwrap_or_default().to_owned();
    for part in parts {
        let (name, rest) = match part.strip_prefix('{') {
            Some(braced) => braced.split_once('}').unwrap_or(("", part)),
            None => part.split_at(
                part.find(|letter: char| !letter.is_ascii_alphanumeric() && letter != '_')
                    .unwrap_or(part.len()),
            ),
        };
        match variables.get(name) {
            Some(Some(value)) if expanded.len() < LONGEST_LINE => expanded.extend([value, rest]),
            _ => expanded.extend(["$", part]),
        }
    }
    expanded
}

/// Returns the solver that a command runs and the weights that it starts from, or `None` if it runs no solver.
fn run_of(words: &[String]) -> Option<(String, Start)> {
    if words
        .first()
        .is_none_or(|program| program.eq_ignore_ascii_case("echo"))
    {
        return None;
    }
    let is_caffe = |word: &str| {
        let name = word.rsplit('/').next().unwrap_or_default().to_lowercase();
        (name.contains("caffe") || name.starts_with('$')) && !name.ends_with(".py")
    };
    let train = words
        .windows(2)
        .position(|pair| is_caffe(&pair[0]) && pair[1] == "train");
    // Another program, such as Fast R-CNN's train_net.py, may load weights without a flag.
    let mut start = if train.is_some() {
        Start::Fillers
    } else {
        Start::Unknown
    };
    let mut solver = None;
    let is_redirection = |word: &&String| word.trim_start_matches(['1', '2', '&']).starts_with('>');
    let mut rest = words[train.map_or(0, |at| at + 2)..]
        .iter()
        .take_while(|word| !is_redirection(word))
        .peekable();
    while let Some(word) = rest.next() {
        let Some(flag) = word.strip_prefix('-') else {
            // An unknown argument might contain `--weights`. "$@" is an exception: Caffe's examples use it to let the user add
            // `--snapshot`.
            if start == Start::Fillers && word != "$@" && word != "$*" {
                start = Start::Unknown;
            }
            continue;
        };
        let (name, value) = flag.split_once('=').unwrap_or_else(|| {
            (
                flag,
                rest.next_if(|next| !next.starts_with('-'))
                    .map_or("", String::as_str),
            )
        });
        match name.trim_start_matches('-') {
            _ if value.is_empty() => {}
            "solver" => solver = Some(value.to_owned()),
            "weights" => {
                start =
                    Start::Weights(Some(value.to_owned()).filter(|path| !path.contains(['$', '`'])))
            }
            "snapshot" if !matches!(start, Start::Weights(_)) => start = Start::Snapshot,
            _ => {}
        }
    }
    Some((solver?, start))
}

/// Finds the runs in a Python script by keywords, without following its logic. If the script creates a solver, we
/// assume that it runs every prototxt that it names.
fn python_runs(text: &str) -> Vec<Run> {
    const LOADS: [&str; 4] = ["copy_from(", "load_hdf5(", "transplant(", "share_with("];
    /// Words that suggest that the script sets the weights in some other way.
    const MAY_LOAD: [&str; 8] = [
        "weights",
        "caffemodel",
        "pretrain",
        "finetun",
        "fine_tun",
        "restore",
        ".params",
        "surgery",
    ];
    let code = text
        .lines()
        .map(|line| line.split('#').next().unwrap_or_default());
    let code = Vec::from_iter(code.filter(|line| !line.contains(".save(")));
    let has = |word: &&str| code.iter().any(|line| line.contains(*word));
    if !["Solver(", "get_solver("].iter().any(has) {
        return Vec::new();
    }
    let lowered = code.concat().to_lowercase();
    let start = if LOADS.iter().any(has) {
        Start::Weights(None)
    } else if MAY_LOAD.iter().any(|word| lowered.contains(word)) {
        Start::Unknown
    } else {
        Start::Fillers
    };
    let strings = code
        .iter()
        .flat_map(|line| line.split(['"', '\'']).skip(1).step_by(2));
    strings
        .filter(|string| string.ends_with(".prototxt") || string.ends_with(".pt"))
        .map(|path| Run {
            solver: path.replace("\\\\", "/").replace('\\', "/"),
            folder: String::new(),
            start: start.clone(),
        })
        .collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn starts(name: &str, text: &str) -> Vec<Start> {
        let runs = runs_in(name.as_ref(), text);
        for run in &runs {
            assert!(run.solver.ends_with("m/s.prototxt"), "{run:?}");
        }
        runs.into_iter().map(|run| run.start).collect()
    }

    fn weights(path: &str) -> Start {
        Start::Weights(Some(path.to_owned()))
    }

    #[test]
    fn a_shell_line_shows_its_weights() {
        for (text, start) in [
            ("caffe train -solver m/s.prototxt", Start::Fillers),
            (
                "$TOOLS/caffe.bin train \\\r\n --solver=m/s.prototxt -gpu $1 $@ 2>&1|tee $LOG",
                Start::Fillers,
            ),
            (
                "GLOG_v=1 nohup $CAFFE train --solver m/s.prototxt > log & # -weights w",
                Start::Fillers,
            ),
            (
                "D=m\nW=\"$D/w\"\ncaffe train -solver ${D}/s.prototxt -weights \"$W\"",
                weights("m/w"),
            ),
            (
                "caffe train -solver m/s.prototxt -weights $1",
                Start::Weights(None),
            ),
            (
                "caffe train -solver m/s.prototxt -snapshot a.solverstate",
                Start::Snapshot,
            ),
            ("caffe train -solver m/s.prototxt $MORE", Start::Unknown),
            (
                "A=\nif x; then A='-weights w'; fi\ncaffe train -solver m/s.prototxt $A",
                Start::Unknown,
            ),
            (
                "python train_net.py --solver m/s.prototxt --weights w",
                weights("w"),
            ),
            (
                "python run_caffe.py train --solver m/s.prototxt",
                Start::Unknown,
            ),
        ] {
            assert_eq!(starts("run.sh", text), [start], "{text}");
        }
        for text in [
            "# caffe train -solver m/s.prototxt",
            "echo caffe train -solver m/s.prototxt",
            "caffe test -model a",
        ] {
            assert_eq!(starts("run.sh", text), [], "{text}");
        }
    }

    #[test]
    fn a_batch_file_is_read_like_a_shell_script() {
        let text = "@echo off\r\nREM caffe train -solver old\r\nset W=m\\w\r\ncd /d ..\\x\r\n\
                    ..\\caffe.exe train ^\r\n --solver=m\\s.prototxt --weights=%W%\r\npause";
        let run = Run {
            solver: "m/s.prototxt".into(),
            folder: "../x/".into(),
            start: weights("m/w"),
        };
        assert_eq!(runs_in("run.BAT".as_ref(), text), [run]);
    }

    #[test]
    fn a_python_script_shows_whether_it_loads_weights() {
        let solver = "solver = caffe.SGDSolver('m/s.prototxt')\n";
        for (more, start) in [
            (
                "# solver.net.copy_from(w)\nsolver.net.save('out.caffemodel')",
                Start::Fillers,
            ),
            ("solver.net.copy_from(w)", Start::Weights(None)),
            ("solver.net.params['fc'][0].data[...] = 1", Start::Unknown),
            ("load_pretrained(solver)", Start::Unknown),
        ] {
            assert_eq!(
                starts("run.py", &format!("{solver}{more}")),
                [start],
                "{more}"
            );
        }
        assert_eq!(starts("write.py", "open('m/s.prototxt', 'w')"), []);
    }
}
