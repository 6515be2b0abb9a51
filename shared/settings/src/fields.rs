//! Reads one entry of `sources` or `destinations`, with errors that name the field.

use serde::de::DeserializeOwned;
use serde_json::{Map, Value};

pub type Fields = Map<String, Value>;

#[derive(Debug, thiserror::Error)]
#[error("{0}")]
pub struct BadSetting(pub String);

impl BadSetting {
    pub fn new(field: &str, problem: impl std::fmt::Display) -> Self {
        Self(format!("{field}: {problem}"))
    }

    pub fn within(self, entry: &str) -> Self {
        Self::new(entry, self.0)
    }
}

/// Terraform writes an unset field as null, which counts as absent.
pub fn parse<T: DeserializeOwned>(mut fields: Fields) -> Result<T, BadSetting> {
    fields.retain(|_, value| !value.is_null());
    serde_path_to_error::deserialize(Value::Object(fields))
        .map_err(|error| BadSetting(error.to_string()))
}

/// The row of `table` that the field `field` names.
pub fn choose<T: Copy>(field: &str, wanted: &str, table: &[(&str, T)]) -> Result<T, BadSetting> {
    let row = table.iter().find(|(name, _)| wanted == *name);
    row.map(|(_, value)| *value).ok_or_else(|| {
        let known: Vec<&str> = table.iter().map(|(name, _)| *name).collect();
        BadSetting::new(field, format_args!("{wanted:?} is not one of {}", known.join(", ")))
    })
}
