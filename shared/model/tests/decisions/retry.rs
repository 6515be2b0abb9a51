use std::time::Duration;

use inbox_model::{
    failure::Cause,
    progress::{Progress, Status},
    rules::retry::{Retries, clamp_retry_after, next_wake},
    time::elapsed,
};
use proptest::prelude::*;

use crate::values::{MS, at, secs, seeded};

const OVERDUE: Duration = Duration::from_secs(120);
const RETRIES: Retries<'_> = Retries {
    schedule: &[Duration::from_secs(100), Duration::from_secs(1000)],
    overdue_after: OVERDUE,
};

fn new() -> Progress {
    Progress::new(at(0), OVERDUE)
}

fn failed(progress: &Progress, retry_after: Option<u64>, now: i64) -> Progress {
    RETRIES.after_failure(progress, Cause::ProviderDown, retry_after.map(secs), at(now), 0)
}

#[test]
fn the_attempt_after_the_last_wait_is_the_last() {
    let first = failed(&new(), None, 0);
    let (revision, cause) = (1, Some(Cause::ProviderDown));
    let (due_at, wake_at) = (at(90), at(210));
    assert_eq!(first, Progress { revision, cause, attempts: 1, due_at, wake_at, ..new() });

    let second = failed(&first, None, 100);
    assert_eq!((second.due_at, second.wake_at), (at(1000), at(1000)), "the sweeper's job");
    let third = failed(&second, None, 1000);
    assert_eq!((third.status, third.attempts, third.revision), (Status::Dead, 3, 3));
}

#[test]
fn what_cannot_be_read_is_dead_at_once() {
    assert_eq!(
        RETRIES.after_failure(&new(), Cause::Unreadable, None, at(0), 0).status,
        Status::Dead
    );
}

#[test]
fn a_retry_after_costs_no_attempt_for_an_hour_and_short_ones_grow() {
    let first = failed(&new(), Some(7), 0);
    let next = |wait, now| {
        let next = failed(&first, Some(wait), now);
        (next.attempts, elapsed(at(now), next.due_at).as_secs())
    };
    assert_eq!((first.attempts, first.due_at), (0, at(7)));
    assert_eq!([next(1, 60), next(1, 3599)], [(0, 30), (0, 300)]);
    assert_eq!([next(1, 3600), next(500, 3600)], [(1, 90), (1, 500)]);
    assert_eq!([0, 43_201].map(|wait| clamp_retry_after(secs(wait))), [secs(1), secs(43_200)]);
}

#[test]
fn a_refusal_costs_no_attempt_and_spreads_an_older_backlog_further() {
    let refused = |now, random| {
        RETRIES.after_refusal(&new(), Cause::RateLimited, at(now + 10), at(now), random)
    };
    let (revision, cause) = (1, Some(Cause::RateLimited));
    assert_eq!(
        refused(0, 9),
        Progress { revision, cause, due_at: at(10), wake_at: at(130), ..new() }
    );
    assert_eq!([refused(60, 30_000).due_at, refused(60, 30_001).due_at], [at(100), at(70)]);
    assert_eq!(refused(9000, 300_001).due_at, at(9010));
}

#[test]
fn only_a_wait_of_five_minutes_or_less_stays_in_the_queue() {
    let gap = |wait| {
        let next = RETRIES.after_refusal(&new(), Cause::RateLimited, at(0) + wait, at(0), 0);
        elapsed(next.due_at, next.wake_at)
    };
    assert_eq!([gap(secs(300)), gap(secs(300) + MS)], [OVERDUE, Duration::ZERO]);
}

proptest! {
    #![proptest_config(seeded())]

    #[test]
    fn a_wait_is_within_a_tenth_of_its_schedule(seconds in 1_u64..=604_800, random: u64) {
        let retries = Retries { schedule: &[secs(seconds)], overdue_after: OVERDUE };
        let millis = |random| retries.wait_after(1, random).unwrap().as_millis() as u64;
        prop_assert!((seconds * 900..=seconds * 1100).contains(&millis(random)));
        prop_assert_eq!([millis(0), millis(seconds * 200)], [seconds * 900, seconds * 1100]);
        prop_assert_eq!([retries.wait_after(0, random), retries.wait_after(2, random)], [None; 2]);
    }

    #[test]
    fn the_sweepers_gap_doubles_from_the_overdue_time_up_to_an_hour(overdue in 0_i64..5000) {
        prop_assert_eq!(next_wake(at(0), at(overdue), OVERDUE), at(overdue + overdue.clamp(120, 3600)));
    }
}
