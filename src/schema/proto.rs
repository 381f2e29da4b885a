//! Loads a fork's own `caffe.proto`.

use std::path::{Path, PathBuf};

use miette::Diagnostic;
use protobuf::Message;
use protobuf::descriptor::FileDescriptorSet;
use protox::file::{
    ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver,
};
use protox::prost_reflect::prost_types::FileDescriptorProto;

use super::{Schema, fragment};
use crate::source::{Source, UTF8_BOM};

const NAME: &str = "caffe.proto";

/// The file that is being compiled.
struct Parsed(File);

impl FileResolver for Parsed {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        (path == Path::new(NAME)).then(|| NAME.to_owned())
    }

    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if name == NAME {
            Ok(self.0.clone())
        } else {
            Err(protox::Error::file_not_found(name))
        }
    }
}

/// The files in a folder, but for a pipe or device, which could block for ever.
struct Imports(PathBuf);

impl FileResolver for Imports {
    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if self
            .0
            .join(name)
            .metadata()
            .is_ok_and(|found| !found.is_file())
        {
            return Err(protox::Error::new(format!(
                "it imports {name}, which is not a plain file"
            )));
        }
        IncludeFileResolver::new(self.0.clone()).open_file(name)
    }
}

/// `None` if it is only a fragment: it declares some of Caffe's settings, but not both the net and the solver.
pub fn compile(source: &Source) -> Result<Option<&'static Schema>, String> {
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
    link(source, file).map(Some)
}

/// A built-in schema with what a fragment adds to it.
pub fn compile_fragment(source: &Source, base: &Schema) -> Result<&'static Schema, String> {
    let added = FileDescriptorProto::from(parse(source)?);
    let bytes = base.files[0]
        .write_to_bytes()
        .expect("it was read from bytes");
    let base = File::decode_file_descriptor_proto(&bytes[..]).expect("it was just written");
    let mut whole = FileDescriptorProto::from(base);
    whole.name = Some(NAME.to_owned());
    fragment::add(&mut whole, added);
    link(source, File::from_file_descriptor_proto(whole))
}

fn parse(source: &Source) -> Result<File, String> {
    File::from_source(NAME, &decoded(source)).map_err(|error| invalid(source, &error))
}

/// Real ones have BOMs and GBK comments, which `protox` refuses.
fn decoded(source: &Source) -> String {
    let bytes = source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes);
    String::from_utf8_lossy(bytes).into_owned()
}

fn link(source: &Source, file: File) -> Result<&'static Schema, String> {
    let path = source.path.display();
    let folder = source
        .path
        .parent()
        .map_or_else(PathBuf::new, Path::to_owned);
    let mut resolver = ChainFileResolver::new();
    resolver.add(Parsed(file));
    resolver.add(Imports(folder));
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
    let mut place = source.path.display().to_string();
    if let Some(label) = error.labels().and_then(|mut labels| labels.next()) {
        let text = decoded(source);
        let before = text.bytes().take(label.offset());
        let line = 1 + before.filter(|&byte| byte == b'\n').count();
        place = format!("{place}:{line}");
    }
    format!("{place}: not a valid .proto file: {error}")
}
