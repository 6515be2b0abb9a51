//! Builds the expressions of one request, and collects their placeholders.

use std::collections::HashMap;

use aws_sdk_dynamodb::types::AttributeValue;

use super::item::Item;

#[derive(Default)]
pub struct ExpressionBuilder {
    names: HashMap<String, String>,
    values: Item,
}

impl ExpressionBuilder {
    fn name(&mut self, attribute: &str) -> String {
        let placeholder = format!("#{attribute}");
        self.names.insert(placeholder.clone(), attribute.to_owned());
        placeholder
    }

    fn value(&mut self, value: AttributeValue) -> String {
        let placeholder = format!(":v{}", self.values.len());
        self.values.insert(placeholder.clone(), value);
        placeholder
    }

    pub fn compare(&mut self, attribute: &str, operator: &str, value: AttributeValue) -> String {
        format!("{} {operator} {}", self.name(attribute), self.value(value))
    }

    pub fn between(&mut self, attribute: &str, from: AttributeValue, to: AttributeValue) -> String {
        format!("{} BETWEEN {} AND {}", self.name(attribute), self.value(from), self.value(to))
    }

    pub fn begins_with(&mut self, attribute: &str, start: AttributeValue) -> String {
        format!("begins_with({}, {})", self.name(attribute), self.value(start))
    }

    pub fn absent(&mut self, attribute: &str) -> String {
        format!("attribute_not_exists({})", self.name(attribute))
    }

    pub fn present(&mut self, attribute: &str) -> String {
        format!("attribute_exists({})", self.name(attribute))
    }

    /// Sets each attribute, or removes it where its value is null.
    pub fn assign(
        &mut self,
        attributes: impl IntoIterator<Item = (String, AttributeValue)>,
    ) -> String {
        let (mut set, mut remove) = (Vec::new(), Vec::new());
        for (attribute, value) in attributes {
            if value.is_null() {
                remove.push(self.name(&attribute));
            } else {
                set.push(self.compare(&attribute, "=", value));
            }
        }
        let clauses =
            [("SET", set), ("REMOVE", remove)].into_iter().filter(|(_, parts)| !parts.is_empty());
        clauses
            .map(|(verb, parts)| format!("{verb} {}", parts.join(", ")))
            .collect::<Vec<_>>()
            .join(" ")
    }

    /// The names and the values. DynamoDB refuses an empty map of values.
    pub fn finish(self) -> (Option<HashMap<String, String>>, Option<Item>) {
        (Some(self.names), Some(self.values).filter(|values| !values.is_empty()))
    }
}
