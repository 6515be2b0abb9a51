//! Which messages a destination wants.

use wildmatch::WildMatch;

/// A list that is absent lets everything through.
#[derive(Clone, Copy, Debug, Default)]
pub struct Filter<'a> {
    pub sources: Option<&'a [String]>,
    /// Patterns in which `*` stands for any text.
    pub types: Option<&'a [String]>,
}

impl Filter<'_> {
    pub fn accepts_source(&self, source: &str) -> bool {
        self.sources.is_none_or(|names| names.iter().any(|name| name == source))
    }

    pub fn accepts(&self, source: &str, message_type: &str) -> bool {
        let fits =
            |pattern: &String| WildMatch::new_case_insensitive(pattern).matches(message_type);
        self.accepts_source(source) && self.types.is_none_or(|patterns| patterns.iter().any(fits))
    }
}
