//! Faults that lie far into a list or a database, and the fixes of the rules for what is certain not to learn.

use crate::support::{Folder, assert_has, net, root, text};

const NONE: [&str; 0] = [];
const PAGE: usize = 512;
const HEAD: &str = "
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 1000 weight_filler { type: 'xavier' } } }
layer { name: 'loss' type: 'SoftmaxWithLoss' bottom: 'fc' bottom: 'label' top: 'loss' }";
const DATABASE: &str = "layer { name: 'd' type: 'Data' top: 'data' top: 'label' data_param { source: 'db' backend: LMDB batch_size: 8 } }";
const LISTED: &str = "layer { name: 'd' type: 'ImageData' top: 'data' top: 'label' image_data_param { source: 'list.txt' } }";

fn page(flags: u8, nodes: &[Vec<u8>]) -> Vec<u8> {
    let mut page = vec![0; PAGE];
    page[10] = flags;
    page[12] = 16 + 2 * nodes.len() as u8;
    let mut end = PAGE;
    for (index, node) in nodes.iter().enumerate() {
        end -= node.len();
        page[end..][..node.len()].copy_from_slice(node);
        page[16 + 2 * index..][..2].copy_from_slice(&(end as u16).to_le_bytes());
    }
    page
}

/// An LMDB of one-pixel records, ten to a page, each with the label that its index gives.
fn database(count: usize, label: impl Fn(usize) -> usize) -> Folder {
    let record = |index| {
        let label = label(index);
        let datum = [
            8,
            1,
            16,
            1,
            24,
            1,
            34,
            1,
            0,
            40,
            label as u8 | 0x80,
            (label >> 7) as u8,
        ];
        [&[datum.len() as u8, 0, 0, 0, 0, 0, 0, 0][..], &datum].concat()
    };
    let mut file = vec![0; 2 * PAGE];
    let mut nodes: Vec<Vec<u8>> = (0..count).map(record).collect();
    let mut flags = 2;
    while nodes.len() > 1 {
        let add_page = |nodes: &[Vec<u8>]| {
            file.extend(page(flags, nodes));
            ((file.len() / PAGE - 1) as u64).to_le_bytes().to_vec()
        };
        nodes = nodes.chunks(10).map(add_page).collect();
        flags = 1;
    }
    for meta in file.chunks_mut(PAGE).take(2) {
        meta[16..20].copy_from_slice(&0xBEEF_C0DE_u32.to_le_bytes());
        meta[40..44].copy_from_slice(&(PAGE as u32).to_le_bytes());
        meta[120..128].copy_from_slice(&(count as u64).to_le_bytes());
        meta[128..136].copy_from_slice(&nodes[0]);
    }
    net(format!("{DATABASE}{HEAD}")).with("db/data.mdb", file)
}

#[test]
fn a_large_database_is_read_to_its_end() {
    let shuffled = |index| index * 7919 % 1000;
    let sound = database(50_000, shuffled);
    assert!(sound.findings("").is_empty());
    assert_has(
        &sound.not_checked(""),
        "the other 49,388 of the 50,000 records",
    );
    let last_is_wrong = database(50_000, |index| {
        if index == 49_999 {
            1000
        } else {
            shuffled(index)
        }
    });
    assert_eq!(last_is_wrong.findings(""), ["error label-out-of-range"]);
    assert_eq!(database(1000, shuffled).findings(""), NONE);
}

#[test]
fn a_sorted_database_is_told_with_more_classes_than_places() {
    let sorted = database(50_000, |index| index / 50);
    assert_eq!(sorted.findings(""), ["warning sorted-data"]);
}

#[test]
fn the_last_line_of_a_long_list_is_read() {
    let lines = "a.jpg 1\nb.jpg 999\n".repeat(250_000);
    let folder = net(format!("{LISTED}{HEAD}")).with("list.txt", format!("{lines}c.jpg 1000"));
    assert_eq!(folder.findings(""), ["error label-out-of-range"]);
    folder.write("list.txt", lines + "c.jpg\t1\n");
    assert_has(
        text(&folder.diagnostics("")[0]["message"]),
        "line 500,001 has a tab",
    );
}

#[test]
fn a_grey_record_is_cured_by_its_fix() {
    let records =
        std::fs::read(root().join("src/lint/rules/learning/grey_and_colour.mdb")).unwrap();
    let folder = net(DATABASE.replace("top: 'label'", "")).with("db/data.mdb", records);
    assert_eq!(
        folder.findings("--select learning"),
        ["warning mixed-channels"]
    );
    folder.run("check --fix --unsafe-fixes");
    assert_eq!(folder.findings("--select learning,syntax,schema"), NONE);
}

#[test]
fn an_extra_bias_before_an_absent_batch_norm_is_a_merge() {
    let layers = "layer { name: 'data' type: 'Input' top: 'data' input_param { shape { dim: [1, 4] } } }
layer { name: 'fc' type: 'InnerProduct' bottom: 'data' top: 'fc' inner_product_param { num_output: 2 bias_term: false } }
layer { name: 'bn' type: 'BatchNorm' bottom: 'fc' top: 'fc' }
layer { name: 'scale' type: 'Scale' bottom: 'fc' top: 'fc' }";
    // A V1 file whose one layer, "fc", has blobs of 2×4 and 2.
    let weights = "\x12\x13\x22\x02fc\x32\x06\x3a\x04\x0a\x02\x02\x04\x32\x05\x3a\x03\x0a\x01\x02";
    let folder = net(layers).with("w.caffemodel", weights);
    let flags = "--weights w.caffemodel";
    assert_eq!(folder.findings(flags), ["error weights-mismatch"]);
    assert_has(text(&folder.diagnostics(flags)[0]["help"]), "merged into");
    folder.write("net.prototxt", layers.replace("bias_term: false", ""));
    assert_has(
        text(&folder.diagnostics(flags)[0]["help"]),
        "may have been merged",
    );
}
