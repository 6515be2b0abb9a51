//! Finds a deployment from its name, through the items in which Terraform describes it.

use std::{sync::Arc, time::Duration};

use anyhow::{Context, Result, anyhow, ensure};
use aws_config::BehaviorVersion;
use aws_types::SdkConfig;
use inbox_admin::Operator;
use inbox_aws::{SecretsManager, Table, sdk, unavailable};
use inbox_connectors::swipelux;
use inbox_engine::{inbox::Inbox, secrets::Secrets, sources::Sources};
use inbox_http::{Client, SafeUrl};
use inbox_presets::Scheme;
use serde::Deserialize;
use tokio::sync::OnceCell;

const TIMEOUT: Duration = Duration::from_secs(20);

/// As infra/module writes it.
#[derive(Deserialize)]
pub struct Manifest {
    pub base_url: SafeUrl,
    pub mapping_uuid: String,
    pub alarm_names: Vec<String>,
    pub secrets: Vec<String>,
}

pub struct Deployment {
    pub name: String,
    pub aws: SdkConfig,
    pub manifest: Manifest,
    pub inbox: Inbox,
    pub sources: Sources,
    pub vault: Arc<SecretsManager>,
    pub http: Client,
    actor: OnceCell<String>,
}

impl Deployment {
    pub async fn open(name: &str) -> Result<Self> {
        let aws = aws_config::defaults(BehaviorVersion::latest())
            .http_client(sdk::http_client(sdk::Roots::System)?)
            .retry_config(sdk::retries())
            .timeout_config(sdk::timeouts(TIMEOUT))
            .load()
            .await;
        let region = aws.region().context("no AWS region is set: set AWS_REGION or AWS_PROFILE")?;
        let missing = || format!("cannot open the deployment {name} in {region}");
        let table = Table::new(&aws, name);
        let (inbox, manifest) = tokio::join!(inbox_aws::connect(&aws, name), table.manifest());
        let inbox = inbox.map_err(|error| anyhow!("{}: {error}", missing()))?;
        let manifest = serde_json::from_str(
            &manifest.with_context(missing)?.with_context(missing)?,
        )
        .context("cannot read the deployment's description: use the `inbox` of its release")?;
        Ok(Self {
            name: name.to_owned(),
            sources: inbox_connectors::sources(&inbox.settings)?,
            vault: Arc::new(SecretsManager::new(&aws, name)),
            http: Client::new(TIMEOUT).map_err(|error| anyhow!(error))?,
            actor: OnceCell::new(),
            inbox,
            manifest,
            aws,
        })
    }

    /// Whoever holds the AWS credentials.
    pub async fn operator(&self) -> Result<Operator<'_>> {
        let ask = async || {
            let identity = aws_sdk_sts::Client::new(&self.aws).get_caller_identity().send().await;
            identity.map_err(unavailable)?.arn.context("AWS did not say who you are")
        };
        let actor = self.actor.get_or_try_init(ask).await?;
        Ok(Operator { inbox: &self.inbox, sources: &self.sources, actor })
    }

    pub fn scheme(&self, source: &str) -> Result<&dyn Scheme> {
        let found = self.sources.get(source).map(|source| &*source.scheme);
        found.with_context(|| {
            format!("there is no source {source}: {}", there_are(self.sources.keys()))
        })
    }

    pub fn require_destination(&self, name: &str) -> Result<()> {
        let destinations = &self.inbox.settings.destinations;
        ensure!(
            destinations.contains_key(name),
            "there is no destination {name}: {}",
            there_are(destinations.keys())
        );
        Ok(())
    }

    pub fn url_of(&self, source: &str) -> String {
        self.manifest.base_url.below(["webhooks", source]).into()
    }

    pub fn swipelux(&self) -> Result<swipelux::Api> {
        let source = self.inbox.settings.sources.get(swipelux::SOURCE);
        let source = source.context("this deployment has `swipelux_enabled = false`")?;
        let secrets = Secrets::new(self.vault.clone(), self.inbox.clock.clone(), TIMEOUT)
            .with_read_budget(TIMEOUT);
        Ok(swipelux::Api::new(
            self.http.clone(),
            inbox_connectors::api_base(source)?,
            Arc::new(secrets),
        ))
    }
}

fn there_are<'a>(names: impl Iterator<Item = &'a String>) -> String {
    let names: Vec<&str> = names.map(String::as_str).collect();
    format!("there are {}", if names.is_empty() { "none".into() } else { names.join(", ") })
}
