//! Reads piglit's OpenCL program tests: a `[config]` section and `[test]` sections, alone or in a source's comment.

use std::collections::BTreeMap;

/// Keys with their values. A test's follow those of the config, which they override.
#[derive(Clone, Default)]
pub struct Section(Vec<(String, String)>);

#[derive(Clone, Copy)]
pub struct Scalar {
    pub bytes: usize,
    pub is_float: bool,
}

#[derive(Clone, Copy)]
pub enum Tolerance {
    Absolute(f64),
    Ulps(f64),
}

pub struct Data {
    pub is_buffer: bool,
    pub scalar: Scalar,
    /// `None` pads a vector of three.
    pub elements: Vec<Option<u64>>,
    pub is_null: bool,
    pub tolerance: Tolerance,
}

/// The config, and the tests.
pub fn sections(file: &str) -> (Section, Vec<Section>) {
    let text = file.split_once("/*!").map_or(file, |(_, comment)| comment.split("!*/").next().unwrap());
    let lines: Vec<_> = text.lines().map(|line| line.split('#').next().unwrap().trim()).collect();
    let (mut config, mut tests) = (Section::default(), Vec::new());
    for line in lines.join("\n").replace("\\\n", " ").lines() {
        match line.split_once(':') {
            Some((key, value)) => {
                tests.last_mut().unwrap_or(&mut config).0.push((key.trim().into(), value.trim().into()))
            }
            None if line == "[test]" => tests.push(config.clone()),
            None => {}
        }
    }
    (config, tests)
}

impl Section {
    pub fn get(&self, key: &str) -> Option<&str> {
        self.0.iter().rfind(|entry| entry.0 == key).map(|entry| entry.1.as_str())
    }

    /// Empty if there is no such key.
    pub fn sizes(&self, key: &str) -> Vec<u32> {
        let dimensions = self.get("dimensions").map_or(1, |count| count.parse().unwrap());
        self.get(key)
            .unwrap_or_default()
            .split_whitespace()
            .take(dimensions)
            .map_while(|size| size.parse().ok())
            .collect()
    }

    /// `key` is `arg_in` or `arg_out`.
    pub fn arguments(&self, key: &str) -> BTreeMap<usize, Data> {
        let values =
            self.0.iter().filter(|entry| entry.0 == key).map(|entry| entry.1.split_whitespace().collect::<Vec<_>>());
        values.map(|words| (words[0].parse().unwrap(), Data::parse(&words[1..]))).collect()
    }
}

impl Data {
    fn parse(words: &[&str]) -> Self {
        let is_buffer = words[0] == "buffer";
        let (ty, rest) = words[usize::from(is_buffer)..].split_first().unwrap();
        let (ty, length) =
            ty.split_once('[').map_or((*ty, 1), |(ty, length)| (ty, length.trim_end_matches(']').parse().unwrap()));
        let name = ty.trim_end_matches(|c: char| c.is_ascii_digit());
        let width: usize = ty[name.len()..].parse().unwrap_or(1);
        let bytes = match name.trim_start_matches('u') {
            "char" => 1,
            "short" | "half" => 2,
            "int" | "float" => 4,
            _ => 8,
        };
        let scalar = Scalar { bytes, is_float: matches!(name, "half" | "float" | "double") };
        let (values, tolerance) =
            rest.split_at(rest.iter().position(|&word| word == "tolerance").unwrap_or(rest.len()));
        let tolerance = match tolerance {
            [_, ulps, "ulp"] => Tolerance::Ulps(ulps.parse().unwrap()),
            [_, bound] => Tolerance::Absolute(bound.parse().unwrap()),
            _ => Tolerance::Absolute(0.0),
        };
        let is_null = values == ["NULL"];
        let mut values =
            values.iter().filter(|&&word| !["repeat", "NULL"].contains(&word)).map(|word| scalar.parse(word)).cycle();
        let room = width.next_power_of_two();
        let elements =
            (0..length * room).map(|index| if index % room < width { values.next() } else { None }).collect();
        Self { is_buffer, scalar, elements, is_null, tolerance }
    }

    pub fn bytes(&self) -> Vec<u8> {
        self.elements
            .iter()
            .flat_map(|bits| bits.unwrap_or(0).to_le_bytes().into_iter().take(self.scalar.bytes))
            .collect()
    }

    /// The first element that is further from what is expected than the tolerance.
    pub fn difference(&self, found: &[u8]) -> Option<String> {
        let Scalar { bytes, is_float } = self.scalar;
        let found = found.chunks(bytes).map(|bytes| bytes.iter().rfold(0, |high, &low| high << 8 | u64::from(low)));
        self.elements.iter().zip(found).enumerate().find_map(|(index, (&expected, found))| {
            let expected = expected.filter(|&expected| expected != found)?;
            let [wanted, got, next] = [expected, found, expected + 1].map(|bits| self.scalar.value(bits));
            let bound = match self.tolerance {
                Tolerance::Absolute(bound) => bound,
                Tolerance::Ulps(ulps) => ulps * (next - wanted).abs(),
            };
            let gap = if is_float { (wanted - got).abs() } else { expected.abs_diff(found) as f64 };
            let agrees = gap == 0.0 || gap <= bound || wanted.is_nan() && got.is_nan();
            (!agrees).then(|| format!("element {index} is {got:e} ({found:#x}), not {wanted:e} ({expected:#x})"))
        })
    }
}

impl Scalar {
    fn value(self, bits: u64) -> f64 {
        match (self.is_float, self.bytes) {
            (false, _) => bits as f64,
            (_, 8) => f64::from_bits(bits),
            (_, 4) => f32::from_bits(bits as u32).into(),
            _ => half::f16::from_bits(bits as u16).into(),
        }
    }

    fn parse(self, text: &str) -> u64 {
        let text = text.to_ascii_lowercase();
        let (sign, magnitude) = text.strip_prefix('-').map_or((1, text.as_str()), |magnitude| (-1, magnitude));
        let hexadecimal = magnitude.strip_prefix("0x");
        if !self.is_float {
            let magnitude = hexadecimal.map_or_else(|| magnitude.parse(), |digits| i128::from_str_radix(digits, 16));
            return (sign * magnitude.unwrap()) as u64 & u64::MAX >> (64 - 8 * self.bytes);
        }
        let magnitude = hexadecimal.map_or_else(
            || magnitude.parse().unwrap(),
            |digits| {
                let (digits, exponent) = digits.split_once('p').unwrap_or((digits, "0"));
                let (whole, fraction) = digits.split_once('.').unwrap_or((digits, ""));
                let significand = u64::from_str_radix(&format!("{whole}{fraction}"), 16).unwrap();
                libm::ldexp(significand as f64, exponent.parse::<i32>().unwrap() - 4 * fraction.len() as i32)
            },
        );
        let value = if sign < 0 { -magnitude } else { magnitude };
        match self.bytes {
            8 => value.to_bits(),
            4 => (value as f32).to_bits().into(),
            _ => half::f16::from_f64(value).to_bits().into(),
        }
    }
}
