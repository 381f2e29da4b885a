//! Loads a fork's own `caffe.proto`.

use std::path::{Path, PathBuf};

use miette::Diagnostic;
use protobuf::Message;
use protobuf::descriptor::FileDescriptorSet;
use protox::file::{
    ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver,
};

use super::Schema;
use crate::source::{Source, UTF8_BOM};

const NAME: &str = "caffe.proto";

/// Real ones have BOMs and GBK comments, which `protox` refuses.
struct Decoded(String);

impl FileResolver for Decoded {
    fn resolve_path(&self, path: &Path) -> Option<String> {
        (path == Path::new(NAME)).then(|| NAME.to_owned())
    }

    fn open_file(&self, name: &str) -> Result<File, protox::Error> {
        if name == NAME {
            File::from_source(name, &self.0)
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

pub fn compile(source: &Source) -> Result<&'static Schema, String> {
    let path = source.path.display();
    let text =
        String::from_utf8_lossy(source.bytes.strip_prefix(UTF8_BOM).unwrap_or(&source.bytes));
    let mut resolver = ChainFileResolver::new();
    resolver.add(Decoded(text.to_string()));
    resolver.add(Imports(
        source
            .path
            .parent()
            .map_or_else(PathBuf::new, Path::to_owned),
    ));
    resolver.add(GoogleFileResolver::new());
    let mut compiler = protox::Compiler::with_file_resolver(resolver);
    compiler
        .include_imports(true)
        .open_file(NAME)
        .map_err(|error| {
            let offset = error
                .labels()
                .and_then(|mut labels| labels.next())
                .map(|label| label.offset());
            let line = offset.map(|offset| {
                format!(
                    ":{}",
                    1 + text
                        .bytes()
                        .take(offset)
                        .filter(|&byte| byte == b'\n')
                        .count()
                )
            });
            format!(
                "{path}{}: not a valid .proto file: {error}",
                line.unwrap_or_default()
            )
        })?;
    let set = FileDescriptorSet::parse_from_bytes(&compiler.encode_file_descriptor_set())
        .map_err(|error| format!("{path}: {error}"))?;
    Schema::new(set.file).ok_or_else(|| {
        format!("{path}: not a caffe.proto: it lacks NetParameter or SolverParameter")
    })
}
