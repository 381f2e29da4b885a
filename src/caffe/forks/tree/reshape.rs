//! Infers the shape of a layer's first top from the C++ code of its `Reshape` method.

use super::lineage::{CONVOLUTION, LOSS, Lineage, Member, NEURON};
use super::tokens::{self, is_word_character};

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Top {
    /// The top has the shape of the bottom at this index.
    Copy(usize),
    Scalar,
    Convolved,
}

pub fn first_top(lineage: &Lineage) -> Option<Top> {
    if reshapes_as_it_runs(lineage) {
        return None;
    }
    let top = shaped_from(lineage, 0)?;
    if top == Top::Convolved && !convolves_as_usual(lineage) {
        return None;
    }
    Some(top)
}

/// Infers the top's shape from the `Reshape` method of the class at index `start`.
fn shaped_from(lineage: &Lineage, start: usize) -> Option<Top> {
    let (place, body) = match lineage.member_from(start, "Reshape") {
        Member::Plain(place, body) => (place, body),
        Member::Inherited => return stock_top(lineage.root),
        Member::Unclear => return None,
    };
    let class = lineage.name_at(place);
    if class == LOSS || class == CONVOLUTION {
        return stock_top(class);
    }
    let statement = only_statement_on_top(body)?;
    if let Some(index) = copied_bottom(statement) {
        return Some(Top::Copy(index));
    }
    let (base, _) = statement
        .strip_suffix(">::Reshape(bottom,top);")?
        .split_once('<')?;
    let base = lineage.place_of(base).filter(|&base| base > place)?;
    shaped_from(lineage, base)
}

fn stock_top(class: &str) -> Option<Top> {
    match class {
        NEURON => Some(Top::Copy(0)),
        LOSS => Some(Top::Scalar),
        CONVOLUTION => Some(Top::Convolved),
        _ => None,
    }
}

/// Searches the C++ `body` of a layer's method for the only statement that can reshape the first top. Returns `None` if
/// there are several, or if the method can return early or reshape a bottom.
fn only_statement_on_top(body: &str) -> Option<&str> {
    if body.contains("return") || reshapes(body, "bottom[") {
        return None;
    }
    let mut on_top = statements(body)
        .into_iter()
        .filter(|statement| !statement.starts_with("CHECK") && may_change_first_top(statement));
    let first = on_top.next()?;
    on_top.next().is_none().then_some(first)
}

/// Splits a body into its top-level statements. An `if` or a loop counts as one statement, including its body.
fn statements(body: &str) -> Vec<&str> {
    let mut statements = Vec::new();
    let mut depth = 0_usize;
    let mut start = 0;
    let mut end = 0;
    for token in tokens::tokens(body) {
        end += token.len();
        match token {
            "(" | "{" => depth += 1,
            ")" | "}" => depth = depth.saturating_sub(1),
            _ => {}
        }
        if depth == 0 && matches!(token, ";" | "}") {
            statements.extend(body.get(start..end));
            start = end;
        }
    }
    if start == body.len() {
        statements
    } else {
        vec![body]
    }
}

fn may_change_first_top(statement: &str) -> bool {
    const HARMLESS: [&str; 7] = [
        ".size()",
        "[1]",
        "[2]",
        "[0]->count(",
        "[0]->shape(",
        "[0]->ShareData(",
        "[0]->ShareDiff(",
    ];
    statement.match_indices("top").any(|(at, word)| {
        let after = &statement[at + word.len()..];
        !after.starts_with(is_word_character)
            && !HARMLESS.iter().any(|use_| after.starts_with(use_))
    })
}

fn copied_bottom(statement: &str) -> Option<usize> {
    let forms = [
        ("top[0]->ReshapeLike(*bottom[", "]);"),
        ("top[0]->ReshapeLike(*(bottom[", "]));"),
        ("top[0]->Reshape(bottom[", "]->shape());"),
    ];
    forms.iter().find_map(|(before, after)| {
        let index = statement.strip_prefix(before)?.strip_suffix(after)?;
        index.parse().ok()
    })
}

/// Whether the body calls `Reshape` on an element of a blob vector. `start` is `"top["` or `"bottom["`.
fn reshapes(body: &str, start: &str) -> bool {
    let mut uses = body.split(start).skip(1);
    uses.any(|rest| {
        rest.split_once(']')
            .is_some_and(|(_, after)| after.starts_with("->Reshape"))
    })
}

/// Whether the layer reshapes a top in its forward pass. Some layers know the real shape only after they see the data.
fn reshapes_as_it_runs(lineage: &Lineage) -> bool {
    let forwards = lineage
        .functions()
        .filter(|function| function.name.starts_with("Forward"));
    forwards
        .filter_map(|function| function.body.as_deref())
        .any(|body| reshapes(body, "top["))
}

/// Whether the layer computes its output size like a standard Convolution. Subclasses of `BaseConvolutionLayer` choose
/// both the direction (convolution or deconvolution) and the size formula, so both are checked.
fn convolves_as_usual(lineage: &Lineage) -> bool {
    let has_usual_set_up = match lineage.member("LayerSetUp") {
        Member::Plain(place, _) => lineage.name_at(place) == CONVOLUTION,
        Member::Inherited => true,
        Member::Unclear => false,
    };
    let is_forwards = matches!(
        lineage.member("reverse_dimensions"),
        Member::Plain(_, "returnfalse;")
    );
    let has_usual_size = matches!(lineage.member("compute_output_shape"),
        Member::Plain(_, body) if has_usual_formula(body));
    has_usual_set_up && is_forwards && has_usual_size
}

/// Whether the code computes `(size + 2 * pad - kernel) / stride + 1`. The variable names only need to contain "pad"
/// and "stride".
fn has_usual_formula(body: &str) -> bool {
    let is_one_term = |term: &str| !term.contains(['+', '-', '*', '/', '%', '?']);
    let is_formula = |statement: &str| {
        let (size, rest) = statement.split_once("+2*")?;
        let (pad, rest) = rest.split_once('-')?;
        let (kernel, rest) = rest.split_once(")/")?;
        let stride = rest.trim_end_matches(')').strip_suffix("+1")?;
        let is_cast = ["ceil", "float", "double"]
            .iter()
            .any(|word| size.contains(word));
        let has_names = pad.contains("pad") && stride.contains("stride");
        Some(!is_cast && has_names && [pad, kernel, stride].into_iter().all(is_one_term))
    };
    let body = body.replace("this->", "");
    body.split(';')
        .any(|statement| is_formula(statement) == Some(true))
}
