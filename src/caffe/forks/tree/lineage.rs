//! A layer's class and those that it inherits from, and which of them defines a member.

use super::outline::Function;
use super::sources::{Definition, Sources};
use super::tokens::{ELSE, END_IF, IF};

/// Real ones have at most five.
const MOST_CLASSES: usize = 12;

pub const LAYER: &str = "Layer";
pub const NEURON: &str = "NeuronLayer";
pub const LOSS: &str = "LossLayer";
pub const CONVOLUTION: &str = "BaseConvolutionLayer";

pub struct Lineage<'s> {
    /// The layer's own class first.
    classes: Vec<Definition<'s>>,
    /// The base of the last of them: [`LAYER`], or one of Caffe's that a few loose sources do not include.
    pub root: &'s str,
}

pub enum Member<'s> {
    /// The place in the lineage of the class that defines it, and its body.
    Plain(usize, &'s str),
    /// It is the root's.
    Inherited,
    Unclear,
}

impl<'s> Lineage<'s> {
    /// `None` unless each class is declared once, and has one base that is a layer.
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

    /// The name of the class at a place, or past the last, of the root.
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

    /// As the class at `start` has it.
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

    /// Of every member that was found, in every class.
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
