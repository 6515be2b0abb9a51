//! An event on a bus, with the message as its `detail`.

use std::{
    sync::Arc,
    time::{Duration, Instant},
};

use async_trait::async_trait;
use aws_sdk_eventbridge::{Client, error::ProvideErrorMetadata, types::PutEventsRequestEntry};
use inbox_aws::unavailable;
use inbox_engine::ports::{Effect, EffectError, Performed, Transport};
use inbox_model::message::Message;
use inbox_settings::{BadSetting, Fields, fields};
use serde::Deserialize;
use tokio::sync::Mutex;

use crate::tools::Tools;

/// AWS's pages give an entry either 256 KB or 1 MB. This fits the smaller, with the other fields.
const LARGEST_DETAIL: usize = 255_000;
const LONGEST_DETAIL_TYPE: usize = 128;
const LOOK_FOR_THE_BUS_EVERY: Duration = Duration::from_secs(10);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    bus_arn: String,
}

struct EventBridge {
    client: Client,
    bus_arn: String,
    source: String,
    seen_at: Mutex<Option<Instant>>,
}

pub fn build(_: &str, fields: Fields, tools: &Tools) -> Result<Arc<dyn Transport>, BadSetting> {
    let Settings { bus_arn } = fields::parse(fields)?;
    let source = format!("webhook-inbox.{}", tools.deployment);
    Ok(Arc::new(Performed(Arc::new(EventBridge {
        client: Client::new(&tools.aws_for_a_call()),
        bus_arn,
        source,
        seen_at: Mutex::default(),
    }))))
}

impl EventBridge {
    /// An entry for a bus that does not exist is dropped, and reported as a success.
    async fn require_bus(&self) -> Result<(), EffectError> {
        let mut seen_at = self.seen_at.lock().await;
        if seen_at.is_none_or(|at| at.elapsed() > LOOK_FOR_THE_BUS_EVERY) {
            match self.client.describe_event_bus().name(&self.bus_arn).send().await {
                // Another account need not let us look. A put to a bus that it lacks is refused.
                Err(error) if error.code() != Some("AccessDeniedException") => {
                    return Err(EffectError::new(format_args!("bus_arn: {}", unavailable(error))));
                }
                _ => *seen_at = Some(Instant::now()),
            }
        }
        Ok(())
    }
}

#[async_trait]
impl Effect for EventBridge {
    async fn perform(&self, message: &Message) -> Result<(), EffectError> {
        self.require_bus().await?;
        let entry = PutEventsRequestEntry::builder()
            .event_bus_name(&self.bus_arn)
            .source(&self.source)
            .detail_type(message.message_type.chars().take(LONGEST_DETAIL_TYPE).collect::<String>())
            .detail(message.to_json_within(LARGEST_DETAIL))
            .build();
        let answer = self.client.put_events().entries(entry).send().await;
        let answer = answer.map_err(|error| EffectError::new(unavailable(error)))?;
        // The call answers 200 even when its entry failed.
        let code = answer.entries().iter().find_map(|entry| entry.error_code());
        if answer.failed_entry_count == 0 && code.is_none() {
            return Ok(());
        }
        Err(EffectError::new(format_args!(
            "EventBridge refused the entry: {}",
            code.unwrap_or("no code")
        )))
    }
}
