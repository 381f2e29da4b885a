use crate::caffe::forks::{Claim, Stability};
use crate::lint::rules::prelude::*;

pub static RULE: Rule = Rule {
    name: "hdf5-data",
    category: Category::Files,
    severity: Severity::Error,
    summary: "HDF5 files, or a list of them, that do not fit their HDF5Data layer.",
    explanation: "The source of an HDF5Data layer must be a text file that lists .h5 files. For \
                  each top, every .h5 file needs a numeric dataset with the top's name in its root \
                  group. All of these datasets must have the same number of rows. Caffe loads a \
                  whole dataset at once, so a dataset can have at most 2³¹ − 1 values. The finding \
                  is only a warning if the net is written for a fork of Caffe that may behave \
                  differently.",
    example: Example::new(
        NOTHING,
        r#"layer { name: "data" type: "HDF5Data" top: "data" hdf5_data_param { source: "empty.txt" batch_size: 8 } }"#,
        r#"layer { name: "data" type: "HDF5Data" top: "data" hdf5_data_param { source: "list.txt" batch_size: 8 } }"#,
    )
    .with_files(&[("list.txt", "train.h5"), ("empty.txt", "")]),
    needs: Some(Extra::Data),
    check: Check::Net(check),
};

fn check(model: &Model, analysis: &Analysis, findings: &mut Findings) -> RuleResult {
    for fault in model.data_of(analysis).flat_map(|data| &data.hdf5_faults) {
        if analysis
            .fork()
            .is_sure_of(Claim::Layer(Stability::Stable, "HDF5Data"))
        {
            findings.push(fault.clone());
        } else {
            findings.push(fault.clone().severity(Severity::Warning));
        }
    }
    Ok(())
}
