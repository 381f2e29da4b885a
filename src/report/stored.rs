//! The table of a `.caffemodel`'s layers.

use std::io::{self, Write};

use serde_json::json;

use super::{PageFormat, table, write_json};
use crate::artifacts::weights::StoredLayer;
use crate::base::shape::Dim;
use crate::base::wording::{counted, grouped};

fn count(layer: &StoredLayer) -> i64 {
    let values = layer
        .blobs
        .iter()
        .fold(Dim::from(0), |sum, blob| sum + blob.shape.count());
    values.get().unwrap_or(0)
}

pub fn write(out: &mut dyn Write, layers: &[StoredLayer], format: PageFormat) -> io::Result<()> {
    let total = layers.iter().map(count).fold(0, i64::saturating_add);
    if format == PageFormat::Json {
        let described = layers.iter().map(|layer| {
            let shapes: Vec<_> = layer.blobs.iter().map(|blob| &blob.shape).collect();
            json!({ "name": layer.name, "type": layer.kind, "tops": [], "params": shapes, "macs": null })
        });
        return write_json(
            out,
            &json!({ "layers": described.collect::<Vec<_>>(), "total_params": total }),
        );
    }
    let mut rows = vec![["Layer", "Type", "Blobs", "Weights"].map(str::to_owned)];
    for layer in layers {
        let shapes: Vec<_> = layer
            .blobs
            .iter()
            .map(|blob| blob.shape.to_string())
            .collect();
        let weights = if shapes.is_empty() {
            String::new()
        } else {
            grouped(count(layer))
        };
        rows.push([
            layer.name.clone(),
            layer.kind.clone(),
            shapes.join(", "),
            weights,
        ]);
    }
    table::write(out, "", &rows, 3)?;
    writeln!(
        out,
        "\n{}, {} weights.",
        counted(layers.len(), "layer"),
        grouped(total)
    )
}
