//! Whether a read from the provider replaces the stored state.
//!
//! Update times are not to be trusted alone: two versions can share one, and a later version can
//! have an earlier one. What can be trusted is that the API lags by no more than some time. A
//! version that it gives for longer than that is the current one.

use std::{cmp::Ordering, time::Duration};

use jiff::Timestamp;

use crate::{
    connector::Version,
    resource::{Doubt, Reads},
    time::elapsed,
};

/// A doubtful version must be read this often, with no other between, before it is believed.
pub const READS_TO_BELIEVE: u32 = 4;

/// A read that looks stale must last this many times as long as one that is only doubtful.
const STALE_FACTOR: u32 = 12;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Verdict {
    Accept,
    /// It may be stale. It is not stored, and the resource is read again soon.
    Doubtful,
    /// It would reopen a final state, and is no newer than what was stored. It is not stored.
    Stale,
}

/// Judges a read that began at `now`. Also returns the doubt to keep on record.
pub fn judge(
    stored: Option<&Version>,
    reads: &Reads,
    read: &Version,
    now: Timestamp,
    longest_lag: Duration,
) -> (Verdict, Option<Doubt>) {
    let verdict = stored
        .map_or(Verdict::Accept, |stored| at_first_sight(stored, reads, read, now, longest_lag));
    let must_last = match verdict {
        Verdict::Accept => return (verdict, None),
        Verdict::Doubtful => longest_lag,
        Verdict::Stale => longest_lag * STALE_FACTOR,
    };
    let fingerprint = read.fingerprint();
    let doubt = match reads.doubt.as_ref().filter(|doubt| doubt.fingerprint == fingerprint) {
        Some(doubt) => Doubt { reads: doubt.reads + 1, ..doubt.clone() },
        None => Doubt { fingerprint, since: now, reads: 1 },
    };
    if doubt.reads >= READS_TO_BELIEVE && elapsed(doubt.since, now) > must_last {
        return (Verdict::Accept, None);
    }
    (verdict, Some(doubt))
}

fn at_first_sight(
    stored: &Version,
    reads: &Reads,
    read: &Version,
    now: Timestamp,
    longest_lag: Duration,
) -> Verdict {
    if read.fingerprint() == stored.fingerprint() {
        return Verdict::Accept;
    }
    let (read_time, stored_time) = (read.snapshot.updated_at, stored.snapshot.updated_at);
    if stored.is_final && !read.is_final {
        let is_no_newer = read_time.is_some() && read_time <= stored_time.max(reads.latest_update);
        return if is_no_newer { Verdict::Stale } else { Verdict::Doubtful };
    }
    if reads.replaced.contains(&read.fingerprint()) || takes_back_an_ending(stored, read) {
        return Verdict::Doubtful;
    }
    let is_settled = reads.current_since.is_some_and(|since| elapsed(since, now) > longest_lag);
    // With no update time, reads are in order because each began after the last was stored.
    let is_later = match read_time.zip(stored_time).map_or(Ordering::Greater, |(a, b)| a.cmp(&b)) {
        Ordering::Greater => true,
        Ordering::Equal => is_settled || adds_a_correction(stored, read),
        Ordering::Less => false,
    };
    let ends_it = read.is_final && !stored.is_final;
    if is_later || ends_it { Verdict::Accept } else { Verdict::Doubtful }
}

/// Believing such a read wrongly could ship an order whose money has gone back.
fn takes_back_an_ending(stored: &Version, read: &Version) -> bool {
    stored.is_final
        && (stored.snapshot.state != read.snapshot.state || adds_a_correction(read, stored))
}

fn adds_a_correction(before: &Version, after: &Version) -> bool {
    before.is_final && before.correction.is_none() && after.correction.is_some()
}
