use std::mem::ManuallyDrop;
use std::sync::OnceLock;

use protobuf::Message;
use protobuf::descriptor::FileDescriptorProto;

use super::Schema;

/// In the order that `auto` prefers them.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Dialect {
    Bvlc,
    Ssd,
    Rcnn,
    Tsn,
}

macro_rules! descriptor {
    ($name:literal) => {
        include_bytes!(concat!(env!("OUT_DIR"), "/", $name, ".descriptor"))
    };
}

impl Dialect {
    pub const ALL: [Self; 4] = [Self::Bvlc, Self::Ssd, Self::Rcnn, Self::Tsn];

    pub fn name(self) -> &'static str {
        ["bvlc", "ssd", "rcnn", "tsn"][self as usize]
    }

    pub fn title(self) -> &'static str {
        [
            "BVLC Caffe",
            "the SSD fork",
            "the Fast R-CNN fork",
            "the TSN fork",
        ][self as usize]
    }

    pub fn repository(self) -> &'static str {
        [
            "BVLC/caffe",
            "weiliu89/caffe",
            "rbgirshick/caffe-fast-rcnn",
            "yjxiong/caffe",
        ][self as usize]
    }

    /// These branched off in 2015, before N-dimensional convolution and the Input layer.
    pub fn is_old(self) -> bool {
        matches!(self, Self::Rcnn | Self::Tsn)
    }

    pub fn schema(self) -> &'static Schema {
        static DESCRIPTORS: [&[u8]; 4] = [
            descriptor!("bvlc"),
            descriptor!("ssd"),
            descriptor!("rcnn"),
            descriptor!("tsn"),
        ];
        static SCHEMAS: [OnceLock<Schema>; 4] = [const { OnceLock::new() }; 4];
        SCHEMAS[self as usize].get_or_init(|| {
            let file = FileDescriptorProto::parse_from_bytes(DESCRIPTORS[self as usize])
                .expect("build.rs wrote it");
            // Freeing its thousands of small strings would only delay the start.
            Schema::new(&*ManuallyDrop::new([file]))
                .expect("the built-in schemas have nets and solvers")
        })
    }
}
