//! A POST, signed as Standard Webhooks.

use std::{error::Error, sync::Arc, time::Duration};

use async_trait::async_trait;
use http::{HeaderName, header::CONTENT_TYPE};
use inbox_engine::{
    ports::{Clock, Transport},
    secrets::Secrets,
};
use inbox_http::{Client, SafeUrl, describe, read_start, retry_after, secret_header};
use inbox_model::{delivery::Reply, message::Message};
use inbox_presets::{Outgoing, Scheme, svix::StandardWebhooks};
use inbox_settings::{BadSetting, Fields, fields, secrets};
use reqwest::RequestBuilder;
use serde::Deserialize;

use crate::tools::{LONGER_THAN_ANY_CALL, Tools};

/// The start of an answer is kept. The rest is read only so that the connection can be used again.
const BYTES_READ: usize = 64 * 1024;

/// The status decides, so a body that never ends must not hold the call up.
const TIME_FOR_THE_BODY: Duration = Duration::from_millis(300);

#[derive(Deserialize)]
#[serde(deny_unknown_fields)]
struct Settings {
    url: SafeUrl,
    auth_header: Option<String>,
    ca_pem: Option<String>,
}

struct Http {
    name: String,
    url: SafeUrl,
    auth_header: Option<HeaderName>,
    client: Client,
    secrets: Arc<Secrets>,
    clock: Arc<dyn Clock>,
}

pub fn build(name: &str, fields: Fields, tools: &Tools) -> Result<Arc<dyn Transport>, BadSetting> {
    let settings: Settings = fields::parse(fields)?;
    let auth_header = settings.auth_header.map(HeaderName::try_from).transpose();
    let client = settings
        .ca_pem
        .map_or_else(|| Ok(tools.http.clone()), |pem| tools.http.also_trusting(&pem));
    Ok(Arc::new(Http {
        name: name.to_owned(),
        url: settings.url,
        auth_header: auth_header.map_err(|error| BadSetting::new("auth_header", error))?,
        client: client.map_err(|error| BadSetting::new("ca_pem", error))?,
        secrets: tools.secrets.clone(),
        clock: tools.clock.clone(),
    }))
}

impl Http {
    async fn signed(
        &self,
        message: &Message,
    ) -> Result<RequestBuilder, Box<dyn Error + Send + Sync>> {
        let scheme = StandardWebhooks {};
        let secret = self.secrets.get(&secrets::of_destination(&self.name)).await?;
        let keys = inbox_presets::keys(&scheme, &secret)?;
        let body = message.to_json();
        let outgoing = Outgoing {
            id: &message.id,
            event_type: &message.message_type,
            at: self.clock.now(),
            body: body.as_bytes(),
        };

        let mut request = self.client.post(self.url.as_str()).timeout(LONGER_THAN_ANY_CALL);
        for (name, value) in scheme.sign(&keys, &outgoing) {
            request = request.header(name, value);
        }
        if let Some(name) = &self.auth_header {
            let secret = self.secrets.newest(&secrets::auth_of_destination(&self.name)).await?;
            request = request.header(name, secret_header(&secret)?);
        }
        Ok(request
            .header("idempotency-key", &message.id)
            .header(CONTENT_TYPE, "application/json")
            .body(body))
    }
}

#[async_trait]
impl Transport for Http {
    async fn send(&self, message: &Message) -> Reply {
        let sent = match self.signed(message).await {
            Ok(request) => request.send().await,
            Err(error) => return Reply::failed(error),
        };
        let response = match sent {
            Ok(response) => response,
            Err(error) => return Reply::failed(describe(error)),
        };
        let (status, wait) = (response.status(), retry_after(response.headers()));
        let mut answer = Vec::new();
        let _ =
            tokio::time::timeout(TIME_FOR_THE_BODY, read_start(response, BYTES_READ, &mut answer))
                .await;
        let reply = if status.is_success() {
            Reply::default()
        } else {
            Reply { retry_after: wait, ..Reply::failed(format_args!("HTTP {}", status.as_u16())) }
        };
        Reply { status: Some(status.as_u16()), ..reply }.with_answer(&answer)
    }
}
