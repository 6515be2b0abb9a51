//! One message to one destination, with its attempts.

use std::time::Duration;

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::{
    failure::shortened,
    ids::{DeliveryKey, EventKey, ResourceKey},
    message::StoredMessage,
    progress::{Progress, Status, keep_latest},
};

/// How much of an answer's body is kept.
pub const ANSWER_BYTES: usize = 2048;

/// Over twice the longest retry schedule. With full answers, they take a quarter of a table item.
const ATTEMPTS_KEPT: usize = 50;

/// How one call to a destination ended.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize, Deserialize)]
pub struct Reply {
    /// The HTTP status, where there is one.
    #[serde(default)]
    pub status: Option<u16>,
    /// `None` when the destination took the message. It is safe to log.
    #[serde(default)]
    pub error: Option<String>,
    /// The start of the destination's own words. They may be personal: store them, never log them.
    #[serde(default)]
    pub answer: Option<String>,
    #[serde(skip)]
    pub retry_after: Option<Duration>,
}

impl Reply {
    pub fn failed(error: impl std::fmt::Display) -> Self {
        Self { error: Some(shortened(&error.to_string())), ..Self::default() }
    }

    pub fn with_answer(self, body: &[u8]) -> Self {
        let mut text = String::from_utf8_lossy(body).into_owned();
        text.truncate(text.floor_char_boundary(ANSWER_BYTES));
        Self { answer: Some(text).filter(|text| !text.is_empty()), ..self }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Attempt {
    pub at: Timestamp,
    /// Counts from 1, and starts again after a replay or a resend.
    pub attempt: u32,
    pub duration_ms: u64,
    #[serde(flatten)]
    pub reply: Reply,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Delivery {
    pub key: DeliveryKey,
    /// The event that gave its message.
    pub event: EventKey,
    /// The resource whose order it must keep. `None` for an event that is passed on.
    pub ordered_by: Option<ResourceKey>,
    pub progress: Progress,
    /// The latest, oldest first.
    pub attempts: Vec<Attempt>,
    /// The processor is making the first attempt. The event is still open and answers for it, so
    /// it needs no entry in the index, which saves two writes.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_first_try: bool,
    /// An operator added this destination to the message.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub is_added: bool,
}

impl Delivery {
    pub fn new(
        message: &StoredMessage,
        destination: &str,
        now: Timestamp,
        overdue_after: Duration,
    ) -> Self {
        Self {
            key: DeliveryKey::new(message.id(), destination),
            event: message.first_event(),
            ordered_by: message.header.sequence.map(|_| message.resource.clone()),
            progress: Progress::new(now, overdue_after).next(),
            attempts: Vec::new(),
            is_first_try: false,
            is_added: false,
        }
    }

    pub fn with(&self, progress: Progress) -> Self {
        Self { progress, is_first_try: false, ..self.clone() }
    }

    pub fn note_attempt(&mut self, attempt: Attempt) {
        self.attempts.push(attempt);
        keep_latest(&mut self.attempts, ATTEMPTS_KEPT);
    }

    pub fn is_open(&self) -> bool {
        self.progress.status.is_open()
    }

    /// Its worker died, and the sweeper cannot see it.
    pub fn is_abandoned(&self, now: Timestamp) -> bool {
        self.is_first_try && self.progress.claimed_until(now).is_none()
    }

    pub fn outcome(&self) -> Outcome {
        match self.progress.status {
            Status::Pending | Status::Dead => Outcome::Owed,
            Status::Done => Outcome::Delivered,
            Status::Discarded => Outcome::Skipped,
        }
    }
}

/// Where a delivery stands, in one word.
#[derive(Clone, Copy, Debug, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Outcome {
    Owed,
    Delivered,
    /// By an operator.
    Skipped,
    /// Found only in format 1, which dropped the messages of a removed destination.
    Unconfigured,
}

impl std::fmt::Display for Outcome {
    fn fmt(&self, f: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        self.serialize(f)
    }
}
