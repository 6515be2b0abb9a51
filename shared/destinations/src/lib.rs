//! The built-in destinations, and the making of each one's transport from its settings.

mod eventbridge;
mod http;
mod sns;
mod tools;

use std::{collections::BTreeMap, sync::Arc};

use inbox_engine::ports::{Performed, Transport};
use inbox_settings::{BadSetting, DestinationSettings, Fields, Settings, fields};
pub use tools::Tools;

type Build = fn(&str, Fields, &Tools) -> Result<Arc<dyn Transport>, BadSetting>;

const CUSTOM: &str = "custom";

const TYPES: &[(&str, Build)] = &[
    ("http", http::build),
    ("eventbridge", eventbridge::build),
    ("sns", sns::build),
    (CUSTOM, custom),
];

/// By destination.
pub fn build(
    settings: &Settings,
    tools: &Tools,
) -> Result<BTreeMap<String, Arc<dyn Transport>>, BadSetting> {
    // An effect that no destination names would never run, and nothing would say so.
    let is_custom =
        |name: &String| settings.destinations.get(name).is_some_and(|each| each.kind == CUSTOM);
    if let Some(name) = tools.custom.keys().find(|name| !is_custom(name)) {
        let problem = "the processor has an effect of this name: give it `type = \"custom\"`";
        return Err(BadSetting::new(&format!("destinations.{name}"), problem));
    }
    let one = |(name, destination): (&String, &DestinationSettings)| {
        fields::choose("type", &destination.kind, TYPES)
            .and_then(|build| build(name, destination.fields.clone(), tools))
            .map(|transport| (name.clone(), transport))
            .map_err(|error| error.within(&format!("destinations.{name}")))
    };
    settings.destinations.iter().map(one).collect()
}

fn custom(name: &str, _: Fields, tools: &Tools) -> Result<Arc<dyn Transport>, BadSetting> {
    let missing =
        || BadSetting::new("type", "is custom, but the processor has no effect of this name");
    Ok(Arc::new(Performed(tools.custom.get(name).cloned().ok_or_else(missing)?)))
}
