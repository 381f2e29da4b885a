mod duplicate_field;
mod incomplete_schema;
mod legacy_format;
pub(super) mod legacy_input;
mod missing_field;
mod unknown_enum_value;
mod unknown_field;
mod wrong_value_type;

pub static RULES: &[&super::Rule] = &[
    &duplicate_field::RULE,
    &incomplete_schema::RULE,
    &legacy_format::RULE,
    &legacy_input::RULE,
    &missing_field::RULE,
    &unknown_enum_value::RULE,
    &unknown_field::RULE,
    &wrong_value_type::RULE,
];
