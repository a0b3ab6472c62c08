//! One dimension of a sweep.

use serde::{Deserialize, Serialize};
use serde_json::Value;
use ventus_base::Error;
use ventus_machine::find_key;

/// A key of the machine, and the values to try.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Axis {
    pub key: String,
    pub values: Vec<Value>,
}

impl Axis {
    /// A value that the key cannot take is kept, since its points then say why they cannot run.
    pub fn parse(key: &str, list: &str) -> Result<Self, Error> {
        let key = find_key(key)?;
        let mut values = Vec::new();
        for text in list.split(',').map(|text| text.trim().to_ascii_lowercase()) {
            let value = match key.domain.parse(&text) {
                _ if text.is_empty() => return Err(Error::new("expected KEY=A,B,C with no empty value")),
                Ok(code) => serde_json::to_value(key.domain.show(code)).map_err(Error::new)?,
                Err(_) => text.parse::<i64>().map_or(Value::String(text), Value::from),
            };
            if !values.contains(&value) {
                values.push(value);
            }
        }
        Ok(Self { key: key.name.to_owned(), values })
    }
}

/// Spells a value as `--set` takes it, which for a string is without quotes.
pub(crate) fn value_text(value: &Value) -> String {
    value.as_str().map_or_else(|| value.to_string(), str::to_owned)
}
