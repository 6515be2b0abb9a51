//! How the status of an event that has been read follows its deliveries.

use std::time::Duration;

use jiff::Timestamp;

use super::retry::next_wake;
use crate::{
    delivery::Delivery,
    failure::Cause,
    progress::{Progress, Status},
};

/// Where an event's deliveries stand, taken together.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Summary {
    pub status: Status,
    pub cause: Option<Cause>,
    /// Those of the delivery that has had the most.
    pub attempts: u32,
}

pub fn summarise(deliveries: &[Delivery], is_configured: impl Fn(&str) -> bool) -> Summary {
    let open = || deliveries.iter().filter(|delivery| delivery.is_open());
    let (status, cause) = if open().any(|each| each.is_first_try) {
        // Only its event keeps a first try in sight, and the sweeper looks only at pending ones.
        (Status::Pending, None)
    } else if open().any(|each| !is_configured(&each.key.destination)) {
        (Status::Dead, Some(Cause::DestinationRemoved))
    } else if open().any(|each| each.progress.status == Status::Dead) {
        (Status::Dead, Some(Cause::DestinationFailed))
    } else if open().next().is_some() {
        let has_failed = open().any(|each| each.progress.cause.is_some());
        (Status::Pending, has_failed.then_some(Cause::DestinationFailed))
    } else {
        (Status::Done, None)
    };
    let attempts = deliveries.iter().map(|each| each.progress.attempts).max();
    Summary { status, cause, attempts: attempts.unwrap_or_default() }
}

impl Summary {
    /// Whether an event with this progress would show anything new.
    pub fn is_news_to(&self, progress: &Progress) -> bool {
        self.status != progress.status
            || self.attempts > progress.attempts
            || self.cause.is_some_and(|cause| Some(cause) != progress.cause)
    }

    /// The event's next progress. A pending one is looked at again now and then, in case the worker
    /// that finishes its last delivery dies before it says so.
    pub fn applied_to(
        &self,
        progress: &Progress,
        now: Timestamp,
        overdue_after: Duration,
        expires_at: Timestamp,
    ) -> Progress {
        let is_pending = self.status == Status::Pending;
        let look_at = next_wake(progress.opened_at, now, overdue_after);
        Progress {
            status: self.status,
            cause: self.cause.or(progress.cause),
            attempts: self.attempts.max(progress.attempts),
            due_at: if is_pending { look_at } else { progress.due_at },
            wake_at: if is_pending { look_at } else { progress.wake_at },
            expires_at: (self.status == Status::Done).then_some(expires_at),
            ..progress.next()
        }
    }
}
