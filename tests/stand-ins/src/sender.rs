//! Sends webhooks as Svix does.

use std::time::Duration;

use anyhow::{Result, anyhow};
use http::StatusCode;
use inbox_http::Client;
use jiff::Timestamp;
use serde_json::Value;

#[derive(Clone)]
pub struct Sender {
    pub client: Client,
    pub url: String,
    pub secret: String,
}

impl Sender {
    pub fn new(url: &str, secret: &str) -> Result<Self> {
        let client = Client::new(Duration::from_secs(15)).map_err(|error| anyhow!(error))?;
        Ok(Self { client, url: url.to_owned(), secret: secret.to_owned() })
    }

    pub fn with_secret(&self, secret: &str) -> Self {
        Self { secret: secret.to_owned(), ..self.clone() }
    }

    pub fn headers(
        &self,
        message_id: &str,
        at: i64,
        body: &[u8],
    ) -> Result<Vec<(&'static str, String)>> {
        let signature = svix::webhooks::Webhook::new(&self.secret)?.sign(message_id, at, body)?;
        Ok(vec![
            ("content-type", "application/json".into()),
            ("svix-id", message_id.into()),
            ("svix-timestamp", at.to_string()),
            ("svix-signature", signature),
        ])
    }

    pub async fn send(&self, event: &Value) -> Result<(StatusCode, Value)> {
        let message_id = format!("msg_{}", event["id"].as_str().unwrap_or_default());
        self.send_bytes(&message_id, event.to_string().as_bytes()).await
    }

    pub async fn send_bytes(&self, message_id: &str, body: &[u8]) -> Result<(StatusCode, Value)> {
        self.post(&self.headers(message_id, Timestamp::now().as_second(), body)?, body).await
    }

    pub async fn post(
        &self,
        headers: &[(&str, String)],
        body: &[u8],
    ) -> Result<(StatusCode, Value)> {
        let mut request = self.client.post(&self.url).body(body.to_vec());
        for (name, value) in headers {
            request = request.header(*name, value.as_bytes());
        }
        let response = request.send().await?;
        Ok((response.status(), response.json().await.unwrap_or_default()))
    }
}
