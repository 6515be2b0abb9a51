//! Finds changes whose webhook never came, by comparing a provider's list with the table.

pub mod compare;

use std::{sync::Arc, time::Duration};

use compare::Listed;
use futures::{StreamExt, stream};
use inbox_model::{
    checkpoint::{Checkpoint, Pass},
    connector::Connector,
    event::Origin,
    failure::{Cause, FailedAttempt, Failure},
    gate::GateKey,
    rules::retry::clamp_retry_after,
    time::{days, elapsed},
};
use jiff::Timestamp;

use crate::{
    gates,
    inbox::Inbox,
    metrics::{Measurements, Metric},
    ports::{ProviderApi, StoreError, open_events},
};

/// What one page may take: the provider's answer, and an event for each row in it.
const TIME_FOR_A_PAGE: Duration = Duration::from_secs(30);
const ENTERED_AT_ONCE: usize = 8;
/// In one shard. Only the count of missed webhooks depends on the search, which must not grow
/// with the backlog.
const OPEN_EVENTS_SEARCHED: usize = 100;

/// For one source.
pub struct Reconciler {
    pub inbox: Inbox,
    pub source: String,
    pub connector: &'static dyn Connector,
    pub api: Arc<dyn ProviderApi>,
}

#[derive(Debug, Default)]
pub struct Reconciled {
    pub compared: u64,
    pub measured: Measurements,
    pub failures: Vec<Failure>,
}

#[derive(Clone, Copy, PartialEq, Eq)]
enum Reach {
    /// What was updated since the last pass.
    Recent,
    /// All recent weeks, for a correction that moved no update time.
    Audit,
}

impl Reconciler {
    pub async fn run(&self, deadline: Timestamp) -> Reconciled {
        let mut outcome = Reconciled::default();
        if let Err(error) = self.advance_both(deadline, &mut outcome).await {
            outcome
                .measured
                .add(Metric::Unreadable, matches!(error, StoreError::Unreadable(_)).into());
            outcome.failures.push(error.into());
        }
        for failure in &outcome.failures {
            tracing::error!(
                source = self.source,
                cause = %failure.cause,
                correlation_id = failure.correlation_id,
                detail = failure.detail,
                "reconciliation failed"
            );
            if failure.cause == Cause::ApiKeyRefused {
                outcome.measured.record(Metric::KeyRefused, 1);
            }
        }
        outcome
    }

    async fn advance_both(
        &self,
        deadline: Timestamp,
        outcome: &mut Reconciled,
    ) -> Result<(), StoreError> {
        let (inbox, settings) = (&self.inbox, &self.inbox.settings);
        let stored = inbox.stores.checkpoints.get(&self.source).await?;
        let mut checkpoint =
            stored.unwrap_or_else(|| Checkpoint::new(&self.source, settings.deployed_at));
        let passed = self.advance(&mut checkpoint, Reach::Recent, deadline, outcome).await?;

        let audit_age =
            |checkpoint: &Checkpoint| elapsed(checkpoint.audit.covered_until, inbox.now());
        if audit_age(&checkpoint) >= settings.reconciler.audit_interval {
            self.advance(&mut checkpoint, Reach::Audit, deadline, outcome).await?;
        }
        // The alarm waits for this metric, so an audit that has fallen a whole turn behind sets it off.
        if passed && audit_age(&checkpoint) < 2 * settings.reconciler.audit_interval {
            outcome.measured.record(Metric::ReconcilerPasses, 1);
        }
        Ok(())
    }

    /// Whether the provider has asked any worker to leave the account alone for now.
    async fn must_wait(&self, checkpoint: &Checkpoint) -> Result<bool, StoreError> {
        let gate = gates::read(&self.inbox, &GateKey::Source(self.source.clone())).await?;
        Ok(self.inbox.now() < gate.retry_not_before.max(checkpoint.not_before))
    }

    /// Goes on with a pass for as long as there is time. Returns whether it reached the end.
    async fn advance(
        &self,
        checkpoint: &mut Checkpoint,
        reach: Reach,
        deadline: Timestamp,
        outcome: &mut Reconciled,
    ) -> Result<bool, StoreError> {
        let (inbox, settings) = (&self.inbox, &self.inbox.settings.reconciler);
        while elapsed(inbox.now(), deadline) >= TIME_FOR_A_PAGE
            && !self.must_wait(checkpoint).await?
        {
            let deployed_at = checkpoint.deployed_at;
            let (scan, updated_after) = match reach {
                Reach::Recent => {
                    let from = checkpoint.recent.covered_until - settings.overlap;
                    (&mut checkpoint.recent, from.max(deployed_at))
                }
                Reach::Audit => (&mut checkpoint.audit, inbox.now() - days(settings.audit_days)),
            };
            let pass = scan.pass.take().unwrap_or_else(|| Pass::new(inbox.now(), updated_after));
            let page = self.compare_page(&pass, reach, deployed_at, outcome).await;
            let ended = page.as_ref().map_or(Some(false), |next| next.is_none().then_some(true));
            match page {
                Ok(next) => scan.page_done(pass, next, inbox.now()),
                Err(failure) => {
                    let at = inbox.now();
                    scan.page_failed(
                        pass,
                        FailedAttempt { at, attempt: 1, failure: failure.clone() },
                    );
                    if let Some(wait) = failure.retry_after {
                        checkpoint.not_before = at + clamp_retry_after(wait);
                        gates::leave_alone(inbox, &self.source, wait).await?;
                    }
                    outcome.failures.push(failure);
                }
            }
            checkpoint.revision += 1;
            inbox.stores.checkpoints.save(checkpoint).await?;
            if let Some(passed) = ended {
                return Ok(passed);
            }
        }
        Ok(false)
    }

    /// Returns the next page's cursor.
    async fn compare_page(
        &self,
        pass: &Pass,
        reach: Reach,
        deployed_at: Timestamp,
        outcome: &mut Reconciled,
    ) -> Result<Option<String>, Failure> {
        let page = self.api.changed_since(pass.updated_after, pass.cursor.as_deref()).await?;
        outcome.compared += page.items.len() as u64;
        let settled_before = self.inbox.now() - self.inbox.settings.reconciler.grace;
        let worth_entering = |listed: &Listed| match &listed.read {
            // A first deployment must not ship last year's orders again.
            Some(read) => {
                listed.differs()
                    && !listed.is_history(deployed_at)
                    && read.snapshot.updated_at.is_none_or(|at| at <= settled_before)
            }
            None => listed.stored.is_some() || reach == Reach::Recent,
        };
        let compared =
            compare::compare(&self.inbox, self.connector, &self.source, page.items).await?;
        outcome.measured.add(Metric::Unreadable, compared.unreadable);

        let again = (reach == Reach::Audit).then_some(pass.began_at);
        let entering = compared
            .rows
            .into_iter()
            .filter(worth_entering)
            .map(|listed| self.enter(listed, again));
        let entered: Vec<_> = stream::iter(entering).buffered(ENTERED_AT_ONCE).collect().await;
        let missed = entered.iter().filter(|missed| matches!(missed, Ok(true))).count();
        outcome.measured.add(Metric::MissedWebhooks, missed as u64);
        for result in entered {
            match result {
                Err(StoreError::Unreadable(_)) => outcome.measured.add(Metric::Unreadable, 1),
                result => drop(result?),
            }
        }
        Ok(page.next)
    }

    /// Returns whether this was a missed webhook.
    async fn enter(&self, listed: Listed, again: Option<Timestamp>) -> Result<bool, StoreError> {
        let (inbox, key) = (&self.inbox, &listed.resource.key);
        // A webhook that is waiting in the inbox did arrive. The difference is entered all the
        // same, because the checkpoint is about to pass it.
        let is_absent = listed.deserved_a_webhook(inbox, self.connector)
            && open_events(&*inbox.stores.index, key, OPEN_EVENTS_SEARCHED).await?.is_empty();
        let missed =
            listed.enter(inbox, self.connector, Origin::Reconciler, again).await? && is_absent;
        if missed {
            tracing::warn!(resource = key.label(), "missed webhook");
        }
        Ok(missed)
    }
}
