//! Prints the tables of `docs/timing.md` from the RTL's measurements, and draws its plot.
//! Upstream's own launches are among them if `VENTUS_UPSTREAM` is set.

#[path = "../tests/timing/measurements.rs"]
mod measurements;

use std::{env, fs, io};

use ventus_emu::Options;
use ventus_machine::PRESETS;

use measurements::Measurement;

const MENDED: [(&str, &str); 7] = [
    ("flush_at_group_end", "false"),
    ("l1d_repeats_flush", "false"),
    ("l2_sweep_overrun", "false"),
    ("reset_wait", "false"),
    ("l1i_fills_one_way", "false"),
    ("l1d_replacement", "lru"),
    ("l2_tracked_writes_leak", "false"),
];

struct Point {
    measurement: Measurement,
    rtl: u64,
    ours: u64,
}

fn main() -> io::Result<()> {
    let has_upstream = env::var_os("VENTUS_UPSTREAM").is_some();
    let at_hand = measurements::all().into_iter().filter(|measurement| has_upstream || !measurement.is_upstreams());
    let points: Vec<_> = at_hand
        .filter_map(|measurement| Some(Point { rtl: measurement.cycles?, ours: measurement.our_cycles(), measurement }))
        .collect();
    print_errors(&points);
    print_savings(&points);
    fs::write(concat!(env!("CARGO_MANIFEST_DIR"), "/docs/accuracy.svg"), plot(&points))
}

fn on<'a>(machine: &'a str, points: &'a [Point]) -> impl Iterator<Item = &'a Point> {
    points.iter().filter(move |point| point.measurement.machine == machine)
}

fn percent_change(from: u64, to: u64) -> f64 {
    100.0 * (to as f64 - from as f64) / from as f64
}

/// The count, mean and greatest of some percentages.
fn summary(values: impl Iterator<Item = f64>) -> (usize, f64, f64) {
    let values: Vec<_> = values.collect();
    (values.len(), values.iter().sum::<f64>() / values.len() as f64, values.iter().copied().fold(0.0, f64::max))
}

fn print_errors(points: &[Point]) {
    let mut machines: Vec<_> = points.iter().map(|point| point.measurement.machine.as_str()).collect();
    machines.sort_unstable();
    machines.dedup();
    println!("| Machine | Launches | Exact | Mean error | Worst error |\n|---|---|---|---|---|");
    for machine in machines {
        let (count, mean, worst) =
            summary(on(machine, points).map(|point| percent_change(point.rtl, point.ours).abs()));
        let exact = on(machine, points).filter(|point| point.ours == point.rtl).count();
        println!("| `{machine}` | {count} | {exact} | {mean:.2}% | {worst:.2}% |");
    }

    println!("\n| RTL | Launches | Moved by over 1% | Mean change | Largest |\n|---|---|---|---|---|");
    for (preset, _) in PRESETS {
        let change = |point: &Point| Some(percent_change(point.rtl, point.measurement.from_random_state?).abs());
        let (count, mean, largest) = summary(on(preset, points).filter_map(change));
        let moved = on(preset, points).filter_map(change).filter(|&change| change > 1.0).count();
        println!("| `{preset}` | {count} | {moved} | {mean:.1}% | {largest:.0}% |");
    }
}

fn print_savings(points: &[Point]) {
    println!("\n| Setting | {} |\n|---|---|---|", PRESETS.map(|(preset, _)| format!("`{preset}`")).join(" | "));
    for (key, value) in MENDED {
        let cells = PRESETS.map(|(preset, _)| {
            let options = Options::default().machine(preset).unwrap().set(key, value).unwrap();
            let saving =
                |point: &Point| -percent_change(point.ours, measurements::cycles(&point.measurement.chain, &options));
            let (_, mean, best) = summary(on(preset, points).map(saving));
            if best > 0.0 { format!("{mean:.1}%, at best {best:.0}%") } else { "none".to_owned() }
        });
        println!("| `{key} = {value}` | {} |", cells.join(" | "));
    }
}

/// Ours against the RTL's, on logarithmic axes.
fn plot(points: &[Point]) -> String {
    const DECADES: std::ops::RangeInclusive<u32> = 2..=6;
    const PIXELS_PER_DECADE: f64 = 90.0;
    let (left, bottom, side) = (80.0, 380.0, PIXELS_PER_DECADE * f64::from(DECADES.end() - DECADES.start()));
    let (right, top) = (left + side, bottom - side);
    let offset = |cycles: u64| PIXELS_PER_DECADE * ((cycles as f64).log10() - f64::from(*DECADES.start()));
    let text =
        |x: f64, y: f64, attributes: &str, text: &str| format!("<text x='{x}' y='{y}' {attributes}>{text}</text>");

    let mut svg = vec![
        "<svg xmlns='http://www.w3.org/2000/svg' width='480' height='430' font-family='sans-serif' font-size='13'>"
            .into(),
        "<rect width='100%' height='100%' fill='white'/>".into(),
        format!("<path d='M{left} {bottom}L{right} {top}' stroke='#999'/>"),
        text(left + side / 2.0, bottom + 40.0, "text-anchor='middle'", "the RTL's cycles"),
        text(-(top + side / 2.0), 18.0, "text-anchor='middle' transform='rotate(-90)'", "our cycles"),
    ];
    for cycles in DECADES.map(|decade| 10u64.pow(decade)) {
        let (x, y) = (left + offset(cycles), bottom - offset(cycles));
        svg.push(format!("<path d='M{x} {top}V{bottom}M{left} {y}H{right}' stroke='#ddd'/>"));
        svg.push(text(x, bottom + 18.0, "text-anchor='middle'", &cycles.to_string()));
        svg.push(text(left - 6.0, y + 4.0, "text-anchor='end'", &cycles.to_string()));
    }
    let series = [(PRESETS[0].0, "#0072b2", 5), (PRESETS[1].0, "#e69f00", 3), ("other shapes", "#000", 1)];
    for (index, (name, colour, radius)) in series.into_iter().enumerate() {
        let circle = |x: f64, y: f64| format!("<circle cx='{x:.1}' cy='{y:.1}' r='{radius}'/>");
        let legend_y = top + 20.0 * (index + 1) as f64;
        svg.extend([text(left + 30.0, legend_y + 4.0, "", name), format!("<g fill='none' stroke='{colour}'>")]);
        svg.push(circle(left + 18.0, legend_y));
        for Point { measurement, rtl, ours } in points {
            if PRESETS.iter().position(|&(preset, _)| preset == measurement.machine).unwrap_or(PRESETS.len()) == index {
                svg.push(circle(left + offset(*rtl), bottom - offset(*ours)));
            }
        }
        svg.push("</g>".into());
    }
    svg.join("\n") + "\n</svg>\n"
}
