#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Category {
    Syntax,
    Schema,
    Graph,
    Layer,
    Shape,
    InPlace,
    Memory,
    Detection,
    Training,
    Learning,
    Solver,
    Files,
    Drift,
    Target,
}

impl Category {
    pub fn name(self) -> &'static str {
        [
            "syntax",
            "schema",
            "graph",
            "layer",
            "shape",
            "in-place",
            "memory",
            "detection",
            "training",
            "learning",
            "solver",
            "files",
            "drift",
            "target",
        ][self as usize]
    }
}
