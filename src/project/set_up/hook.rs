//! Creates the pre-commit hook's configuration, and adds it to an existing file if that is safe without a YAML parser.

pub const CONFIG_NAME: &str = ".pre-commit-config.yaml";

/// The hook, as an item of the `repos` list.
pub const ITEM: &str = r"- repo: local
  hooks:
    - id: caffelint
      name: caffelint
      entry: caffelint check --hook
      language: system
      files: \.(prototxt|pt)$|(^|/)caffelint\.toml$
      always_run: true
      require_serial: true
      verbose: true
";

pub fn new_config() -> String {
    format!("repos:\n{}", indented_item("  ", "\n"))
}

/// Whether the configuration already has a caffelint hook that lints. The formatting hook does not count.
pub fn is_in(config: &str) -> bool {
    code_lines(config).any(|line| {
        let words = line.split([' ', '\'', '"', ',', '{', '}']);
        let words: Vec<_> = words.filter(|word| !word.is_empty()).collect();
        let is_ours = |pair: &[&str]| {
            let is_our_id = pair[0] == "id:" && pair[1].starts_with("caffelint");
            is_our_id && !pair[1].contains("fmt") || pair == ["caffelint", "check"]
        };
        words.windows(2).any(is_ours)
    })
}

/// Whether the configuration has a local hook that runs `caffelint check` without `--hook`.
pub fn misses_deletions(config: &str) -> bool {
    code_lines(config).any(|line| line.contains("entry: caffelint check"))
        && !code_lines(config).any(|line| line.contains("--hook"))
}

/// Whether any hook has `--gpu` or `--vram`. Those flags override the card in `caffelint.toml`.
pub fn names_a_card(config: &str) -> bool {
    code_lines(config).any(|line| line.contains("--vram") || line.contains("--gpu"))
}

/// Returns a top-level key that limits the files or the stages of all hooks, if the configuration has one.
pub fn narrowing_key(config: &str) -> Option<&'static str> {
    let keys = ["files:", "exclude:", "default_stages:"];
    keys.into_iter()
        .find(|key| code_lines(config).any(|line| line.starts_with(key)))
}

/// Returns the text to append to the configuration. Returns `None` unless the file ends with a plain `repos` list.
pub fn addition(config: &str) -> Option<String> {
    let mut lines = code_lines(config)
        .skip_while(|line| *line != "repos:")
        .skip(1);
    let (indent, first_key) = lines.next()?.split_once("- ")?;
    let is_in_list = |line: &str| {
        line.strip_prefix(indent)
            .is_some_and(|rest| rest.starts_with(' ') || rest.starts_with("- "))
    };
    let is_plain = first_key.trim_start().starts_with("repo:")
        && indent.bytes().all(|byte| byte == b' ')
        && lines.all(is_in_list);
    // Require a final line break. Without one, the last line may be in a YAML block scalar, and adding a break would
    // change its value.
    let line_end = if config.ends_with("\r\n") {
        "\r\n"
    } else {
        "\n"
    };
    (is_plain && config.ends_with('\n')).then(|| indented_item(indent, line_end))
}

fn indented_item(indent: &str, line_end: &str) -> String {
    ITEM.lines()
        .flat_map(|line| [indent, line, line_end])
        .collect()
}

/// Returns the lines of the configuration, without comments and empty lines.
fn code_lines(config: &str) -> impl Iterator<Item = &str> {
    config
        .trim_start_matches('\u{FEFF}')
        .lines()
        .map(|line| {
            line.split_once(" #")
                .map_or(line, |(code, _)| code)
                .trim_end()
        })
        .filter(|line| !line.is_empty() && !line.starts_with('#'))
}

#[cfg(test)]
mod tests {
    use super::*;

    const OTHER: &str = "repos:\n- repo: meta\n  hooks:\n  - id: identity\n";

    #[test]
    fn the_hook_is_added_in_the_lists_own_layout() {
        assert_eq!(addition(OTHER).unwrap(), ITEM);
        assert_eq!(
            addition("repos:\n-   repo: meta\n    hooks: []\n").unwrap(),
            ITEM
        );
        let wide = "fail_fast: true\r\nrepos: # ours\r\n\r\n    - repo: meta\r\n      hooks: []\r\n# end\r\n";
        assert!(
            addition(wide)
                .unwrap()
                .starts_with("    - repo: local\r\n      hooks:\r\n")
        );
    }

    #[test]
    fn nothing_is_added_where_the_end_is_not_the_lists() {
        for ending in ["fail_fast: true\n", "...\n", "---\n", "    name: a"] {
            assert_eq!(addition(&format!("{OTHER}{ending}")), None, "{ending}");
        }
        for config in [
            "",
            "repos: []\n",
            "repos:\n",
            "- repo: meta\n",
            "repos:\n  [\n - repo: a\n",
        ] {
            assert_eq!(addition(config), None, "{config}");
        }
    }

    #[test]
    fn only_a_hook_that_lints_counts() {
        assert!(is_in(&new_config()));
        assert!(is_in("hooks: [{id: 'caffelint-system'}]"));
        assert!(is_in("  entry: caffelint check --fix"));
        assert!(!is_in("  - id: caffelint-fmt\n  # - id: caffelint\n"));
    }
}
