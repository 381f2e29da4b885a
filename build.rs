//! Derives each built-in dialect's descriptor from `grammar/schema/`, so that no `.proto` is parsed at run time.

use std::error::Error;
use std::fmt::Write;
use std::path::{Path, PathBuf};
use std::{env, fs};

use protox::prost::Message;

type Outcome<T = ()> = Result<T, Box<dyn Error>>;

fn main() -> Outcome {
    println!("cargo::rerun-if-changed=grammar/schema");
    println!("cargo::rerun-if-changed=grammar/forks.txt");
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let schema = protos_in("grammar/schema")?;

    let mut list = String::from("&[\n");
    for line in fs::read_to_string("grammar/forks.txt")?.lines() {
        if let Some(dialect) = line
            .strip_prefix('[')
            .and_then(|rest| rest.strip_suffix(']'))
        {
            compile(&out, dialect, &lines_of(dialect, &schema))?;
            writeln!(list, "include_bytes!(\"{dialect}.descriptor\"),")?;
        }
    }
    fs::write(out.join("descriptors.rs"), list + "]")?;

    let of_all_forks = schema + &protos_in("grammar/schema/forks")?;
    compile(&out, "union", &Declaration::merged(&of_all_forks).body())?;
    fs::write(
        out.join("field-comments.tsv"),
        field_comments(&of_all_forks),
    )?;
    Ok(())
}

/// The text of a folder's `.proto` files, in the order of their names.
fn protos_in(folder: &str) -> Outcome<String> {
    let mut paths = Vec::new();
    for entry in fs::read_dir(folder)? {
        paths.push(entry?.path());
    }
    paths.retain(|path| path.extension().is_some_and(|suffix| suffix == "proto"));
    paths.sort();
    Ok(paths
        .iter()
        .map(fs::read_to_string)
        .collect::<Result<_, _>>()?)
}

fn compile(out: &Path, name: &str, messages: &str) -> Outcome {
    let file = format!("{name}.proto");
    let text = format!("syntax = \"proto2\";\npackage caffe;\n{messages}");
    fs::write(out.join(&file), text)?;
    let mut set = protox::Compiler::new([out])?
        .open_file(&file)?
        .file_descriptor_set();
    // Nothing reads these, and every run would decode them.
    for field in set.file[0]
        .message_type
        .iter_mut()
        .flat_map(|message| &mut message.field)
    {
        field.json_name = None;
    }
    fs::write(
        out.join(format!("{name}.descriptor")),
        set.file[0].encode_to_vec(),
    )?;
    Ok(())
}

/// A line's code, its comment, and the dialects of its tag.
fn split_line(line: &str) -> (&str, &str, Option<&str>) {
    let (code, comment) = line.split_once("//").unwrap_or((line, ""));
    match comment
        .strip_suffix(']')
        .and_then(|rest| rest.rsplit_once('['))
    {
        Some((comment, tag)) => (code.trim(), comment.trim(), Some(tag)),
        None => (code.trim(), comment.trim(), None),
    }
}

fn lines_of(dialect: &str, schema: &str) -> String {
    let mut kept = String::new();
    let mut skipped_depth = 0;
    for line in schema.lines() {
        let (code, _, tag) = split_line(line);
        if skipped_depth > 0 || tag.is_some_and(|tag| !tag.split(' ').any(|name| name == dialect)) {
            skipped_depth += i32::from(code.ends_with('{')) - i32::from(code == "}");
        } else {
            kept += code;
            kept.push('\n');
        }
    }
    kept
}

/// A message, enum, field or enum value, with what it holds.
#[derive(Default)]
struct Declaration<'a> {
    code: &'a str,
    members: Vec<Declaration<'a>>,
}

impl<'a> Declaration<'a> {
    /// Every declaration of every dialect. Of two with one name the first holds, unless the other is
    /// repeated. Blocks of one name are joined.
    fn merged(schema: &'a str) -> Self {
        let mut file = Self::default();
        file.read_members(
            &mut schema
                .lines()
                .map(|line| split_line(line).0)
                .filter(|code| !code.is_empty()),
        );
        file
    }

    fn read_members(&mut self, lines: &mut impl Iterator<Item = &'a str>) {
        while let Some(code) = lines.next().filter(|code| *code != "}") {
            let new = Self {
                code,
                members: Vec::new(),
            };
            let known = self
                .members
                .iter()
                .position(|member| member.name() == new.name());
            let place = known.unwrap_or(self.members.len());
            if known.is_none() {
                self.members.push(new);
            } else if code.starts_with("repeated") {
                self.members[place].code = code;
            }
            if code.ends_with('{') {
                self.members[place].read_members(lines);
            }
        }
    }

    fn name(&self) -> Option<&str> {
        self.code
            .split(['=', '{'])
            .next()?
            .split_whitespace()
            .last()
    }

    /// Numbered afresh, since forks give one number to different fields.
    fn body(&self) -> String {
        let mut text = String::new();
        for (index, member) in self.members.iter().enumerate() {
            text += &match member.code.split_once(" = ") {
                Some((head, rest)) => {
                    let options =
                        rest.trim_start_matches(|character: char| character.is_ascii_digit());
                    format!("{head} = {}{options}\n", index + 1)
                }
                None => format!("{}\n{}}}\n", member.code, member.body()),
            };
        }
        text
    }
}

fn field_comments(schema: &str) -> String {
    let mut table = String::new();
    let mut message = "";
    for line in schema.lines() {
        let (code, comment, _) = split_line(line);
        match code.split(' ').collect::<Vec<_>>()[..] {
            ["message", name, ..] => message = name,
            ["optional" | "repeated" | "required", _, name, ..] => {
                table += &format!("{message}\t{name}\t{comment}\n")
            }
            _ => {}
        }
    }
    table
}
