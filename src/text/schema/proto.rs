//! Loads a fork's own `caffe.proto`.

use std::path::Path;

use miette::Diagnostic;
use protobuf::Message;
use protobuf::descriptor::FileDescriptorSet;
use protox::file::{ChainFileResolver, File, FileResolver, GoogleFileResolver};
use protox::prost_reflect::prost_types::FileDescriptorProto;

use super::{Schema, fragment};
use crate::base::files::{Files, InMemory};
use crate::base::source::{Source, UTF8_BOM};

const NAME: &str = "caffe.proto";

struct Parsed(Vec<File>);

impl FileResolver for Parsed {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        (path == Path::new(NAME)).then(|| NAME.to_owned())
    }

    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        let file = self.0.iter().find(|file| file.name() == name);
        file.cloned()
            .ok_or_else(|| protox::Error::file_not_found(name))
    }
}

/// Builds a resolver for the file that is being compiled and for the files that it imports from its folder.
fn resolver(files: &dyn Files, source: &Source, file: File) -> Result<Parsed, String> {
    const MOST_IMPORTS: usize = 100;
    let mut parsed = vec![file];
    let mut next = 0;
    while let Some(file) = parsed.get(next).filter(|_| next < MOST_IMPORTS) {
        for name in file.file_descriptor_proto().dependency.clone() {
            let path = source.path.with_file_name(&name);
            if parsed.iter().any(|known| known.name() == name) || files.kind(&path).is_err() {
                continue;
            }
            let imported = files.source(&path).map_err(|_| {
                format!(
                    "{}: it imports {name}, which is not a plain file",
                    source.path.display()
                )
            })?;
            parsed.push(
                // An import can name any file, even a private one, so the error message must not quote the file's contents.
                File::from_source(&name, &decoded(&imported))
                    .map_err(|error| invalid_at(&imported, &error))?,
            );
        }
        next += 1;
    }
    Ok(Parsed(parsed))
}

/// Compiles a `caffe.proto`. Returns `None` for a fragment: a file that declares some of Caffe's messages, but not both
/// the net and the solver.
pub fn compile(files: &dyn Files, source: &Source) -> Result<Option<&'static Schema>, String> {
    let file = parse(source)?;
    let declared = file.file_descriptor_proto();
    let mut names = declared.message_type.iter().map(|message| message.name());
    let has = |wanted| names.clone().any(|name| name == wanted);
    let is_whole = has("NetParameter") && has("SolverParameter");
    let may_be_fragment = !is_whole && names.any(|name| name.ends_with("Parameter"));
    let has_imports = !declared.dependency.is_empty();
    if may_be_fragment && !has_imports {
        return Ok(None);
    }
    link(files, source, file).map(Some)
}

/// Returns the built-in schema `base`, extended with the declarations of the partial `caffe.proto` in `source`.
pub fn compile_fragment(source: &Source, base: &Schema) -> Result<&'static Schema, String> {
    let added = FileDescriptorProto::from(parse(source)?);
    let bytes = base.files[0]
        .write_to_bytes()
        .expect("it was read from bytes");
    let base = File::decode_file_descriptor_proto(&bytes[..]).expect("it was just written");
    let mut whole = FileDescriptorProto::from(base);
    whole.name = Some(NAME.to_owned());
    fragment::add(&mut whole, added);
    link(
        &InMemory::default(),
        source,
        File::from_file_descriptor_proto(whole),
    )
}

fn parse(source: &Source) -> Result<File, String> {
    File::from_source(NAME, &decoded(source)).map_err(|error| invalid(source, &error))
}

/// Removes a BOM and replaces invalid UTF-8. Real schemas have BOMs and GBK comments, which `protox` rejects.
fn decoded(source: &Source) -> String {
    let bytes = source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes);
    String::from_utf8_lossy(bytes).into_owned()
}

fn link(files: &dyn Files, source: &Source, file: File) -> Result<&'static Schema, String> {
    let path = source.path.display();
    let own = resolver(files, source, file)?;
    let mut resolver = ChainFileResolver::new();
    resolver.add(own);
    resolver.add(GoogleFileResolver::new());
    let mut compiler = protox::Compiler::with_file_resolver(resolver);
    compiler
        .include_imports(true)
        .open_file(NAME)
        .map_err(|error| invalid(source, &error))?;
    let set = FileDescriptorSet::parse_from_bytes(&compiler.encode_file_descriptor_set())
        .map_err(|error| format!("{path}: {error}"))?;
    Schema::new(set.file).ok_or_else(|| {
        format!("{path}: not a caffe.proto: it lacks NetParameter or SolverParameter")
    })
}

fn invalid(source: &Source, error: &protox::Error) -> String {
    format!("{}: {error}", invalid_at(source, error))
}

fn invalid_at(source: &Source, error: &protox::Error) -> String {
    let mut place = source.path.display().to_string();
    if let Some(label) = error.labels().and_then(|mut labels| labels.next()) {
        let text = decoded(source);
        let before = text.bytes().take(label.offset());
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        place = format!("{place}:{line}");
    }
    format!("{place}: not a valid .proto file")
}
