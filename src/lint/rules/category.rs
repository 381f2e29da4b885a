use std::ops::{BitAnd, BitOr};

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
    pub const ALL: [Self; 14] = [
        Self::Syntax,
        Self::Schema,
        Self::Graph,
        Self::Layer,
        Self::Shape,
        Self::InPlace,
        Self::Memory,
        Self::Detection,
        Self::Training,
        Self::Learning,
        Self::Solver,
        Self::Files,
        Self::Drift,
        Self::Target,
    ];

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

/// A set of categories.
#[derive(Clone, Copy, PartialEq, Eq)]
pub struct Categories(u16);

impl Categories {
    pub fn contains(self, category: Category) -> bool {
        self.0 & (1 << category as u16) != 0
    }

    pub fn is_empty(self) -> bool {
        self.0 == 0
    }

    pub fn iter(self) -> impl Iterator<Item = Category> {
        Category::ALL
            .into_iter()
            .filter(move |&category| self.contains(category))
    }
}

impl FromIterator<Category> for Categories {
    fn from_iter<I: IntoIterator<Item = Category>>(categories: I) -> Self {
        Self(
            categories
                .into_iter()
                .fold(0, |bits, category| bits | (1 << category as u16)),
        )
    }
}

impl BitOr for Categories {
    type Output = Self;
    fn bitor(self, other: Self) -> Self {
        Self(self.0 | other.0)
    }
}

impl BitAnd for Categories {
    type Output = Self;
    fn bitand(self, other: Self) -> Self {
        Self(self.0 & other.0)
    }
}
