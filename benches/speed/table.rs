//! Prints rows as they come, in Markdown. A figure that was not measured is NaN, and shows as a dash.

pub struct Table<const N: usize> {
    rows: Vec<[f64; N]>,
}

impl<const N: usize> Table<N> {
    pub fn new(title: &str, columns: [&str; N]) -> Self {
        println!("\n| {title} | {} |\n|{}", columns.join(" | "), "---|".repeat(N + 1));
        Self { rows: Vec::new() }
    }

    pub fn row(&mut self, name: &str, figures: [f64; N]) {
        let three_digits = |figure: f64| match figure {
            _ if figure.is_nan() => "-".to_owned(),
            _ => format!("{figure:.*}", 2usize.saturating_sub(figure.log10().max(0.0) as usize)),
        };
        println!("| {name} | {} |", figures.map(three_digits).join(" | "));
        self.rows.push(figures);
    }

    pub fn end_with_means(mut self) {
        let mean =
            |column: usize| (self.rows.iter().map(|row| row[column].ln()).sum::<f64>() / self.rows.len() as f64).exp();
        self.row("Geometric mean", std::array::from_fn(mean));
    }
}
