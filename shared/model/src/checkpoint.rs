//! How far the reconciler has come with one source.

use jiff::Timestamp;
use serde::{Deserialize, Serialize};

use crate::failure::{Cause, FailedAttempt};

/// After this many failures on one page the pass starts over, so that one bad record does not
/// hide the newer resources that are listed ahead of it.
const TRIES_OF_A_PAGE: u32 = 3;

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Checkpoint {
    /// The table has it in the key.
    #[serde(skip)]
    pub source: String,
    pub revision: u64,
    pub deployed_at: Timestamp,
    /// The end of the provider's last `Retry-After`.
    pub not_before: Timestamp,
    pub recent: Scan,
    pub audit: Scan,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Scan {
    /// When the last whole pass began. The list is in order of creation, not of update, so part
    /// of a pass proves nothing.
    pub covered_until: Timestamp,
    pub finished_at: Option<Timestamp>,
    pub pass: Option<Pass>,
    /// Cleared by the next whole pass.
    pub last_failure: Option<FailedAttempt>,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Pass {
    pub began_at: Timestamp,
    pub updated_after: Timestamp,
    pub cursor: Option<String>,
    pub failures: u32,
}

impl Checkpoint {
    pub fn new(source: &str, deployed_at: Timestamp) -> Self {
        let scan =
            Scan { covered_until: deployed_at, finished_at: None, pass: None, last_failure: None };
        Self {
            source: source.to_owned(),
            revision: 0,
            deployed_at,
            not_before: Timestamp::UNIX_EPOCH,
            recent: scan.clone(),
            audit: scan,
        }
    }
}

impl Pass {
    pub fn new(began_at: Timestamp, updated_after: Timestamp) -> Self {
        Self { began_at, updated_after, cursor: None, failures: 0 }
    }
}

impl Scan {
    pub fn page_done(&mut self, pass: Pass, next: Option<String>, now: Timestamp) {
        if next.is_some() {
            self.pass = Some(Pass { cursor: next, failures: 0, ..pass });
        } else {
            self.covered_until = pass.began_at;
            self.finished_at = Some(now);
            self.last_failure = None;
        }
    }

    pub fn page_failed(&mut self, mut pass: Pass, failed: FailedAttempt) {
        let cause = failed.failure.cause;
        // A rate limit is no fault of the page, and starting over would only add to it.
        pass.failures += u32::from(cause != Cause::RateLimited);
        let cursor_is_dead = matches!(cause, Cause::RequestRefused | Cause::NotFound);
        self.last_failure = Some(FailedAttempt { attempt: pass.failures, ..failed });
        let goes_on = pass.cursor.is_some() && !cursor_is_dead && pass.failures < TRIES_OF_A_PAGE;
        self.pass = goes_on.then_some(pass);
    }
}
