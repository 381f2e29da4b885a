//! Builds a [`Fork`] from the fork's own `caffe.proto`, or from a fragment of that file.

use std::sync::{Arc, Mutex, PoisonError};

use super::{Dialect, Fork, Origin, Trait};
use crate::base::files::{Files, InMemory};
use crate::base::source::Source;
use crate::text::schema::{self, FieldType, Schema};

/// Forks copy single layers from each other, so one shared message does not prove that a fork descends from a dialect.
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
    /// Adds the fragment to the dialect's schema. If they conflict, adds it to BVLC Caffe's schema, which `load_proto`
    /// has tested.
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

/// Compiles a schema on its own, or as a fragment that extends `base`. The results are cached, because a schema is
/// never freed.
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

/// Returns the dialect that is most similar to the fork, among those that it may descend from. A dialect gains a point
/// for each field that matches the fork, and loses a point for each field that does not.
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

/// Whether the fork has several of the messages that the dialect added to BVLC Caffe.
fn may_descend_from(fork: &Schema, dialect: &Dialect) -> bool {
    let stock = Dialect::stock().schema();
    let names = dialect.schema().messages.iter().map(|message| message.name);
    let shared = names.filter(|name| stock.message(name).is_none() && fork.message(name).is_some());
    shared.count() >= FEWEST_SIGNS_OF_DESCENT
}

/// Sets the traits that the fork's schema reveals. They override the closest dialect's traits, because the fork may
/// have branched from Caffe at a different date.
fn set_traits(fork: &mut Fork) {
    let schema = fork.schema;
    let has = |message, field| schema.has_field(message, field);

    let is_before_input_layer = !has("LayerParameter", "input_param");
    fork.set_trait(Trait::NetInputs, is_before_input_layer);
    // Caffe began to reject in-place Reshape a few months before it added the Input layer. For a fork from those
    // months, only its sources can correct this guess.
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
