//! The rows of `cases/layers.tsv` and `cases/fork-layers.tsv`, and the net that each stands for.

pub fn rows() -> impl Iterator<Item = Vec<&'static str>> {
    rows_of(include_str!("../cases/layers.tsv"))
}

pub fn fork_rows() -> impl Iterator<Item = Vec<&'static str>> {
    rows_of(include_str!("../cases/fork-layers.tsv"))
}

fn rows_of(table: &'static str) -> impl Iterator<Item = Vec<&'static str>> {
    let lines = table
        .lines()
        .filter(|line| !line.is_empty() && !line.starts_with('#'));
    lines.map(|line| line.split('\t').chain([""; 4]).collect())
}

pub fn one_layer_net(kind: &str, bottoms: &str, tops: &str, settings: &str) -> String {
    let (mut net, mut wiring) = (String::new(), String::new());
    for (index, bottom) in bottoms.split_whitespace().enumerate() {
        let dims = bottom
            .trim_end_matches('*')
            .replace("scalar", "")
            .replace('x', ", ");
        net += &format!("input: 'in{index}' input_shape {{ dim: [{dims}] }}\n");
        if bottom.ends_with('*') {
            net += &format!(
                "layer {{ name: 'x{index}' type: 'Bias' bottom: 'in{index}' top: 'x{index}' bias_param {{ axis: 0 num_axes: 0 }} }}\n"
            );
        }
        wiring += &format!(
            "bottom: '{}{index}' ",
            if bottom.ends_with('*') { "x" } else { "in" }
        );
    }
    wiring.extend(
        (0..tops.trim_end_matches('*').parse().unwrap())
            .map(|index: usize| format!("top: 'y{index}' ")),
    );
    net += &format!("layer {{ name: 'subject' type: '{kind}' {wiring} {settings} }}\n");
    if tops.ends_with('*') {
        net += "layer { name: 'loss' type: 'Reduction' bottom: 'y0' top: 'loss' loss_weight: 1 }\n";
    }
    net
}
