use std::io::{self, Write};

use textwrap::core::display_width;

use super::inert;

/// Writes rows in aligned columns. The columns from index `first_number` on are right-aligned.
pub fn write<const N: usize>(
    out: &mut dyn Write,
    indent: &str,
    rows: &[[String; N]],
    first_number: usize,
) -> io::Result<()> {
    const WIDEST: usize = 60;
    let widths: [usize; N] = std::array::from_fn(|column| {
        rows.iter()
            .map(|row| display_width(&inert(&row[column])))
            .max()
            .unwrap_or(0)
            .min(WIDEST)
    });
    for row in rows {
        let mut line = indent.to_owned();
        for (column, cell) in row.iter().map(|cell| inert(cell)).enumerate() {
            let padding = " ".repeat(widths[column].saturating_sub(display_width(&cell)));
            line.extend(if column < first_number {
                [&*cell, &padding, "  "]
            } else {
                [&padding, &*cell, "  "]
            });
        }
        writeln!(out, "{}", line.trim_end())?;
    }
    Ok(())
}
