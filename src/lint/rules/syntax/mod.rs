pub(super) mod file_encoding;
mod foreign_comment;
mod invalid_directive;
mod invalid_escape;
mod pasted_character;
mod syntax_error;
pub(super) mod template_placeholder;
mod unbalanced_brace;
pub(super) mod unused_suppression;
mod wrong_file;

pub static RULES: &[&super::Rule] = &[
    &file_encoding::RULE,
    &foreign_comment::RULE,
    &invalid_directive::RULE,
    &invalid_escape::RULE,
    &pasted_character::RULE,
    &syntax_error::RULE,
    &template_placeholder::RULE,
    &unbalanced_brace::RULE,
    &unused_suppression::RULE,
    &wrong_file::RULE,
];
