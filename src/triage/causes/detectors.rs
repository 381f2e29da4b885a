//! Faster R-CNN, SSD and YOLO.

use super::{Cause, Entry, Party};

causes!(
    Detector,
    BoxTargets = Entry {
        name: "region-classes",
        party: Party::Model,
        signs: &[
            "channels() == bottom[",
            "could not broadcast",
            "shape mismatch: value array"
        ],
        within: &[
            "smooth_L1_loss_layer",
            "smooth_l1_loss_layer",
            "bbox_targets[ind"
        ],
        explained_by: &["region-class-mismatch", "anchor-count-mismatch"],
        message: "The predicted boxes and their targets are for different numbers of classes or anchors.",
        steps: &[
            "Give num_classes in every param_str the same count, with the background, and bbox_pred four times as many outputs. `caffelint set-classes` changes them all.",
            "If the layer is the RPN's loss, rpn_bbox_pred needs four outputs for each anchor.",
        ],
        ..Entry::BLANK
    },
    Anchors = Entry {
        name: "anchor-count",
        party: Party::Model,
        signs: &[
            "could not broadcast",
            "could not be broadcast",
            "cannot reshape array",
            "total size of new array"
        ],
        within: &["proposal_layer.py", "anchor_target_layer.py"],
        explained_by: &["anchor-count-mismatch"],
        message: "The RPN's layers disagree on the number of anchors, which is scales × ratios.",
        steps: &[
            "Give rpn_cls_score two outputs for each anchor, rpn_bbox_pred four, and the Reshape after the softmax two channels for each.",
            "Give the anchor target and the proposal layer the same scales in param_str."
        ],
        ..Entry::BLANK
    },
    BadBox = Entry {
        name: "bad-box",
        party: Party::Data,
        signs: &[
            "AssertionError",
            "FloatingPointError",
            "bbox_width > 0",
            "bbox_height > 0",
            "no valid image width"
        ],
        within: &[
            "boxes[:, 2] >= boxes[:, 0]",
            "gt_widths",
            "gt_heights",
            "bbox_util.cpp",
            "no valid image width"
        ],
        message: "An annotation has a box of no or negative size: xmin is above xmax, or a coordinate of 0 had 1 taken from it.",
        steps: &[
            "Check that each box lies inside its image, with its minimum below its maximum. pascal_voc.py expects coordinates from 1.",
            "Then delete data/cache, or write the database again."
        ],
        ..Entry::BLANK
    },
    StaleCache = Entry {
        name: "annotations",
        party: Party::Data,
        signs: &["KeyError", "IndexError"],
        within: &[
            "max_overlaps",
            "_class_to_ind",
            "append_flipped_images",
            "voc_eval.py",
            "prepare_roidb"
        ],
        message: "The annotations do not fit the data set's class list or its cache.",
        steps: &[
            "Delete data/cache and annotations_cache.",
            "List every class of the annotations in the data set's class, in lower case."
        ],
        ..Entry::BLANK
    },
    YoloHead = Entry {
        name: "yolo-head",
        party: Party::Model,
        signs: &["input_count == tmp_input_count"],
        sources: &["yolov3_", "yolo_", "region_loss_layer"],
        explained_by: &["yolo-head-mismatch"],
        message: "The convolution before a YOLO layer does not fit its classes and anchors.",
        steps: &[
            "Give it num × (5 + num_class) outputs, and check that side is the size of its grid. `caffelint set-classes` changes the count throughout."
        ],
        ..Entry::BLANK
    },
    BackgroundLabel = Entry {
        name: "background-label",
        party: Party::Data,
        signs: &["Found background label"],
        message: "An object has the label of the background.",
        steps: &[
            "In the label map, keep 0 for the background and number the objects from 1. Then write the database again."
        ],
        ..Entry::BLANK
    },
    SamplerRounding = Entry {
        name: "sampler-rounding",
        party: Party::Build,
        signs: &["a <= b"],
        within: &["e-07", "e-08"],
        message: "SSD's sampler rounded a box to just over the whole image, and asked for a random offset below 0. This is a bug of the fork.",
        steps: &[
            "In SampleBBox in sampler.cpp, limit bbox_width and bbox_height to 1, and rebuild. Removing the check makes the data layer hang."
        ],
        ..Entry::BLANK
    },
    RandomRange = Entry {
        name: "random-range",
        party: Party::Model,
        signs: &["a <= b", "sigma > 0"],
        sources: &["sampler.cpp", "im_transforms.cpp"],
        explained_by: &["sampler-value", "invalid-setting"],
        message: "A sampler, a distortion or a filler has a range that is empty or out of bounds.",
        steps: &[
            "Run `caffelint check` on the net.",
            "Keep each minimum below its maximum, a sampler's scale at most 1, and std above 0."
        ],
        ..Entry::BLANK
    },
    TestFiles = Entry {
        name: "detection-test-files",
        party: Party::Data,
        signs: &[
            "count_ < sizes_.size()",
            "name_count_",
            "num_test_image_",
            "name size file",
            "label map",
            "Failed to convert label",
            "Failed to convert name",
            "many duplicates of"
        ],
        explained_by: &["class-count-mismatch", "unreadable-data"],
        message: "SSD's label map or name_size_file is missing, or does not fit the test set.",
        steps: &[
            "Write both for your own data, with each class and each test image once, and set num_test_image to their number."
        ],
        ..Entry::BLANK
    },
);
