//! The labels in HDF5 files and PNG masks, against the classifier's outputs.

use std::fs;

use crate::support::{Folder, assert_has, net, root, text};

fn stored(name: &str) -> Vec<u8> {
    fs::read(root().join("tests/stored").join(name)).unwrap()
}

/// The label that is reported as out of range.
fn reported(folder: &Folder) -> Option<i64> {
    let found = folder.diagnostics("--select label-out-of-range");
    text(&found.first()?["message"])
        .rsplit(' ')
        .next()?
        .parse()
        .ok()
}

fn hdf5(dataset: &str, loss: &str) -> Folder {
    net(format!(
        "layer {{ name: 'd' type: 'HDF5Data' top: 'data' top: '{dataset}' hdf5_data_param {{ source: 'list.txt' batch_size: 2 }} }}
         layer {{ name: 'loss' bottom: 'data' bottom: '{dataset}' top: 'loss' {loss} }}"
    ))
    .with("list.txt", "labelled.h5")
    .with("labelled.h5", stored("hdf5/labelled.h5"))
}

#[test]
fn hdf5_labels_of_any_number_type_are_checked() {
    const LOSS: &str = "type: 'SoftmaxWithLoss'";
    for dataset in ["float", "double", "byte", "long", "packed"] {
        assert_eq!(reported(&hdf5(dataset, LOSS)), Some(2), "{dataset}");
    }
    assert_eq!(reported(&hdf5("negative", LOSS)), Some(-1));
    assert_eq!(reported(&hdf5("fraction", LOSS)), None);
    let ignoring = hdf5("float", &format!("{LOSS} loss_param {{ ignore_label: 2 }}"));
    assert_eq!(reported(&ignoring), None);
    assert!(!ignoring.not_checked("").contains(" files: "));
    assert_eq!(reported(&hdf5("float", "type: 'Silence'")), None);
}

const SEGMENTER: &str = "
layer { name: 'score' type: 'Convolution' bottom: 'data' top: 'score' convolution_param { num_output: 3 kernel_size: 1 } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'score' bottom: 'label' top: 'loss' }";

fn masks(name: &str, transform: &str) -> Folder {
    net(format!(
        "layer {{ name: 'in' type: 'Input' top: 'data' input_param {{ shape {{ dim: [1, 3, 2, 2] }} }} }}
         layer {{ name: 'masks' type: 'ImageData' top: 'label' top: 'unused' transform_param {{ {transform} }}
                  image_data_param {{ source: 'list.txt' root_folder: 'masks/' is_color: false }} }} {SEGMENTER}"
    ))
    .with("list.txt", "grey.png 0\nother.png 0\n")
    .with("masks/grey.png", stored("masks/grey.png"))
    .with("masks/other.png", stored(&format!("masks/{name}.png")))
}

#[test]
fn a_mask_has_the_values_that_opencv_decodes() {
    for (name, label) in [
        ("grey", None),
        ("one_bit", Some(255)),
        ("palette", Some(75)),
        ("sixteen_bits", Some(3)),
        ("colour", Some(220)),
    ] {
        assert_eq!(reported(&masks(name, "")), label, "{name}");
    }
    assert_eq!(reported(&masks("one_bit", "scale: 0.00392157")), None);
}

#[test]
fn masks_that_are_not_read_are_listed() {
    let unread = |list: &str| {
        masks("grey", "")
            .with("list.txt", list)
            .not_checked("--select label-out-of-range")
    };
    assert_eq!(unread("grey.png 0\nother.png 0"), "");
    assert_has(
        &unread("grey.png 0\ngone.png 0"),
        "gone.png\" was not found",
    );
    assert_has(
        &unread(&"grey.png 0\n".repeat(17)),
        "the masks after the first 16",
    );
    let cut = masks("grey", "").with("masks/other.png", &stored("masks/grey.png")[..45]);
    assert_has(&cut.not_checked(""), "a damaged or very large PNG");
}

#[test]
fn the_masks_in_a_list_of_pairs_are_checked() {
    let source = "layer { name: 'd' type: 'DenseImageData' top: 'data' top: 'label' dense_image_data_param { source: 'list.txt' batch_size: 1 } }";
    let folder = net([source, SEGMENTER].concat())
        .with("list.txt", "a.jpg a.png\r\n")
        .with("a.png", stored("masks/one_bit.png"));
    assert_eq!(reported(&folder), Some(255));
}
