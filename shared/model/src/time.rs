//! Arithmetic on times.

use std::time::Duration;

use jiff::Timestamp;

/// Zero when `to` is the earlier.
pub fn elapsed(from: Timestamp, to: Timestamp) -> Duration {
    to.duration_since(from).try_into().unwrap_or_default()
}

/// A time from zero to `longest`, in whole milliseconds, chosen by `random`.
pub fn part_of(longest: Duration, random: u64) -> Duration {
    let millis = u64::try_from(longest.as_millis()).unwrap_or(u64::MAX);
    Duration::from_millis(random % millis.saturating_add(1))
}

pub const fn days(count: u64) -> Duration {
    Duration::from_hours(count * 24)
}
