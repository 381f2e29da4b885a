//! Builds a [`Fork`] from the fork's own `caffe.proto`, or from a fragment of that file.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Dialect, Fork, Origin, Trait};
use crate::base::files::{Files, InMemory};
use crate::base::source::Source;
use crate::text::schema::{self, FieldType, Schema};

/// How many protobuf messages a fork must share with a built-in Caffe version to count as its descendant. One is not
/// enough, because forks copy single layers from each other.
const FEWEST_SIGNS_OF_DESCENT: usize = 2;

#[derive(Clone)]
pub enum OwnSchema {
    Whole(Fork),
    Fragment(Fragment),
}

/// A partial `caffe.proto` with only the declarations that a fork adds.
#[derive(Clone)]
pub struct Fragment(Arc<Source>);

pub fn load_proto(files: &dyn Files, source: Source) -> Result<OwnSchema, String> {
    let Some(schema) = compiled(files, &source, None)? else {
        compiled(files, &source, Some(Dialect::stock()))?;
        return Ok(OwnSchema::Fragment(Fragment(Arc::new(source))));
    };
    let mut fork = Fork::with_schema(closest_dialect(schema), schema, Origin::Proto);
    set_traits(&mut fork);
    Ok(OwnSchema::Whole(fork))
}

impl Fragment {
    /// Merges this partial `caffe.proto` into the schema of `dialect`. If the two conflict, merges it into BVLC Caffe's
    /// schema instead, which `load_proto` has already shown to work.
    pub fn added_to(&self, dialect: &'static Dialect) -> Fork {
        let add_to = |base| {
            compiled(&InMemory::default(), &self.0, Some(base))
                .ok()
                .flatten()
        };
        let schema = add_to(dialect).or_else(|| add_to(Dialect::stock()));
        Fork::with_schema(dialect, schema.unwrap_or(dialect.schema()), Origin::Beside)
    }
}

/// Compiles a complete `caffe.proto`, or a partial one that extends `base`. The result is cached, because compiled
/// schemas are never freed and compiling again would leak memory.
fn compiled(
    files: &dyn Files,
    source: &Source,
    base: Option<&'static Dialect>,
) -> Result<Option<&'static Schema>, String> {
    struct Compiled {
        text: Vec<u8>,
        base: Option<&'static Dialect>,
        schema: Option<&'static Schema>,
    }
    static COMPILED: Mutex<Vec<Compiled>> = Mutex::new(Vec::new());

    let mut all = COMPILED.lock().unwrap_or_else(PoisonError::into_inner);
    let is_same = |known: &&Compiled| known.base == base && known.text[..] == source.bytes[..];
    if let Some(known) = all.iter().find(is_same) {
        return Ok(known.schema);
    }
    let schema = match base {
        Some(base) => Some(schema::compile_fragment(source, base.schema())?),
        None => schema::compile(files, source)?,
    };
    let text = source.bytes.to_vec();
    all.push(Compiled { text, base, schema });
    Ok(schema)
}

/// Returns the built-in Caffe version that the fork most likely descends from. Each candidate gains a point for each
/// field that matches the fork's schema, and loses a point for each field that does not.
fn closest_dialect(fork: &Schema) -> &'static Dialect {
    let agrees = |field: &FieldType| {
        let theirs = fork.field(field.owner, field.name);
        theirs.is_some_and(|theirs| theirs.is_repeated == field.is_repeated)
    };
    let agreement = |dialect: &&Dialect| -> i64 {
        dialect
            .schema()
            .fields()
            .map(|field| if agrees(field) { 1 } else { -1 })
            .sum()
    };
    Dialect::all()
        .iter()
        .filter(|dialect| dialect.is_stock() || may_descend_from(fork, dialect))
        .rev()
        .max_by_key(agreement)
        .unwrap_or(Dialect::stock())
}

/// Whether the fork's schema has several of the protobuf messages that `dialect` added to BVLC Caffe.
fn may_descend_from(fork: &Schema, dialect: &Dialect) -> bool {
    let stock = Dialect::stock().schema();
    let names = dialect.schema().messages.iter().map(|message| message.name);
    let shared = names.filter(|name| stock.message(name).is_none() && fork.message(name).is_some());
    shared.count() >= FEWEST_SIGNS_OF_DESCENT
}

/// Infers the fork's behaviour flags (`Trait`) from its schema. They override the flags of the closest built-in Caffe
/// version, because the fork might be older or newer than that version.
fn set_traits(fork: &mut Fork) {
    let schema = fork.schema;
    let has = |message, field| schema.has_field(message, field);

    let is_before_input_layer = !has("LayerParameter", "input_param");
    fork.set_trait(Trait::NetInputs, is_before_input_layer);
    // Caffe began to reject in-place Reshape a few months before it added the Input layer, so use Input to date the fork.
    // The guess is wrong for forks from those few months, unless their C++ sources are read later.
    fork.set_trait(Trait::ReshapesInPlace, is_before_input_layer);
    fork.set_trait(Trait::UpdatesInCopies, !has("SolverParameter", "type"));
    fork.set_trait(
        Trait::LendsBatches,
        has("SolverParameter", "layer_wise_reduce"),
    );
    fork.set_trait(Trait::SharesBlobMemory, has("NetParameter", "mem_param"));
    fork.set_trait(Trait::WorkspaceBudget, has("SolverParameter", "richness"));

    let Some(kernel_size) = schema.field("ConvolutionParameter", "kernel_size") else {
        return;
    };
    if !kernel_size.is_repeated {
        fork.set_trait(Trait::FourAxisBlobs, true);
    } else if fork.has(Trait::FourAxisConvolution) {
        // A fork that made convolution N-dimensional must also have extended its blobs and fillers.
        fork.set_trait(Trait::FourAxisBlobs, false);
        fork.set_trait(Trait::AnyAxisFillers, true);
    }
    fork.set_trait(Trait::FourAxisConvolution, !kernel_size.is_repeated);
}
