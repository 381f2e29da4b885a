use std::env;
use std::io::{self, IsTerminal};

use crate::report::Terminal;

pub fn of_stdout() -> Terminal {
    let is_terminal = io::stdout().is_terminal();
    let is_refused = env::var_os("NO_COLOR").is_some_and(|value| !value.is_empty())
        || env::var_os("TERM").is_some_and(|name| name == "dumb");
    let size = if is_terminal {
        terminal_size::terminal_size()
    } else {
        None
    };
    Terminal {
        has_colour: is_terminal && !is_refused,
        width: size.map_or(120, |(width, _)| usize::from(width.0).clamp(40, 160)),
    }
}
