//! What one C++ file declares: its classes, its functions and the layer types that it registers.

use super::tokens::{self, END_IF, IF, bracketed, is_word};

/// How the layer factory creates a registered type.
#[derive(Clone, PartialEq)]
pub enum Maker {
    Class(String),
    /// A creator function, which may choose among several classes.
    Creator(String),
}

pub struct Registration {
    pub name: String,
    /// True if the type is registered as an enum value, as in the V1 format of 2014 (`type: INNER_PRODUCT`).
    pub is_enum_value: bool,
    pub maker: Maker,
}

pub struct Function {
    /// The class name in an out-of-class definition such as `Class::method`.
    pub owner: Option<String>,
    pub name: String,
    /// The body's tokens, joined without spaces. `None` for a declaration without a body.
    pub body: Option<String>,
    /// True if the function is inside an `#if`, so that only some builds have it.
    pub is_conditional: bool,
}

pub struct Class {
    pub name: String,
    pub bases: Vec<String>,
    pub members: Vec<Function>,
}

#[derive(Default)]
pub struct Outline {
    pub registrations: Vec<Registration>,
    pub classes: Vec<Class>,
    pub functions: Vec<Function>,
}

/// A declaration or a definition.
struct Item<'t, 'a> {
    /// The tokens before the `;` or the opening brace.
    head: &'t [&'a str],
    body: Option<&'t [&'a str]>,
    is_conditional: bool,
}

impl Outline {
    pub fn of(text: &str) -> Self {
        let tokens = tokens::tokens(text);
        let mut outline = Self::default();
        for at in 0..tokens.len() {
            outline.registrations.extend(registration(&tokens[at..]));
        }
        for item in items(&tokens) {
            if let Some(class) = class(&item) {
                outline.classes.push(class);
            } else if item.body.is_some() {
                outline.functions.extend(function(&item));
            }
        }
        outline
    }
}

fn registration(tokens: &[&str]) -> Option<Registration> {
    let (name, maker) = match *tokens {
        [
            "REGISTER_LAYER_CLASS" | "REGISTER_LAYER_CLASS_R",
            "(",
            name,
            ")",
            ..,
        ] => (name, Maker::Class(format!("{name}Layer"))),
        ["REGISTER_LAYER_CLASS", "(", name, ",", class, ")", ..] => {
            (name, Maker::Class(class.to_owned()))
        }
        ["REGISTER_LAYER_CREATOR", "(", name, ",", creator, ")", ..] => {
            (name, Maker::Creator(creator.to_owned()))
        }
        ["case", label, ":", "return", "new", class, ..] => {
            (factory_case(label)?, Maker::Class(class.to_owned()))
        }
        ["case", label, ":", "return", creator, "<", ..] => {
            (factory_case(label)?, Maker::Creator(creator.to_owned()))
        }
        _ => return None,
    };
    // Old versions of Caffe, where layer types were an enum, wrote `REGISTER_LAYER_CLASS(TYPE, Class)`.
    let names_class = tokens[0] == "REGISTER_LAYER_CLASS" && tokens[3] == ",";
    let is_enum_creator = matches!(&maker, Maker::Creator(creator)
        if name == name.to_ascii_uppercase() && !creator.contains(name));
    Some(Registration {
        name: name.to_owned(),
        is_enum_value: tokens[0] == "case" || names_class || is_enum_creator,
        maker,
    })
}

/// Returns the layer type of a `case` label. Before Caffe had a layer registry, one `switch` created every layer.
fn factory_case(label: &str) -> Option<&str> {
    label.strip_prefix("LayerParameter_LayerType_")
}

/// Splits the tokens of a file or class into declarations. Declarations in a namespace count as top-level.
fn items<'t, 'a>(tokens: &'t [&'a str]) -> Vec<Item<'t, 'a>> {
    let mut items = Vec::new();
    let mut open_conditionals = 0_usize;
    let mut start = 0;
    let mut at = 0;
    while let Some(&token) = tokens.get(at) {
        let head = &tokens[start..at];
        let is_conditional = open_conditionals > 0;
        let mut body = None;
        at += 1;
        match token {
            IF => open_conditionals += 1,
            END_IF => open_conditionals = open_conditionals.saturating_sub(1),
            "{" if !head.contains(&"namespace") => {
                let Some((inside, _)) = bracketed(&tokens[at - 1..]) else {
                    break;
                };
                at += inside.len() + 1;
                body = Some(inside);
            }
            _ => {}
        }
        if matches!(token, ";" | "{" | "}") {
            start = at;
            items.push(Item {
                head,
                body,
                is_conditional,
            });
        }
    }
    items
}

fn class(item: &Item) -> Option<Class> {
    let at = item.head.iter().rposition(|&token| token == "class")?;
    let (name, inherited) = match item.head[at + 1..] {
        [name, ":", ref inherited @ ..] | [name, "final", ":", ref inherited @ ..] => {
            (name, inherited)
        }
        [name] => (name, &[][..]),
        _ => return None,
    };
    Some(Class {
        name: name.to_owned(),
        bases: bases(inherited),
        members: items(item.body?).iter().filter_map(function).collect(),
    })
}

/// Returns the base class names from a list such as `public A<T, U>, public caffe::B`.
fn bases(inherited: &[&str]) -> Vec<String> {
    let outside = without_arguments(inherited);
    let names = outside
        .split(|&token| token == ",")
        .filter_map(|base| base.last());
    names.map(|name| (*name).to_owned()).collect()
}

/// Removes the template arguments, which are the tokens inside `<>`.
fn without_arguments<'a>(tokens: &[&'a str]) -> Vec<&'a str> {
    let mut outside = Vec::new();
    let mut depth = 0_usize;
    for &token in tokens {
        match token {
            "<" => depth += 1,
            ">" => depth = depth.saturating_sub(1),
            _ if depth == 0 => outside.push(token),
            _ => {}
        }
    }
    outside
}

fn function(item: &Item) -> Option<Function> {
    // Start at `template`, because a macro without a `;` may come before the definition.
    let start = item.head.iter().rposition(|&token| token == "template");
    let head = &item.head[start.unwrap_or(0)..];
    let parameters = head.iter().position(|&token| token == "(")?;
    let (owner, name) = match without_arguments(&head[..parameters])[..] {
        [.., owner, ":", ":", name] => (Some(owner), name),
        [.., name] if is_word(name) => (None, name),
        _ => return None,
    };
    Some(Function {
        owner: owner.map(str::to_owned),
        name: name.to_owned(),
        body: item.body.map(<[&str]>::concat),
        is_conditional: item.is_conditional,
    })
}
