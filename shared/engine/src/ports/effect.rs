use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use inbox_model::{delivery::Reply, message::Message};

/// Something to do for each message.
///
/// The messages of one resource come one at a time, in order, each at least once: make the
/// effect idempotent on `message.id`. An error, a panic or a timeout has it tried again later.
#[async_trait]
pub trait Effect: Send + Sync {
    async fn perform(&self, message: &Message) -> Result<(), EffectError>;
}

#[derive(Debug, thiserror::Error)]
#[error("{detail}")]
#[non_exhaustive]
pub struct EffectError {
    pub detail: String,
    pub retry_after: Option<Duration>,
}

impl EffectError {
    /// `detail` is logged and stored: keep secrets and personal data out of it.
    pub fn new(detail: impl std::fmt::Display) -> Self {
        Self { detail: detail.to_string(), retry_after: None }
    }

    /// Asks not to be called for this resource again before `wait` has passed.
    pub fn retry_after(self, wait: impl Into<Option<Duration>>) -> Self {
        Self { retry_after: wait.into(), ..self }
    }
}

/// How messages reach one destination. Unlike an effect, it can say what the answer was.
#[async_trait]
pub trait Transport: Send + Sync {
    async fn send(&self, message: &Message) -> Reply;
}

/// An effect, as a transport.
pub struct Performed(pub Arc<dyn Effect>);

#[async_trait]
impl Transport for Performed {
    async fn send(&self, message: &Message) -> Reply {
        match self.0.perform(message).await {
            Ok(()) => Reply::default(),
            Err(error) => Reply { retry_after: error.retry_after, ..Reply::failed(error.detail) },
        }
    }
}
