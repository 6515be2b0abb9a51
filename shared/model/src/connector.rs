//! What the inbox must be told about a provider. `inbox-connectors` has one answer for each.

use jiff::Timestamp;

use crate::{
    event::Request,
    failure::Failure,
    ids::{Id, ResourceKey, digest},
    json::Json,
    resource::Snapshot,
};

/// A provider's rules. They make no call: the engine's `ProviderApi` does that.
pub trait Connector: Send + Sync {
    /// What a verified event asks for.
    fn route(&self, source: &str, request: &Request, payload: Json<'_>) -> Route;

    /// Reads the API's JSON for a resource.
    fn snapshot(&self, key: &ResourceKey, data: &str) -> Result<Snapshot, Failure>;

    /// What the rules need to know to compare a read with another, and to name the change.
    fn describe(&self, key: &ResourceKey, snapshot: Snapshot) -> Version;

    /// What it means that a refetch found nothing. `announced` is what its events say.
    fn absence(
        &self,
        key: &ResourceKey,
        failure: &Failure,
        announced: &[&ExpectedState],
        stored: Option<&Snapshot>,
    ) -> Absence;

    /// The resource in one row of the provider's list. `None` when the row names none.
    fn key_in_row(&self, source: &str, row: &str) -> Option<ResourceKey>;

    /// The type and body of an event about a listed resource, which [`Connector::route`] reads
    /// like any other. `read` is `None` when the row could not be read.
    fn event_for(&self, id: &Id, key: &ResourceKey, read: Option<&Version>) -> (String, Vec<u8>);

    /// Whether the provider sends a webhook for this difference.
    fn announces(&self, stored: Option<&Version>, read: &Version) -> bool;
}

pub enum Route {
    Refetch(ResourceKey, ExpectedState),
    /// Nothing to refetch: the payload itself is passed on.
    PassOn,
    /// Stored like any event, and sent nowhere.
    Probe,
    Unreadable(&'static str),
}

/// What an event says of its resource. It is never stored as state: it only tells whether the
/// API has caught up.
#[derive(Clone, Debug, Default)]
pub struct ExpectedState {
    pub state: Option<String>,
    pub is_final: bool,
    pub updated_at: Option<Timestamp>,
    pub is_corrected: bool,
    /// An older read is behind even when its state agrees.
    pub needs_its_time: bool,
}

pub enum Absence {
    /// Nothing explains it, so the attempt has failed.
    Unexplained,
    /// The resource has ended, and this stands for its last state.
    Ended(Snapshot),
    /// It is explained if the stored state of this other resource is final.
    EndedWith(ResourceKey),
}

/// A snapshot, with what its connector says about it.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct Version {
    pub snapshot: Snapshot,
    pub created_at: Option<Timestamp>,
    /// A digest of the part in which a difference is a change.
    pub content: [u8; 16],
    /// The resource does not leave this state in the ordinary course of things.
    pub is_final: bool,
    /// The name of a change that people ship on, if this version deserves it. A resource has each
    /// at most once.
    pub milestone: Option<&'static str>,
    /// The name of a change into this state, unless only the milestone may announce that.
    pub state_name: Option<String>,
    pub correction: Option<Correction>,
}

/// A note that money has gone back.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Correction {
    pub digest: [u8; 16],
    pub at: Option<Timestamp>,
}

impl Version {
    /// Whether going from `other` to this is a change to tell destinations of.
    pub fn differs_from(&self, other: &Self) -> bool {
        self.snapshot.state != other.snapshot.state || self.content != other.content
    }

    /// Knows a version when it is met again. A collision only has a read checked for longer.
    pub fn fingerprint(&self) -> u32 {
        let Snapshot { state, updated_at, .. } = &self.snapshot;
        let time = updated_at.map_or(0, Timestamp::as_nanosecond).to_be_bytes();
        let [a, b, c, d, ..] =
            digest(&[state.as_deref().unwrap_or_default().as_bytes(), &time, &self.content]);
        u32::from_be_bytes([a, b, c, d])
    }

    /// When it last changed, as far as it shows. A correction may leave the update time alone.
    pub fn changed_at(&self) -> Option<Timestamp> {
        self.snapshot.updated_at.max(self.correction.and_then(|correction| correction.at))
    }
}
