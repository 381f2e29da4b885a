//! Loads a fork's own `caffe.proto`.

use std::path::{Path, PathBuf};
use std::sync::{Mutex, PoisonError};

use miette::Diagnostic;
use protobuf::Message;
use protobuf::descriptor::FileDescriptorSet;
use protox::file::{
    ChainFileResolver, File, FileResolver, GoogleFileResolver, IncludeFileResolver,
};

use super::{Dialect, Origin, Schema, Target};
use crate::source::{Source, UTF8_BOM};

const NAME: &str = "caffe.proto";

/// Compiles each file once for the life of the process, unless its text changes.
pub fn load_proto(source: &Source) -> Result<Target, String> {
    static LOADED: Mutex<Vec<(Vec<u8>, Target)>> = Mutex::new(Vec::new());
    let mut loaded = LOADED.lock().unwrap_or_else(PoisonError::into_inner);
    if let Some((_, target)) = loaded
        .iter()
        .find(|(bytes, _)| bytes[..] == source.bytes[..])
    {
        return Ok(*target);
    }
    let schema: &'static Schema = Box::leak(Box::new(compile(source)?));
    let target = Target {
        schema,
        dialect: closest_dialect(schema),
        origin: Origin::Proto,
    };
    loaded.push((source.bytes.to_vec(), target));
    Ok(target)
}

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

fn compile(source: &Source) -> Result<Schema, String> {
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
    Schema::new(&set.file).ok_or_else(|| {
        format!("{path}: not a caffe.proto: it lacks NetParameter or SolverParameter")
    })
}

/// The one with the fewest fields that the fork lacks or declares otherwise, and then with the most in common.
fn closest_dialect(fork: &Schema) -> Dialect {
    let agreement = |dialect: &Dialect| -> i64 {
        let own = dialect.schema();
        let agrees = |field: &super::FieldType| {
            let theirs = fork
                .message(&own.messages[field.owner].name)
                .and_then(|owner| owner.field(field.name.as_bytes()));
            theirs.is_some_and(|theirs| theirs.is_repeated == field.is_repeated)
        };
        own.fields()
            .map(|field| if agrees(field) { 1 } else { -1 })
            .sum()
    };
    Dialect::ALL
        .into_iter()
        .rev()
        .max_by_key(agreement)
        .unwrap_or(Dialect::Bvlc)
}
