//! Resolves a layer class's chain of base classes, and finds which class defines a method.

use super::outline::Function;
use super::sources::{Definition, Sources};
use super::tokens::{ELSE, END_IF, IF};

/// Limits the length of an inheritance chain. Real layers have at most five classes.
const MOST_CLASSES: usize = 12;

pub const LAYER: &str = "Layer";
pub const NEURON: &str = "NeuronLayer";
pub const LOSS: &str = "LossLayer";
pub const CONVOLUTION: &str = "BaseConvolutionLayer";

pub struct Lineage<'s> {
    /// The classes in the chain, starting with the layer's own class.
    classes: Vec<Definition<'s>>,
    /// The last base class in the inheritance chain: [`LAYER`], or a standard Caffe class whose source was not found.
    pub root: &'s str,
}

pub enum Member<'s> {
    /// The method is defined once. Holds the index of the defining class in the chain, and the method's body.
    Plain(usize, &'s str),
    /// No class in the fork's sources defines the method, so it is inherited from a standard Caffe base class.
    Inherited,
    Unclear,
}

impl<'s> Lineage<'s> {
    /// Builds the inheritance chain. Returns `None` unless each class is declared once and has exactly one layer base
    /// class.
    pub fn of(sources: &'s Sources, class: &'s str) -> Option<Self> {
        let mut classes = Vec::new();
        let mut name = class;
        while name != LAYER {
            let mut found = sources.definitions(name);
            if found.is_empty() && [NEURON, LOSS, CONVOLUTION].contains(&name) {
                break;
            }
            if found.len() != 1 || classes.len() == MOST_CLASSES {
                return None;
            }
            let definition = found.pop()?;
            let mut bases = definition
                .class
                .bases
                .iter()
                .filter(|base| base.ends_with(LAYER));
            name = bases.next()?;
            if bases.next().is_some() {
                return None;
            }
            classes.push(definition);
        }
        Some(Self {
            classes,
            root: name,
        })
    }

    /// Returns the name of the class at index `place` in the inheritance chain. Past the end, returns `self.root`.
    pub fn name_at(&self, place: usize) -> &str {
        self.classes
            .get(place)
            .map_or(self.root, |definition| &definition.class.name)
    }

    pub fn place_of(&self, class: &str) -> Option<usize> {
        (0..=self.classes.len()).find(|&place| self.name_at(place) == class)
    }

    pub fn member(&self, name: &str) -> Member<'s> {
        self.member_from(0, name)
    }

    /// Looks up a method, starting from the class at index `start`.
    pub fn member_from(&self, start: usize, name: &str) -> Member<'s> {
        for (place, definition) in self.classes.iter().enumerate().skip(start) {
            let declared = named(&definition.class.members, name);
            let body = match declared[..] {
                [] => continue,
                [only] if only.is_conditional => None,
                [only] if only.body.is_some() => only.body.as_deref(),
                [_] => match named(definition.outside.iter().copied(), name)[..] {
                    [only] => only.body.as_deref(),
                    _ => None,
                },
                _ => None,
            };
            return match body {
                Some(body) if !has_conditional(body) => Member::Plain(place, body),
                _ => Member::Unclear,
            };
        }
        Member::Inherited
    }

    /// Returns all methods of all classes in the chain.
    pub fn functions(&self) -> impl Iterator<Item = &Function> {
        self.classes.iter().flat_map(|definition| {
            let outside = definition.outside.iter().copied();
            definition.class.members.iter().chain(outside)
        })
    }
}

fn named<'s>(functions: impl IntoIterator<Item = &'s Function>, name: &str) -> Vec<&'s Function> {
    let functions = functions.into_iter();
    functions.filter(|function| function.name == name).collect()
}

fn has_conditional(body: &str) -> bool {
    [IF, ELSE, END_IF].iter().any(|mark| body.contains(mark))
}
