//! Which inputs and heads `make-deploy` keeps, through the real program.

use crate::support::{Outcome, assert_has, net};

/// `spec` is a type, a name that is also the top, and the bottoms.
fn layer(spec: &str, rest: &str) -> String {
    let words: Vec<&str> = spec.split(' ').collect();
    let bottoms: String = words[2..]
        .iter()
        .map(|name| format!("bottom: \"{name}\" "))
        .collect();
    format!(
        "layer {{ name: \"{1}\" type: \"{0}\" {bottoms}top: \"{1}\" {rest} }}\n",
        words[0], words[1]
    )
}

fn plain(spec: &str) -> String {
    layer(spec, "")
}

fn input(name: &str, dims: &str) -> String {
    layer(
        &format!("Input {name}"),
        &format!("input_param {{ shape {{ dim: [{dims}] }} }}"),
    )
}

fn dense(name: &str, bottom: &str) -> String {
    layer(
        &format!("InnerProduct {name} {bottom}"),
        "inner_product_param { num_output: 4 }",
    )
}

fn run(parts: &[String], flags: &str) -> Outcome {
    net(parts.concat()).run(&format!("make-deploy net.prototxt {flags}"))
}

/// The names of the deploy net's layers.
#[track_caller]
fn kept(parts: &[String], flags: &str) -> String {
    let outcome = run(parts, flags);
    assert_eq!(outcome.status, 0, "{}", outcome.stderr);
    let names = outcome
        .stdout
        .lines()
        .filter_map(|line| line.split('"').nth(1));
    names.collect::<Vec<_>>().join(" ")
}

#[track_caller]
fn refusal(parts: &[String], flags: &str) -> String {
    let outcome = run(parts, flags);
    assert_eq!((outcome.status, &*outcome.stdout), (2, ""));
    outcome.stderr
}

/// Two classifiers on the same labels, of which `b` is the later and deeper.
fn two_heads(more: &[String]) -> Vec<String> {
    let mut parts = vec![
        input("y", "2"),
        input("x", "2, 4"),
        dense("a", "x"),
        dense("hidden", "x"),
        dense("b", "hidden"),
        plain("SoftmaxWithLoss loss_a a y"),
        plain("SoftmaxWithLoss loss_b b y"),
    ];
    parts.extend_from_slice(more);
    parts
}

fn regression(more: &[String]) -> Vec<String> {
    let mut parts = ["x", "extra", "y"].map(|name| input(name, "2, 4")).to_vec();
    parts.push(dense("fc", "x"));
    parts.extend_from_slice(more);
    parts
}

#[test]
fn the_head_that_accuracy_scores_stays() {
    assert_eq!(
        kept(&two_heads(&[plain("Accuracy acc a y")]), ""),
        "x a prob"
    );
    let through_softmax = [plain("Softmax p a"), plain("Accuracy acc p y")];
    assert_eq!(kept(&two_heads(&through_softmax), ""), "x a p");
    let of_a_fork = [plain("SEG_ACCURACY acc a y")];
    assert_eq!(kept(&two_heads(&of_a_fork), ""), "x a prob");
}

#[test]
fn a_heavier_head_stays_beside_the_one_that_accuracy_scores() {
    let mut parts = two_heads(&[plain("Accuracy acc a y")]);
    parts[5] = layer("SoftmaxWithLoss loss_a a y", "loss_weight: 0.3");
    assert_eq!(kept(&parts, ""), "x a hidden b a_prob b_prob");
    assert_has(&run(&parts, "").stderr, "--layer to choose between them");
}

#[test]
fn equal_heads_are_left_to_the_user() {
    let both = [plain("Accuracy acc_a a y"), plain("Accuracy acc_b b y")];
    for parts in [two_heads(&[]), two_heads(&both)] {
        assert_has(&refusal(&parts, ""), "--layer a or --layer b");
        assert_eq!(kept(&parts, "--layer a"), "x a prob");
        assert_eq!(kept(&parts, "--layer loss_b"), "x hidden b prob");
        assert_eq!(
            kept(&parts, "--layer a --layer b"),
            "x a hidden b a_prob b_prob"
        );
    }
}

#[test]
fn a_sum_of_losses_fuses_no_heads() {
    let parts = two_heads(&[
        plain("Accuracy acc a y"),
        plain("Eltwise total loss_a loss_b"),
    ]);
    assert_eq!(kept(&parts, ""), "x a prob");
}

#[test]
fn a_named_layer_ends_the_net() {
    let relu = "layer { name: \"relu\" type: \"ReLU\" bottom: \"hidden\" top: \"hidden\" }\n";
    let mut parts = two_heads(&[]);
    parts.insert(4, relu.to_owned());
    assert_eq!(kept(&parts, "--layer hidden"), "x hidden relu");
    assert_has(
        &refusal(&parts, "--layer hiden"),
        "Did you mean \"hidden\"?",
    );
    assert_has(&refusal(&parts, "--layer y"), "needs the labels");
}

#[test]
fn fused_scores_get_one_activation() {
    let scores = two_heads(&[plain("Eltwise sum a b"), plain("Accuracy acc sum y")]);
    assert_eq!(kept(&scores, ""), "x a hidden b sum prob");
    assert_has(&run(&scores, "").stdout, "\"Softmax\" bottom: \"sum\"");
    assert_eq!(kept(&scores, "--layer sum"), "x a hidden b sum prob");
    let probabilities = two_heads(&[
        plain("Softmax pa a"),
        plain("Softmax pb b"),
        plain("Eltwise sum pa pb"),
        plain("Accuracy acc sum y"),
    ]);
    assert_eq!(kept(&probabilities, ""), "x a hidden b pa pb sum");
}

#[test]
fn a_head_made_from_the_others_is_the_main_one() {
    let fused = [
        plain("Concat both a b"),
        dense("fuse", "both"),
        plain("SoftmaxWithLoss loss fuse y"),
    ];
    assert_eq!(kept(&two_heads(&fused), ""), "x a hidden b both fuse prob");
}

#[test]
fn a_lighter_head_that_refines_the_heaviest_stays() {
    let parts = regression(&[
        plain("EuclideanLoss coarse fc y"),
        dense("fine", "fc"),
        layer("EuclideanLoss last fine y", "loss_weight: 0.01"),
    ]);
    assert_eq!(kept(&parts, ""), "x fc fine");
}

#[test]
fn classes_made_from_the_labels_are_another_task() {
    let mut parts = two_heads(&[]);
    parts[4] = parts[4].replace("num_output: 4", "num_output: 2");
    parts[6] =
        plain("Threshold coarse y") + &layer("SoftmaxWithLoss loss_b b coarse", "loss_weight: 0.3");
    assert_eq!(kept(&parts, ""), "x a hidden b a_prob b_prob");
}

#[test]
fn a_second_input_stays_whatever_its_name() {
    let parts = regression(&[
        plain("Eltwise sum fc extra"),
        plain("EuclideanLoss loss y sum"),
    ]);
    assert_eq!(kept(&parts, ""), "x extra fc sum");
    let renamed = [parts.concat().replace("extra", "label_prior")];
    assert_eq!(kept(&renamed, ""), "x label_prior fc sum");
}

#[test]
fn a_loss_of_plain_layers_goes_with_its_targets() {
    let loss = layer(
        "Reduction loss error",
        "reduction_param { operation: SUMSQ } loss_weight: 1",
    );
    let minus = "eltwise_param { coeff: [1, -1] }";
    let residual = [
        plain("Eltwise sum fc extra"),
        layer("Eltwise error sum y", minus),
        loss.clone(),
    ];
    assert_eq!(kept(&regression(&residual), ""), "x extra fc sum");
    let masked = [
        layer("Eltwise difference fc y", minus),
        layer(
            "Eltwise error difference extra",
            "eltwise_param { operation: PROD }",
        ),
        loss,
    ];
    assert_eq!(kept(&regression(&masked), ""), "x fc");
}

#[test]
fn a_mask_is_a_label_only_if_the_targets_get_it_too() {
    let times = |spec: &str| layer(spec, "eltwise_param { operation: PROD }");
    let on_both = [
        times("Eltwise masked fc extra"),
        times("Eltwise target y extra"),
        plain("EuclideanLoss loss masked target"),
    ];
    assert_eq!(kept(&regression(&on_both), ""), "x fc");
    let on_one = regression(&[
        times("Eltwise masked fc extra"),
        plain("EuclideanLoss loss masked y"),
    ]);
    assert_has(
        &refusal(&on_one, ""),
        "--layer fc to leave it out, or --layer masked",
    );
    assert_eq!(kept(&on_one, "--layer fc"), "x fc");
    assert_eq!(kept(&on_one, "--layer masked"), "x extra fc masked");
}

#[test]
fn an_autoencoder_keeps_its_input_and_a_student_loses_its_teacher() {
    let autoencoder = regression(&[plain("SigmoidCrossEntropyLoss loss fc x")]);
    assert_eq!(kept(&autoencoder, ""), "x fc prob");
    let frozen = "param { lr_mult: 0 } param { lr_mult: 0 } inner_product_param { num_output: 4 }";
    let student = [
        layer("InnerProduct teacher x", frozen),
        plain("EuclideanLoss loss fc teacher"),
    ];
    assert_eq!(kept(&regression(&student), ""), "x fc");
}

#[test]
fn labels_of_train_alone_still_give_the_activation() {
    let train = "include { phase: TRAIN } input_param";
    let parts = [
        input("x", "2, 4"),
        input("y", "2, 4").replace("input_param", train),
        dense("fc", "x"),
        layer(
            "SigmoidCrossEntropyLoss loss fc y",
            "include { phase: TRAIN }",
        ),
    ];
    assert_eq!(kept(&parts, ""), "x fc prob");
    assert_has(&run(&parts, "").stdout, "\"Sigmoid\"");
}

#[test]
fn a_deploy_stage_is_used_with_or_without_an_input_of_its_own() {
    let data = |stage: &str| {
        let settings = "top: \"y\" data_param { source: \"db\" batch_size: 2 } \
                        transform_param { crop_size: 4 scale: 0.5 force_gray: true }";
        layer(
            "Data x",
            &format!("{settings} include {{ stage: \"{stage}\" }}"),
        )
    };
    let mut parts = vec![
        data("train"),
        data("val"),
        dense("fc", "x"),
        layer("SoftmaxWithLoss loss fc y", "exclude { stage: \"deploy\" }"),
        layer("Accuracy acc fc y", "include { stage: \"val\" }"),
        layer("Softmax softmax fc", "include { stage: \"deploy\" }"),
    ];
    for flags in ["", "--stage deploy"] {
        assert_eq!(kept(&parts, flags), "x fc softmax");
    }
    let own = input("x", "1, 1, 4, 4")
        .replace("input_param", "include { stage: \"deploy\" } input_param");
    parts.insert(0, own);
    assert_eq!(kept(&parts, ""), "x fc softmax");
    assert_has(&run(&parts, "").stderr, "scalefactor=0.5");
}

#[test]
fn a_branch_stays_whose_loss_the_state_has_no_trace_of() {
    let train = "include { phase: TRAIN }";
    let parts = regression(&[
        dense("boxes", "x"),
        dense("unused", "x"),
        layer("Power scaled boxes", train),
        layer("EuclideanLoss box_loss scaled extra", train),
        plain("EuclideanLoss loss fc y"),
    ]);
    assert_eq!(kept(&parts, ""), "x fc boxes");
    assert_has(
        &run(&parts, "").stderr,
        "no loss trains in this net: InnerProduct \"unused\"",
    );
}

#[test]
fn a_variant_that_uses_more_layers_is_left_to_the_user() {
    let parts = regression(&[
        dense("second", "fc"),
        layer("EuclideanLoss loss fc y", "exclude { stage: \"deep\" }"),
        layer("EuclideanLoss loss second y", "include { stage: \"deep\" }"),
    ]);
    assert_has(&refusal(&parts, ""), "used only in stage \"deep\"");
    assert_eq!(kept(&parts, "--stage deep"), "x fc second");
    assert_eq!(kept(&parts, "--stage shallow"), "x fc");
}

#[test]
fn a_gather_hands_the_labels_on_apart() {
    let parts = [
        input("x", "2, 4"),
        input("y", "2"),
        dense("a", "x"),
        layer("Gather all a y", "top: \"all_y\""),
        dense("fc", "all"),
        plain("SoftmaxWithLoss loss fc all_y"),
    ];
    assert_eq!(kept(&parts, ""), "x a all fc prob");
    assert_has(&run(&parts, "").stdout, "bottom: \"a\" top: \"all\" }");
}

#[test]
fn a_reshape_that_would_cut_a_sample_apart_is_refused() {
    let reshaped = |dims: &str| {
        let settings = format!("reshape_param {{ shape {{ dim: [{dims}] }} }}");
        regression(&[
            layer("Reshape rows fc", &settings),
            plain("EuclideanLoss loss rows y"),
        ])
    };
    assert_has(&refusal(&reshaped("2, 2, -1"), ""), "--batch-size 2");
    assert_has(
        &refusal(&reshaped("2, -1"), "--batch-size 4"),
        "--batch-size 2",
    );
    assert_eq!(kept(&reshaped("2, 2, -1"), "--batch-size 2"), "x fc rows");
    assert_eq!(kept(&reshaped("0, 2, -1"), ""), "x fc rows");
    assert_eq!(kept(&reshaped("-1, 4"), ""), "x fc rows");
}

#[test]
fn an_input_that_counts_no_samples_keeps_its_length() {
    let mut parts = regression(&[
        layer("Bias sum fc extra", "bias_param { axis: 1 }"),
        plain("EuclideanLoss loss sum y"),
    ]);
    parts[1] = input("extra", "4");
    assert_has(
        &run(&parts, "").stdout,
        "top: \"extra\" input_param { shape { dim: 4 } }",
    );
}

#[test]
fn only_what_no_fork_can_read_is_refused() {
    let with = |more: &str| {
        let mut parts = regression(&[layer("EuclideanLoss loss fc y", more)]);
        parts.push(layer(
            "Pooling pool x",
            "include { stage: \"other\" } pooling_param { ceil_mode: false }",
        ));
        parts
    };
    assert_eq!(
        kept(&with("loss_param { normalization: MINE }"), ""),
        "x fc"
    );
    assert_has(
        &refusal(&with("loss_weight: $WEIGHT"), ""),
        "line 5 of net.prototxt cannot be read",
    );
}
