//! The provider's API and the destinations, on their bad days.

use std::{sync::Arc, time::Duration};

use async_trait::async_trait;
use inbox_engine::ports::{Page, ProviderApi, Transport};
use inbox_model::{
    delivery::Reply,
    failure::{Cause, Failure},
    ids::ResourceKey,
    message::Message,
};
use jiff::Timestamp;
use tokio::time::sleep;

use crate::{
    script::{FLAKY, PICKY, TIMEOUT, Trouble},
    world::World,
};

const PAGE: usize = 4;

/// Half of what the settings allow for.
const LONGEST_LAG: Duration = Duration::from_secs(150);

pub struct Api(pub Arc<World>);

impl Api {
    /// Returns the time whose state this call sees.
    async fn reach(&self, key: Option<&ResourceKey>) -> Result<Timestamp, Failure> {
        let (world, script) = (&self.0, &self.0.script);
        world.check().provider_called(key);
        world.latency().await;
        let now = world.now();
        if script.provider_limited.contains(&now) {
            let wait = world.up_to(Duration::from_secs(90));
            world.check().provider_asked_to_wait(wait);
            return Err(Failure {
                retry_after: Some(wait),
                ..Failure::new(Cause::RateLimited, "injected")
            });
        }
        if script.provider_down.contains(&now)
            || world.fault(1, || "the provider answers 500".into())
        {
            return Err(Failure::new(Cause::ProviderDown, "injected"));
        }
        if world.fault(1, || "the provider is slow".into()) {
            sleep(world.up_to(Duration::from_secs(15))).await;
        }
        let is_stale = world.fault(5, || "the provider is stale".into());
        Ok(if is_stale { now - world.up_to(LONGEST_LAG) } else { now })
    }
}

#[async_trait]
impl ProviderApi for Api {
    async fn fetch(&self, key: &ResourceKey) -> Result<String, Failure> {
        let (scenario, seen) = (&self.0.scenario, self.reach(Some(key)).await?);
        let position =
            scenario.position_of(key.parents.first().map(|each| each.id.as_str()), key.id.as_str());
        let truth = &scenario.resources
            [position.ok_or_else(|| Failure::new(Cause::NotFound, "no such path"))?];
        if scenario.is_hidden(truth, seen) {
            let says_why = matches!(truth.kind, "customer" | "capability");
            return Err(Failure::new(
                if says_why { Cause::CustomerNotFound } else { Cause::NotFound },
                "archived",
            ));
        }
        let version = truth.as_of(seen).ok_or_else(|| Failure::new(Cause::NotFound, "not yet"))?;
        self.0.note(|| format!("the provider answers {}", version.json));
        Ok(version.json.clone())
    }

    async fn changed_since(
        &self,
        since: Timestamp,
        cursor: Option<&str>,
    ) -> Result<Page<String>, Failure> {
        let seen = self.reach(None).await?;
        if cursor.is_some() && self.0.fault(2, || "the cursor is dead".into()) {
            return Err(Failure::new(Cause::RequestRefused, "injected"));
        }
        let transfers =
            self.0.scenario.resources.iter().rev().filter(|truth| truth.kind == "transfer");
        let left: Vec<_> = transfers
            .filter(|truth| cursor.is_none_or(|cursor| truth.id.as_str() < cursor))
            .filter_map(|truth| Some((truth, truth.as_of(seen)?)))
            .filter(|(_, version)| version.updated_at >= since)
            .collect();
        let rows = left.iter().take(PAGE).map(|(_, version)| version.json.clone());
        // Every page begins with a row that names no transfer.
        let items = ["{}".to_owned()].into_iter().chain(rows).collect();
        Ok(Page { items, next: (left.len() > PAGE).then(|| left[PAGE - 1].0.id.clone()) })
    }
}

pub struct App {
    pub world: Arc<World>,
    pub name: &'static str,
}

/// Tells the checker when a call ends, also when it is dropped.
struct UnderWay<'a> {
    app: &'a App,
    began: Timestamp,
    is_answered: bool,
}

impl Drop for UnderWay<'_> {
    fn drop(&mut self) {
        self.app.world.check().call_ended(self.app.name, self.began, self.is_answered);
    }
}

#[async_trait]
impl Transport for App {
    async fn send(&self, message: &Message) -> Reply {
        let (world, name) = (&self.world, self.name);
        world.note(|| {
            format!(
                "{name} is sent {} {} {:?} of {}",
                message.id, message.message_type, message.sequence, message.resource.id
            )
        });
        world.check().sent(name, message);
        let mut call = UnderWay { app: self, began: world.now(), is_answered: false };
        let reply = self.answer(message).await;
        call.is_answered = true;
        reply
    }
}

impl App {
    async fn answer(&self, message: &Message) -> Reply {
        let (world, name) = (&self.world, self.name);
        let (trouble, spell) = &world.script.flaky;
        let trouble = (name == FLAKY && spell.contains(&world.now())).then_some(*trouble);
        let takes = match trouble {
            Some(Trouble::Hangs) => 2 * TIMEOUT,
            Some(Trouble::Dawdles) => TIMEOUT - Duration::from_secs(1),
            // Long enough to reach its limit on concurrency.
            _ => world.up_to(Duration::from_millis(if name == PICKY { 2000 } else { 30 })),
        };
        sleep(takes).await;
        if trouble == Some(Trouble::Fails) || world.fault(1, || format!("{name} answers 500")) {
            return Reply { status: Some(500), ..Reply::failed("injected") };
        }
        if world.fault(1, || format!("{name} asks to wait")) {
            return Reply {
                retry_after: Some(world.up_to(Duration::from_secs(90))),
                ..Reply::failed("injected")
            };
        }
        world.check().taken(name, &message.id);
        if world.fault(1, || format!("{name} takes it and never answers")) {
            sleep(2 * TIMEOUT).await;
        }
        Reply::default()
    }
}
