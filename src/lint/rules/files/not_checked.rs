use crate::base::wording::grouped;
use crate::caffe::forks::Claim;
use crate::caffe::graph::{MOST_FAULTS, StateLimit};
use crate::caffe::layers::data_source;
use crate::lint::rules::prelude::*;
use crate::project::{MOST_DATA_LAYERS, MOST_NETS, MOST_WEIGHTS_FILES, Unpaired};
use crate::text::syntax::MAX_FAULTS;

pub static RULE: Rule = Rule {
    name: "not-checked",
    category: Category::Files,
    severity: Severity::Note,
    summary: "A check that was skipped, or that a limit ended early.",
    explanation: "Silence about that part says nothing of it. The note names what was left out, and \
                  how to have it checked where there is a way.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "Data" top: "data" data_param { source: "faces" batch_size: 8 } }"#,
        r#"layer { name: "data" type: "Input" top: "data" input_param { shape { dim: [8, 3, 32, 32] } } }"#,
    )
    .with_files(&[("faces/CURRENT", "MANIFEST-000002")]),
    needs: Some(Extra::Data),
    check: Check::Model(check),
};

fn check<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    faults(model, findings);
    states(model, findings);
    data(model, findings);
    weights(model, findings);
    neighbours(model, findings);
    targets(model, findings);
}

fn faults<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    let too_many = |block: Block, most: usize| {
        Finding::new(
            block.head(),
            format!("checking stopped after {} faults", grouped(most)),
        )
        .help("Fix those, and check again.")
    };
    for document in model.documents() {
        if document.faults.len() >= MAX_FAULTS {
            findings.push_in(document, too_many(document.root(), MAX_FAULTS));
        }
    }
    for analysis in &model.analyses {
        if analysis.graph.faults.len() >= MOST_FAULTS {
            let block = analysis.net.block;
            findings.push_in(block.document, too_many(block, MOST_FAULTS));
        }
    }
}

fn states<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    if let Some(solver) = model.solver {
        if solver.nets().len() > MOST_NETS {
            let message = format!("only the first {} test nets were checked", MOST_NETS - 1);
            findings.push(
                Finding::new(solver.block.place_of("test_iter"), message)
                    .help("Check the others by name."),
            );
        }
        return;
    }
    for &net in &model.nets {
        let message = match model.state_limit(net) {
            Some(StateLimit::States(most)) => {
                format!("only {most} of the net's states were checked")
            }
            Some(StateLimit::Variants) => {
                "the net has too many stages and levels to try each combination".to_owned()
            }
            None => continue,
        };
        let help = "Choose a state with --phase, --stage and --level.";
        findings.push_in(
            net.block.document,
            Finding::new(net.block.head(), message).help(help),
        );
    }
}

fn data<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    for data in &model.data {
        for finding in &data.unchecked {
            findings.push_in(data.layer.block.document, finding.clone());
        }
    }
    for &net in &model.nets {
        let mut readers = net
            .layers
            .iter()
            .filter(|layer| data_source(layer).is_some());
        if let Some(layer) = readers.nth(MOST_DATA_LAYERS) {
            let message =
                format!("only the files of the first {MOST_DATA_LAYERS} data layers were checked");
            let finding =
                Finding::new(layer.name.span, message).help("Give the others' sizes with --shape.");
            findings.push_in(net.block.document, finding);
        }
    }
}

fn weights(model: &Model, findings: &mut Findings) {
    let count = |list: &str| list.split(',').count();
    let named: usize = match (&model.settings.model.weights, model.solver) {
        (Some(list), _) => count(&list.to_string_lossy()),
        (None, Some(solver)) => solver
            .block
            .texts("weights")
            .map(|list| count(&list.value))
            .sum(),
        (None, None) => 0,
    };
    if named > MOST_WEIGHTS_FILES {
        let message =
            format!("only the first {MOST_WEIGHTS_FILES} of {named} weights files were read");
        findings.push(
            Finding::new(model.document().root().head(), message)
                .help("Check the others with --weights."),
        );
    }
}

fn neighbours<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    for file in &model.files {
        let document = file.document();
        let head = document.root().head();
        let mut note = |subject: &str, message: &str, help: &str| {
            findings.push_in(
                document,
                Finding::new(head, message)
                    .help(help)
                    .once_a_run_for(subject),
            );
        };
        if document.fork.is_search_cut_short && !document.fork.is_sure_of(Claim::NoExtensions) {
            note(
                "caffe",
                "there are too many files near this one to search them all for its Caffe",
                "Name its caffe.proto with --proto, and describe its own layers in caffelint.toml.",
            );
        }
        if file.may_lack_a_solver && model.training_net().is_some() {
            note(
                "solver",
                "there are too many files near this net to search them all for its solver",
                "Check the solver by name.",
            );
        }
        let help = "Name a deploy net's training net with trained-by in caffelint.toml.";
        match &file.unpaired {
            Some(Unpaired::FolderTooLarge) => note(
                "pairing",
                "this folder holds too much to pair its training and deploy nets, so they were not compared",
                help,
            ),
            Some(Unpaired::Unlike(training)) => note(
                "unlike",
                &format!(
                    "this net has too little in common with {} to be compared with it",
                    training.file_name().unwrap_or_default().display()
                ),
                help,
            ),
            None => {}
        }
    }
}

fn targets<'a>(model: &Model<'a>, findings: &mut Findings<'a>) {
    if model.settings.model.target.is_empty() || model.net_for_targets().is_some() {
        return;
    }
    let Some(analysis) = model.analyses.first() else {
        return;
    };
    let block = analysis.net.block;
    let finding = Finding::new(
        block.head(),
        "this is a training net, so it was not checked for --target",
    )
    .help("Check its deploy net, which is what a target gets. `caffelint make-deploy` writes one.");
    findings.push_in(block.document, finding.once_a_run_for("target"));
}
