//! The secrets of one local stack.

use std::collections::BTreeMap;

use anyhow::{Result, anyhow};
use base64::{Engine, prelude::BASE64_STANDARD};

/// By the secret's name.
pub struct Keys(pub BTreeMap<String, String>);

pub fn new_secret() -> Result<String> {
    let mut bytes = [0; 24];
    getrandom::fill(&mut bytes).map_err(|error| anyhow!("no random bytes: {error}"))?;
    Ok(format!("whsec_{}", BASE64_STANDARD.encode(bytes)))
}

impl Keys {
    /// For the stand-ins, which start before the stack, and for the `more` that a caller names.
    pub fn generate(more: &[&str]) -> Result<Self> {
        let names = ["api-key", "destination/app", "source/swipelux"].iter().chain(more);
        names.map(|name| Ok((name.to_string(), new_secret()?))).collect::<Result<_>>().map(Self)
    }
}
