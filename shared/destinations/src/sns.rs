//! A message on a topic, with attributes for subscriptions to filter on.

use std::sync::Arc;

use async_trait::async_trait;
use aws_sdk_sns::{Client, types::MessageAttributeValue};
use inbox_aws::unavailable;
use inbox_engine::ports::{Effect, EffectError, Performed, Transport};
use inbox_model::{ids::Id, message::Message};
use inbox_settings::{BadSetting, Fields, fields};
use serde::Deserialize;

use crate::tools::Tools;

/// SNS takes 262,144 bytes, attributes included.
const LARGEST_MESSAGE: usize = 260_000;

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    topic_arn: String,
}

struct Sns {
    client: Client,
    topic_arn: String,
}

pub fn build(_: &str, fields: Fields, tools: &Tools) -> Result<Arc<dyn Transport>, BadSetting> {
    let Settings { topic_arn } = fields::parse(fields)?;
    Ok(Arc::new(Performed(Arc::new(Sns {
        client: Client::new(&tools.aws_for_a_call()),
        topic_arn,
    }))))
}

#[async_trait]
impl Effect for Sns {
    async fn perform(&self, message: &Message) -> Result<(), EffectError> {
        let mut request = self.client.publish().topic_arn(&self.topic_arn);
        for (name, value) in [("type", &message.message_type), ("source", &message.source)] {
            let value = value.replace(char::is_control, " ");
            let attribute =
                MessageAttributeValue::builder().data_type("String").string_value(value);
            request =
                request.message_attributes(name, attribute.build().map_err(EffectError::new)?);
        }
        if self.topic_arn.ends_with(".fifo") {
            // A digest, because a group id is at most 128 characters of ASCII.
            let resource = &message.resource;
            let customer = resource.customer_id.as_deref().unwrap_or_default();
            let group =
                [&message.source, &resource.kind, customer, &resource.id].map(str::as_bytes);
            request = request
                .message_group_id(Id::derived("res", &group).as_str())
                .message_deduplication_id(&message.id);
        }
        let sent = request.message(message.to_json_within(LARGEST_MESSAGE)).send().await;
        sent.map(drop).map_err(|error| EffectError::new(unavailable(error)))
    }
}
