//! When an event or a delivery is tried again, and when it is given up.

use std::time::Duration;

use jiff::Timestamp;

use crate::{
    failure::Cause,
    progress::{Progress, Status},
    time::{elapsed, part_of},
};

/// How long being told to wait costs no attempt.
const FREE_WAIT: Duration = Duration::from_secs(3600);

/// A `Retry-After` is honoured up to here, so that a wild one cannot park work for good.
const LONGEST_RETRY_AFTER: Duration = Duration::from_secs(12 * 3600);

/// A longer wait is the sweeper's job: SQS holds only so many hidden messages.
pub const LONGEST_WAIT_IN_QUEUE: Duration = Duration::from_secs(300);

const LONGEST_WAKE_GAP: Duration = Duration::from_secs(3600);

#[derive(Clone, Copy, Debug)]
pub struct Retries<'a> {
    /// The wait after each failed attempt. The attempt after the last wait is the last.
    pub schedule: &'a [Duration],
    /// How long past its due time work's queue message is taken for lost.
    pub overdue_after: Duration,
}

impl Retries<'_> {
    /// The wait after attempt number `attempt`, within 10% either way. `None` after the last.
    pub fn wait_after(&self, attempt: u32, random: u64) -> Option<Duration> {
        let wait = *self.schedule.get(attempt.checked_sub(1)? as usize)?;
        Some(wait * 9 / 10 + part_of(wait / 5, random))
    }

    /// Where work stands after an attempt that ended at `at` failed.
    pub fn after_failure(
        &self,
        progress: &Progress,
        cause: Cause,
        retry_after: Option<Duration>,
        at: Timestamp,
        random: u64,
    ) -> Progress {
        let mut next = Progress { cause: Some(cause), ..progress.next() };
        let asked = retry_after.map(clamp_retry_after);
        let snoozed = asked.map(|_| elapsed(*next.snoozed_since.get_or_insert(at), at));
        let wait = if let Some(snoozed) = snoozed.filter(|snoozed| *snoozed < FREE_WAIT) {
            // "1 second" over and over must not become thousands of calls.
            asked.max(Some((snoozed / 2).min(LONGEST_WAIT_IN_QUEUE)))
        } else {
            next.attempts += 1;
            let backoff = self.wait_after(next.attempts, random);
            backoff
                .filter(|_| cause != Cause::Unreadable)
                .map(|wait| wait.max(asked.unwrap_or_default()))
        };
        match wait {
            Some(wait) => self.due_after(next, at, wait),
            None => Progress { status: Status::Dead, ..next },
        }
    }

    /// Where work stands that must wait until `until`, through no fault of its own. Those that
    /// have waited longer spread out further, so that a backlog does not come back all at once.
    pub fn after_refusal(
        &self,
        progress: &Progress,
        cause: Cause,
        until: Timestamp,
        now: Timestamp,
        random: u64,
    ) -> Progress {
        let spread = (elapsed(progress.opened_at, now) / 2).min(LONGEST_WAIT_IN_QUEUE);
        let next = Progress { cause: Some(cause), ..progress.next() };
        self.due_after(next, now, elapsed(now, until) + part_of(spread, random))
    }

    fn due_after(&self, progress: Progress, now: Timestamp, wait: Duration) -> Progress {
        // In whole milliseconds, as the table stores it.
        let due_at = now + Duration::from_millis(wait.as_micros().div_ceil(1000) as u64);
        let is_in_queue = wait <= LONGEST_WAIT_IN_QUEUE;
        let wake_at = if is_in_queue { due_at + self.overdue_after } else { due_at };
        Progress { due_at, wake_at, ..progress }
    }
}

pub fn clamp_retry_after(wait: Duration) -> Duration {
    wait.clamp(Duration::from_secs(1), LONGEST_RETRY_AFTER)
}

/// When to look again at work that has waited since `since`. Waiting as long again doubles the gap.
pub fn next_wake(since: Timestamp, now: Timestamp, overdue_after: Duration) -> Timestamp {
    now + elapsed(since, now).max(overdue_after).min(LONGEST_WAKE_GAP)
}
