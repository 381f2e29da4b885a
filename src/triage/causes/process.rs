//! Signals, missing libraries, and runs that go wrong without dying.

use super::{Cause, Entry, Party};

causes!(
    Process,
    MissingLibrary = Entry {
        name: "missing-library",
        party: Party::Build,
        signs: &[
            "cannot open shared object file",
            "No module named",
            "undefined symbol",
            "DLL load failed",
            "Library not loaded",
            "ImportError",
        ],
        message: "A library or module is missing, or is not the version that the program was built against.",
        steps: &[
            "Find it with `ldd` on the program or on _caffe.so, and add its folder to LD_LIBRARY_PATH, or \
            Caffe's python folder to PYTHONPATH.",
            "If only another version is installed, rebuild against that.",
        ],
        ..Entry::BLANK
    },
    StepSize = Entry {
        name: "step-size",
        party: Party::Model,
        signs: &["SIGFPE"],
        within: &["GetLearningRate"],
        explained_by: &["lr-policy"],
        message: "The learning rate policy divided by a stepsize of 0.",
        steps: &["Set stepsize in the solver."],
        ..Entry::BLANK
    },
    DivisionByZero = Entry {
        name: "division-by-zero",
        party: Party::Model,
        signs: &["SIGFPE", "Floating point exception"],
        explained_by: &["lr-policy", "invalid-setting", "empty-blob"],
        message: "Caffe divided by zero, mostly by a setting that is 0 or absent, such as stepsize, stride or \
            group.",
        steps: &["Run `caffelint check` on the solver."],
        ..Entry::BLANK
    },
    LabelCrash = Entry {
        name: "label-crash",
        party: Party::Data,
        signs: &["SIGSEGV", "SIGBUS"],
        within: &["LossLayer", "AccuracyLayer"],
        explained_by: &["label-out-of-range"],
        message: "A loss or accuracy layer read outside its scores, as it does for a label beyond the classifier's \
            outputs.",
        steps: &[
            "Check that every label lies between 0 and num_output minus 1, and set ignore_label for a void \
            label such as 255.",
        ],
        ..Entry::BLANK
    },
    HostOutOfMemory = Entry {
        name: "host-out-of-memory",
        party: Party::Machine,
        signs: &[
            "bad_alloc",
            "MemoryError",
            "SIGKILL",
            "Killed",
            "signal 9",
            "host allocation of size",
            "Thread exception",
            "Cannot allocate memory",
        ],
        message: "The machine ran out of main memory, or the process was killed.",
        steps: &[
            "Look in dmesg for the out-of-memory killer, and at the job's limits.",
            "Lower the batch size, or split large HDF5 files.",
        ],
        ..Entry::BLANK
    },
    Stopped = Entry {
        name: "stopped",
        party: Party::Machine,
        signs: &["SIGTERM", "SIGHUP", "signal 15", "KeyboardInterrupt"],
        message: "Something outside stopped the process.",
        steps: &["Look at the job's time limit, and run it under nohup or tmux."],
        ..Entry::BLANK
    },
    WrongProcessor = Entry {
        name: "wrong-processor",
        party: Party::Build,
        signs: &["SIGILL", "Illegal instruction"],
        message: "The program uses instructions that this processor lacks.",
        steps: &["Rebuild Caffe and its BLAS on this machine."],
        ..Entry::BLANK
    },
    Crash = Entry {
        name: "crash",
        party: Party::Unclear,
        signs: &[
            "SIGSEGV",
            "SIGBUS",
            "SIGABRT",
            "Segmentation fault",
            "Bus error",
            "Aborted",
            "exited on signal",
            "double free",
            "free(): invalid",
        ],
        message: "The process died of a signal, and the log does not show why.",
        steps: &[
            "Run `caffelint check` on the solver.",
            "Check the range of the labels.",
            "Run it under gdb for a stack, and look with `ldd` for two versions of protobuf or OpenCV.",
        ],
        ..Entry::BLANK
    },
    DetectionsOverrun = Entry {
        name: "detections-overrun",
        party: Party::Model,
        explained_by: &["confidence-threshold", "detection-evaluation"],
        message: "A batch had no detections, so the number of output rows changed, and the test overran the vector \
            that it had sized by the first batch.",
        steps: &[
            "Set eval_type: \"detection\" in the solver, and do not score a detector with `caffe test`.",
            "Lower confidence_threshold to 0.01.",
        ],
        ..Entry::BLANK
    },
    NoDetections = Entry {
        name: "no-detections",
        party: Party::Model,
        explained_by: &["confidence-threshold", "detection-evaluation"],
        message: "In some batches no box passed confidence_threshold. That is normal only early in training.",
        steps: &[
            "Lower confidence_threshold to 0.01, and check that the solver has eval_type: \"detection\".",
            "If it lasts, check that the weights were loaded and that the loss falls.",
        ],
        ..Entry::BLANK
    },
    Diverged = Entry {
        name: "diverged",
        party: Party::Model,
        explained_by: &[
            "implausible-solver-value",
            "in-place-wrong-gradient",
            "in-place-wrong-output",
            "batch-norm-mode",
        ],
        message: "The loss is no longer a usable number, and training does not recover from that.",
        steps: &[
            "Divide base_lr by 10, or set clip_gradients, and resume from a snapshot from before.",
            "If it happens at the same iteration each time, look for a bad record or label there.",
        ],
        ..Entry::BLANK
    },
    BadFirstLoss = Entry {
        name: "bad-first-loss",
        party: Party::Unclear,
        explained_by: &[
            "in-place-wrong-output",
            "batch-norm-mode",
            "value-out-of-range",
        ],
        message: "The loss is not a usable number before any update, so the learning rate is not to blame.",
        steps: &[
            "Look for NaN in the inputs and the loaded weights, for unscaled inputs, and for labels out of \
            range.",
            "Set debug_info: true in the solver to find the first layer that produces it.",
        ],
        ..Entry::BLANK
    },
    NeverLearns = Entry {
        name: "never-learns",
        party: Party::Model,
        explained_by: &[
            "zero-weights",
            "zero-weight-loss",
            "lost-gradient",
            "double-softmax",
            "single-class-softmax",
            "in-place-wrong-gradient",
            "in-place-wrong-output",
            "batch-norm-mode",
            "implausible-solver-value",
            "lr-schedule"
        ],
        message: "The net does not learn: it still guesses.",
        steps: &[
            "Give every layer that is not loaded a weight_filler such as xavier. The default starts at 0.",
            "Divide base_lr by 10, and scale the inputs: large first steps leave every ReLU dead.",
            "Check that the data is shuffled, and that the labels belong to their images.",
        ],
        ..Entry::BLANK
    },
    TestsAtChance = Entry {
        name: "tests-at-chance",
        party: Party::Model,
        explained_by: &["test-net-weights", "test-net-drift", "batch-norm-mode"],
        message: "The training loss falls, but the test net does no better than chance.",
        steps: &[
            "Give the test net the same layer names, mean and scale as the training net, and leave use_global_stats unset.",
            "Check that both sets number their classes alike, and are shuffled.",
        ],
        ..Entry::BLANK
    },
    Unknown = Entry {
        name: "unknown",
        party: Party::Unclear,
        message: "The run failed in a way that caffelint does not know.",
        steps: &["Search for the quoted line in the source of your Caffe or script.",],
        ..Entry::BLANK
    },
);
