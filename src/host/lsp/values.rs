//! Short descriptions of filler types, learning-rate policies, solver types and enum values.

use crate::text::schema::{FieldKind, FieldType};

/// Returns the rows of `grammar/values.tsv`: a field or enum name, a value, and the value's
/// meaning.
fn rows() -> impl Iterator<Item = [&'static str; 3]> {
    let lines = include_str!("../../../grammar/values.tsv").lines().skip(1);
    lines.filter_map(|line| Vec::from_iter(line.split('\t')).try_into().ok())
}

pub fn meaning(field: &FieldType, value: &str) -> Option<&'static str> {
    let key = key_of(field);
    rows()
        .find(|&[of, known, _]| of == key && known == value)
        .map(|[.., meaning]| meaning)
}

/// Returns the field's key in the table. An enum uses its short name, because many messages declare
/// the same enum, such as `Engine`.
fn key_of(field: &FieldType) -> String {
    match field.kind {
        FieldKind::Enum(known) => known.name.rsplit('.').next().unwrap_or_default().to_owned(),
        _ => format!("{}.{}", field.owner, field.name),
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::caffe::forks::Dialect;
    use crate::caffe::model::Solver;
    use crate::text::schema::union;

    #[test]
    fn every_filler_policy_and_solver_type_has_a_meaning() {
        for dialect in Dialect::all() {
            for (owner, name, values) in [
                ("FillerParameter", "type", &dialect.fillers[..]),
                ("SolverParameter", "lr_policy", &dialect.policies),
                ("SolverParameter", "type", &Solver::TYPES),
            ] {
                let field = union::schema().field(owner, name).unwrap();
                for value in values {
                    assert!(meaning(field, value).is_some(), "{value}");
                }
            }
        }
    }

    #[test]
    fn every_row_is_of_a_field_or_of_an_enums_value() {
        for [of, value, _] in rows() {
            let takes_it = |field: &FieldType| match field.kind {
                FieldKind::Enum(known) => known.names().any(|name| name == value),
                _ => true,
            };
            let mut fields = union::schema().fields();
            assert!(
                fields.any(|field| key_of(field) == of && takes_it(field)),
                "{of} {value}"
            );
        }
    }
}
