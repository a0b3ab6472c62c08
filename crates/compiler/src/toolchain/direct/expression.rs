//! The operands that are numbers: sums of constants and addresses.

/// A byte of an input section, by that section's index.
#[derive(Debug, Clone, Copy)]
pub struct Place {
    pub section: usize,
    pub offset: u32,
}

/// What the names in an expression mean where it stands.
pub trait Scope {
    fn here(&self) -> Place;
    fn constant(&self, name: &str) -> Option<i64>;
    /// The name under which a label is kept. For one such as `1f`, that differs from place to place.
    fn label(&self, name: &str) -> String;
}

pub enum Address {
    Label(String),
    Place(Place),
}

#[derive(Default)]
pub struct Expression {
    constant: i64,
    /// Each is added times its factor, which is 1 or -1.
    addresses: Vec<(i64, Address)>,
    part: Part,
}

#[derive(Default, Clone, Copy, PartialEq, Eq)]
enum Part {
    #[default]
    Whole,
    /// `%hi`, which makes up for the sign of the low part.
    High,
    Low,
}

impl Expression {
    pub fn parse(text: &str, scope: &impl Scope) -> Option<Self> {
        for (opening, part) in [("%hi(", Part::High), ("%lo(", Part::Low), ("(", Part::Whole)] {
            if let Some(inner) = text.strip_prefix(opening) {
                return Some(Self { part, ..Self::parse(inner.strip_suffix(')')?, scope)? });
            }
        }
        let (mut sum, mut sign) = (Self::default(), 1);
        for piece in text.split_inclusive(['+', '-']) {
            let term = piece.trim_end_matches(['+', '-']).trim();
            match product(term, scope) {
                Some(value) => sum.constant = sum.constant.checked_add(sign * value)?,
                None if term == "." => sum.addresses.push((sign, Address::Place(scope.here()))),
                None if term.is_empty() && sign == 1 => {}
                None => sum.addresses.push((sign, Address::Label(scope.label(term)))),
            }
            sign = if piece.ends_with('-') { -1 } else { 1 };
        }
        Some(sum)
    }

    pub fn relative_to(mut self, place: Place) -> Self {
        self.addresses.push((-1, Address::Place(place)));
        self
    }

    /// There is none if it depends on an address.
    pub fn as_constant(&self) -> Option<i64> {
        self.value(|_| None)
    }

    pub fn value(&self, address_of: impl Fn(&Address) -> Option<u32>) -> Option<i64> {
        let mut sum = self.constant;
        for (sign, address) in &self.addresses {
            sum += sign * i64::from(address_of(address)?);
        }
        let low = sum << 52 >> 52;
        Some(match self.part {
            Part::Whole => sum,
            Part::High => (sum - low) >> 12 & 0xf_ffff,
            Part::Low => low,
        })
    }
}

/// The value of a term that has only constants.
fn product(term: &str, scope: &impl Scope) -> Option<i64> {
    if let Some(digits) = term.strip_prefix("0x") {
        return i64::from_str_radix(digits, 16).ok();
    }
    if let Some((left, right)) = term.split_once(" * ") {
        return product(left, scope)?.checked_mul(product(right, scope)?);
    }
    if let Some((left, right)) = term.split_once(" << ") {
        return product(left, scope)?.checked_shl(right.parse().ok()?);
    }
    term.parse().ok().or_else(|| scope.constant(term))
}
