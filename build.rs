//! Derives each built-in dialect's descriptor from `grammar/schema/`, so that no `.proto` is parsed at run time.

use std::error::Error;
use std::path::PathBuf;
use std::{env, fs};

use protox::prost::Message;

const DIALECTS: [&str; 4] = ["bvlc", "ssd", "rcnn", "tsn"];
const PARTS: [&str; 6] = ["net", "layers", "data", "detection", "legacy", "solver"];

fn main() -> Result<(), Box<dyn Error>> {
    println!("cargo::rerun-if-changed=grammar/schema");
    // Relocating a position-independent program would take a fifteenth of a run.
    if env::var("TARGET")?.ends_with("linux-gnu") && env::var("PROFILE")? == "release" {
        println!("cargo::rustc-link-arg-bins=-no-pie");
    }
    let out = PathBuf::from(env::var("OUT_DIR")?);
    let mut schema = String::new();
    for part in PARTS {
        schema += &fs::read_to_string(format!("grammar/schema/{part}.proto"))?;
    }
    for dialect in DIALECTS {
        let name = format!("{dialect}.proto");
        let text = format!(
            "syntax = \"proto2\";\npackage caffe;\n{}",
            lines_of(dialect, &schema)
        );
        fs::write(out.join(&name), text)?;
        let mut set = protox::Compiler::new([&out])?
            .open_file(&name)?
            .file_descriptor_set();
        // Nothing reads these, and every run would decode them.
        set.file[0]
            .message_type
            .iter_mut()
            .flat_map(|message| &mut message.field)
            .for_each(|field| field.json_name = None);
        fs::write(
            out.join(format!("{dialect}.descriptor")),
            set.file[0].encode_to_vec(),
        )?;
    }
    fs::write(out.join("field-comments.tsv"), field_comments(&schema))?;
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
