use super::{Block, Layer, legacy};
use crate::base::fault::{Certainty, Fault, FaultKind};
use crate::base::finding::Finding;
use crate::caffe::forks::Trait;

pub struct Net<'a> {
    pub block: Block<'a>,
    /// The layers in file order, after Caffe's upgrades.
    pub layers: Vec<Layer<'a>>,
    pub faults: Vec<Fault>,
}

impl<'a> Net<'a> {
    /// Reads a net that has its own file, and applies Caffe's upgrades.
    pub fn from_file(block: Block<'a>) -> Self {
        let mut net = Self::read(block);
        for layer in &mut net.layers {
            legacy::batch_norm(layer);
        }
        if block.has("layer") && block.has("layers") {
            let (odd, usual) = if block.count("layer") < block.count("layers") {
                ("layer", "layers")
            } else {
                ("layers", "layer")
            };
            let drops_them = block.document.fork.has(Trait::DropsLayerBlocks);
            let outcome = if drops_them {
                "Your version of Caffe loads the net, but silently drops every `layer` block from it."
            } else {
                "Caffe refuses to upgrade such a net, and aborts."
            };
            let finding = Finding::new(
                block.place_of(odd),
                "the net mixes `layer` blocks with old V1 `layers` blocks",
            )
            .related(block.place_of(usual), format!("{usual} is used here"))
            .help(format!(
                "{outcome} Rewrite each `layers` block as a `layer` block, with its type in quotes."
            ));
            let fault = finding.of_kind(FaultKind::LegacyFormat);
            net.faults
                .push(fault.with_certainty(Certainty::of(!drops_them)));
        }
        net
    }

    /// Reads a net that is written inside a solver. Caffe does not upgrade such a net.
    pub fn inline(block: Block<'a>) -> Self {
        let mut net = Self::read(block);
        let fork = &block.document.fork;
        // Old syntax needs no upgrade in a fork that is old enough to use it. In 2014, for example, `layers` was the only
        // way to write a layer.
        let forms = [
            ("layers", fork.schema.net.field("layer").is_none()),
            ("input", fork.has(Trait::NetInputs)),
        ];
        for (old, is_native) in forms {
            if is_native || !block.has(old) {
                continue;
            }
            let finding = Finding::new(
                block.place_of(old),
                format!("the net that is written inside this solver uses the legacy field `{old}`"),
            )
            .help(format!(
                "Use `layer` blocks, or move the net to its own file. Caffe reads \
                     `{old}` only in a separate net file, so here it aborts."
            ));
            net.faults.push(finding.of_kind(FaultKind::LegacyFormat));
        }
        net
    }

    fn read(block: Block<'a>) -> Self {
        let mut faults = Vec::new();
        let mut layers = Vec::with_capacity(block.fields().count());
        layers.extend(legacy::input_layer(block, &mut faults));
        for (id, _, declared) in block
            .fields()
            .filter(|(_, field, _)| field.kind == crate::text::syntax::ValueKind::Block)
        {
            match declared.name {
                "layer" => layers.push(Layer::new(block.child(id))),
                "layers" => layers.push(legacy::v1_layer(block.child(id))),
                _ => {}
            }
        }
        for layer in layers
            .iter()
            .filter(|layer| !layer.include.is_empty() && !layer.exclude.is_empty())
        {
            let finding = layer
                .finding(
                    layer.block.place_of("exclude"),
                    "has both include and exclude rules",
                )
                .related(layer.block.place_of("include"), "included here")
                .help("Caffe aborts while it loads the net. Use only include rules or only exclude rules.");
            faults.push(finding.of_kind(FaultKind::StateRule));
        }
        Self {
            block,
            layers,
            faults,
        }
    }

    pub fn forces_backward(&self) -> bool {
        self.block.flag_or_default("force_backward")
    }
}
