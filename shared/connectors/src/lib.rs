//! A folder for each provider whose API the inbox knows, and the one list of them.

pub mod swipelux;

use std::{collections::BTreeMap, sync::Arc};

use inbox_engine::{
    ports::ProviderApi,
    secrets::Secrets,
    sources::{Source, Sources},
};
use inbox_http::{Client, SafeUrl};
use inbox_model::connector::Connector;
use inbox_settings::{BadSetting, Settings, SourceSettings};

/// The rules of the provider that a source receives from.
fn connector_of(source: &SourceSettings) -> Option<&'static dyn Connector> {
    match source.scheme.as_str() {
        swipelux::SCHEME => Some(&swipelux::Swipelux),
        _ => None,
    }
}

/// Kept apart from the rules, so that ingress holds no HTTP client.
fn api_of(
    source: &SourceSettings,
    client: &Client,
    secrets: &Arc<Secrets>,
) -> Result<Option<Arc<dyn ProviderApi>>, BadSetting> {
    Ok(match source.scheme.as_str() {
        swipelux::SCHEME => {
            Some(Arc::new(swipelux::Api::new(client.clone(), api_base(source)?, secrets.clone())))
        }
        _ => None,
    })
}

pub fn api_base(source: &SourceSettings) -> Result<SafeUrl, BadSetting> {
    SafeUrl::try_from(source.api_base.clone().unwrap_or_default())
        .map_err(|error| BadSetting::new("api_base", error))
}

fn within(name: &str) -> impl Fn(BadSetting) -> BadSetting {
    move |error| error.within(&format!("sources.{name}"))
}

pub fn sources(settings: &Settings) -> Result<Sources, BadSetting> {
    let one = |(name, source): (&String, &SourceSettings)| {
        let scheme = inbox_presets::scheme_of(source).map_err(within(name))?;
        Ok((name.clone(), Source { scheme, connector: connector_of(source) }))
    };
    settings.sources.iter().map(one).collect()
}

/// By source, for those that have a connector.
pub fn apis(
    settings: &Settings,
    client: &Client,
    secrets: &Arc<Secrets>,
) -> Result<BTreeMap<String, Arc<dyn ProviderApi>>, BadSetting> {
    let mut apis = BTreeMap::new();
    for (name, source) in &settings.sources {
        let api = api_of(source, client, secrets).map_err(within(name))?;
        apis.extend(api.map(|api| (name.clone(), api)));
    }
    Ok(apis)
}
