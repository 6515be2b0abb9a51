//! What every function starts with: its logs, its way to AWS, and its settings.
//!
//! Only the deployment's name is in the environment. The settings are in the table, and Terraform
//! starts new instances when they change.

use std::{sync::Arc, time::Duration};

use aws_types::SdkConfig;
use inbox_aws::{NotConnected, SecretsManager, sdk};
use inbox_engine::{inbox::Inbox, metrics::Measurements, secrets::Secrets};
use inbox_settings::BadSetting;
use jiff::Timestamp;
use lambda_runtime::Context;

/// For one try of a call to AWS, in a function that nobody is waiting on.
pub const PATIENT: Duration = Duration::from_secs(3);

const NAME: &str = "INBOX_NAME";

pub struct Function {
    pub name: String,
    pub aws: SdkConfig,
}

impl Function {
    pub fn start(aws_try_timeout: Duration) -> Result<Self, BadSetting> {
        tracing_subscriber::fmt()
            .json()
            .flatten_event(true)
            .with_target(false)
            .with_span_list(false)
            .with_current_span(false)
            .init();
        let name = std::env::var(NAME).map_err(|error| BadSetting::new(NAME, error))?;
        Ok(Self { name, aws: sdk::for_function(aws_try_timeout)? })
    }

    /// Reads the settings.
    pub async fn connect(&self) -> Result<Inbox, NotConnected> {
        inbox_aws::connect(&self.aws, &self.name).await
    }

    pub fn secrets(&self, inbox: &Inbox) -> Arc<Secrets> {
        let vault = Arc::new(SecretsManager::new(&self.aws, &self.name));
        Arc::new(Secrets::new(vault, inbox.clock.clone(), inbox.settings.secret_cache))
    }

    /// CloudWatch reads metrics from a log line that is the JSON object alone.
    pub fn emit(&self, measured: &Measurements) {
        if let Some(line) = measured.to_line(&self.name, Timestamp::now()) {
            println!("{line}");
        }
    }
}

pub fn deadline(context: &Context) -> Result<Timestamp, jiff::Error> {
    Timestamp::try_from(context.deadline())
}
