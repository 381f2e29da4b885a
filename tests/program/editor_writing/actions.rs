//! Fixes that guess, and comments that silence.

use super::*;

#[test]
fn a_guess_adds_what_is_missing_and_only_in_the_editor() {
    let solver = |rest: &str| format!("net: 'other.prototxt'\nmax_iter: 1000\n{rest}\n");
    let net = |layer: &str| {
        format!(
            "layer {{ name: 'in' type: 'Input' top: 'data' top: 'label' input_param {{ shape {{ dim: [4, 3, 1, 1] }} shape {{ dim: 4 }} }} }}\n\
             layer {{ name: 'a' bottom: 'data' top: 'a' {layer} }}\n\
             layer {{ name: 'loss' type: 'SoftmaxWithLoss' bottom: 'a' bottom: 'label' top: 'loss' }}\n"
        )
    };
    let mut buffer = Buffer::of("");
    for (marked, field, expected) in [
        (
            net("type: 'InnerProduct'|"),
            "inner_product_param { num_output: 64 }",
            "'InnerProduct' inner_product_param {",
        ),
        (
            net("type: 'Convolution' convolution_param| { kernel_size: 1 group: 3 }"),
            "num_output: 66",
            "{ num_output: 66 kernel",
        ),
        (
            net("type: 'InnerProduct' inner_product_param| {\n\tnum_output: 2 # two\n}")
                .replace('\n', "\r\n"),
            "weight_filler { type: \"xavier\" }",
            "2 # two\r\n\tweight_filler { type: \"xavier\" }\r\n}",
        ),
        (
            net(
                "type: 'InnerProduct' inner_product_param| { num_output: 2 weight_filler { std: 0.1 } }",
            ),
            "type: \"gaussian\"",
            "{ type: \"gaussian\" std",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'step'|\ngamma: 0.1"),
            "stepsize: 400",
            "'step'\nstepsize: 400\n",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'step'| stepsize: 400"),
            "gamma: 0.1",
            "'step' gamma: 0.1 stepsize",
        ),
        (
            solver("base_lr: 0.1\nlr_policy: 'exp'|"),
            "gamma: 0.99540544",
            "'exp'\ngamma",
        ),
        (
            solver("base_lr: 0.1|"),
            "lr_policy: \"fixed\"",
            "0.1\nlr_policy",
        ),
    ] {
        buffer.set(&marked);
        let folder = crate::support::net(&buffer.text);
        let outcome = folder.run("check --fix --unsafe-fixes");
        assert_eq!(folder.read("net.prototxt"), buffer.text);
        assert!(outcome.status < 2, "{}", outcome.stderr);

        let title = format!("Add {field} (a guess)");
        let action = buffer.pick("codeAction", "title", &title);
        assert_eq!(action["isPreferred"], false);
        assert_has(&buffer.act(&title).text, expected);
        assert!(
            !buffer
                .rules()
                .contains(&text(&action["diagnostics"][0]["code"])),
            "{title}"
        );
    }
}

#[test]
fn silencing_is_offered_only_where_it_works() {
    let mut buffer = Buffer::of("");
    for (marked, expected) in [
        ("layer { name: 'a|\n}", &[][..]),
        ("layer { name = 'a'| type: 'Python' }", &[]),
        (
            "# caffelint: ignore[unused-top]|\nname: 'a'",
            &["unused-suppression in this file"],
        ),
        (
            "name: 'a'|\rforce_backward: true",
            &["empty-net in this file"],
        ),
        ("name: 'a'|", &["empty-net here", "empty-net in this file"]),
    ] {
        let titles = buffer.set(marked).listed("codeAction", "title");
        assert!(!buffer.diagnostics.is_empty());
        let silences = Vec::from_iter(
            titles
                .iter()
                .filter_map(|title| title.strip_prefix("Silence ")),
        );
        assert_eq!(silences, expected, "{marked}");
        for silence in silences {
            buffer.set(marked).act(&format!("Silence {silence}"));
            assert!(!buffer.rules().contains(&silence.split(' ').next().unwrap()));
        }
    }
}
