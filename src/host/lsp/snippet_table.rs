//! Reads `grammar/snippets.txt`, and renders a snippet for the editor.

use crate::text::syntax::literal;

pub struct Snippet {
    pub label: &'static str,
    /// The prefix for the names of new layers. `None` for the solver snippet.
    pub stem: Option<&'static str>,
    pub summary: &'static str,
    body: Vec<&'static str>,
}

pub fn all() -> Vec<Snippet> {
    let mut snippets: Vec<Snippet> = Vec::new();
    for line in include_str!("../../../grammar/snippets.txt").lines() {
        if let Some((head, summary)) = line
            .strip_prefix('[')
            .and_then(|line| line.split_once("] "))
        {
            let (label, stem) = head.split_once(' ').unzip();
            snippets.push(Snippet {
                label: label.unwrap_or(head),
                stem,
                summary,
                body: Vec::new(),
            });
        } else if let Some(snippet) = snippets.last_mut().filter(|_| !line.is_empty()) {
            snippet.body.push(line);
        }
    }
    snippets
}

pub struct Style {
    /// One level of indentation.
    pub indent: String,
    /// The text to insert between two lines.
    pub line_break: String,
    /// True for LSP snippet syntax, and false for plain text.
    pub has_tab_stops: bool,
}

impl Snippet {
    pub fn layer_types(&self) -> impl Iterator<Item = &'static str> {
        let types = self
            .body
            .iter()
            .filter_map(|line| line.strip_prefix("  type: "));
        types.map(|name| name.trim_matches('"'))
    }

    /// Renders the snippet with `values` in its placeholders. A line whose placeholder has no value
    /// is left out.
    pub fn text(&self, style: &Style, values: &[(&str, &str)]) -> String {
        let mut stops = Vec::new();
        let mut fill = |line: &'static str| {
            let code = line.trim_start();
            let mut text = style.indent.repeat((line.len() - code.len()) / 2);
            let Some((before, rest)) = code.split_once('<') else {
                return Some(text + code);
            };
            let (blank, after) = rest.split_once('>')?;
            let (key, value) = match blank.split_once('=') {
                Some(given) => given,
                None => *values.iter().find(|(key, _)| *key == blank)?,
            };
            let quoted = literal::quote(value);
            let value = &quoted[1..quoted.len() - 1];
            text += before;
            match stops.iter().position(|known| *known == key) {
                _ if !style.has_tab_stops => text += value,
                Some(earlier) => text += &format!("${{{}}}", earlier + 1),
                None => {
                    stops.push(key);
                    text += &format!("${{{}:{}}}", stops.len(), escaped(value));
                }
            }
            Some(text + after)
        };
        let lines = Vec::from_iter(self.body.iter().filter_map(|line| fill(line)));
        lines.join(&style.line_break)
    }
}

fn escaped(text: &str) -> String {
    text.replace('\\', r"\\")
        .replace('$', r"\$")
        .replace('}', r"\}")
}
