//! Lines up the cells of a table.

use super::printable;

#[derive(Clone, Copy)]
pub enum Align {
    Left,
    Right,
}

/// The last cell of a row is free text, which runs on and widens no column.
pub fn columns(rows: &[Vec<String>], align: impl Fn(usize) -> Align) -> String {
    let mut widths = Vec::new();
    for (_, cells) in rows.iter().filter_map(|row| row.split_last()) {
        widths.resize(widths.len().max(cells.len()), 0);
        widths.iter_mut().zip(cells).for_each(|(width, cell)| *width = cell.chars().count().max(*width));
    }
    let mut text = String::new();
    for (free, cells) in rows.iter().filter_map(|row| row.split_last()) {
        let padded = cells.iter().zip(&widths).enumerate().map(|(column, (cell, &width))| match align(column) {
            Align::Left => format!("{cell:<width$}  "),
            Align::Right => format!("{cell:>width$}  "),
        });
        text += printable(&(padded.collect::<String>() + free).replace(['\n', '\t'], " ")).trim_end();
        text.push('\n');
    }
    text
}
