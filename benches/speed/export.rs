//! Times `export` beside a copy of the weights file, and beside caffe2onnx.

use std::fs::File;
use std::io::Write;

use crate::process::Process;
use crate::row;
use crate::support::caffemodel::{filled_blob, layer};
use crate::support::{BINARY, Folder};

/// Names a Python that has caffe2onnx. Without it, that row is left out.
const PEER: &str = "CAFFE2ONNX_PYTHON";
const ROUNDS: usize = 5;

pub fn measure(name: &str, net: &str) {
    // caffe2onnx needs the input in the old form.
    let input = "input: \"data\" input_dim: 1 input_dim: 3 input_dim: 224 input_dim: 224\n";
    let after_input = net.split_once("\n\n").unwrap().1;
    let folder = Folder::new().with("net.prototxt", [input, after_input].concat());
    write_weights(&folder);
    let [net, weights, output] = ["net.prototxt", "net.caffemodel", "output"]
        .map(|file| folder.path(file).display().to_string());
    let file_megabytes = std::fs::metadata(&weights).unwrap().len() as f64 / 1e6;

    let mut processes = vec![
        Process::new(&[BINARY, "export", &net, "--weights", &weights, "-o", &output]),
        // `cp` may share the blocks, and so copy nothing.
        Process::new(&["cp", "--reflink=never", &weights, &output]),
    ];
    if let Ok(python) = std::env::var(PEER) {
        processes.push(Process::new(&[
            &python,
            "-m",
            "caffe2onnx.convert",
            "--prototxt",
            &net,
            "--caffemodel",
            &weights,
            "--onnx",
            &output,
        ]));
    }
    let mut usages = vec![Vec::new(); processes.len()];
    for _ in 0..ROUNDS {
        for (process, usages) in processes.iter().zip(&mut usages) {
            usages.push(process.usage());
            std::fs::remove_file(&output).unwrap();
        }
    }
    let median = |process: usize, figure: fn(&crate::process::Usage) -> f64| {
        let mut figures = Vec::from_iter(usages[process].iter().map(figure));
        figures.sort_by(f64::total_cmp);
        figures[ROUNDS / 2]
    };
    let [ours, copy] = [0, 1].map(|process| median(process, |usage| usage.cpu_seconds));
    let work = format!("Export of {name}, with {file_megabytes:.0} MB of weights");
    row(
        &work,
        &format!("{ours:.2} s of CPU; `cp` {copy:.2} s"),
        ours / copy,
    );
    let megabytes = median(0, |usage| usage.megabytes);
    row(
        "",
        &format!("{megabytes:.0} MB, against the file's size"),
        megabytes / file_megabytes,
    );
    if processes.len() > 2 {
        let [ours, peer] = [0, 2].map(|process| median(process, |usage| usage.seconds));
        let (cpu, megabytes) = (
            median(2, |usage| usage.cpu_seconds),
            median(2, |usage| usage.megabytes),
        );
        row(
            "",
            &format!(
                "{ours:.2} s in all; caffe2onnx {peer:.2} s ({cpu:.2} s of CPU) in {megabytes:.0} MB"
            ),
            ours / peer,
        );
    }
}

fn write_weights(folder: &Folder) {
    let mut file = File::create(folder.path("net.caffemodel")).unwrap();
    let summary = folder.run("summary net.prototxt --format json").json();
    for stored in summary["layers"].as_array().unwrap() {
        let shapes: Vec<Vec<usize>> = serde_json::from_value(stored["params"].clone()).unwrap();
        let blob = |dims: &Vec<usize>| filled_blob(dims, &vec![0.01; dims.iter().product()]);
        file.write_all(&layer(
            stored["name"].as_str().unwrap(),
            &Vec::from_iter(shapes.iter().map(blob)),
        ))
        .unwrap();
    }
}
