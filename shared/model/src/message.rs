//! What we tell destinations: a resource's change, or an event passed on.

use std::{fmt, sync::Arc};

use jiff::Timestamp;
use serde::{Deserialize, Serialize, Serializer};
use serde_json::value::RawValue;

use crate::{
    event::Event,
    ids::{DeliveryKey, EventKey, Id, ResourceKey},
};

/// The parts of a message beside its resource and its data. They never change.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct Header {
    pub id: Id,
    #[serde(rename = "type")]
    pub message_type: String,
    pub at: Timestamp,
    /// `None` for an event that is passed on, which keeps no order.
    pub sequence: Option<u64>,
    pub previous_state: Option<String>,
}

impl Header {
    /// Its place among its resource's messages. A copy shares the sequence of its original.
    pub fn place(&self) -> (Option<u64>, &Id) {
        (self.sequence, &self.id)
    }
}

#[derive(Clone, PartialEq, Eq, Serialize, Deserialize)]
#[serde(rename_all = "snake_case")]
pub enum Data {
    /// JSON exactly as the provider wrote it.
    Text(Arc<str>),
    /// The body of the message's first event, or one field of it when it is that form.
    InEvent { form_field: Option<String> },
}

impl fmt::Debug for Data {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("Data(..)")
    }
}

/// A message as the table keeps it. It is written after its first deliveries, so where it exists
/// they do too.
#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub struct StoredMessage {
    pub header: Header,
    pub resource: ResourceKey,
    pub data: Data,
    /// The event that gave it.
    pub event: Id,
    /// When that event arrived.
    pub received_at: Timestamp,
    /// The message that `resend --as-new` made this one from.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub copy_of: Option<Id>,

    pub revision: u64,
    /// Every destination that it has a delivery for.
    pub destinations: Vec<String>,
    /// Further events whose status follows its deliveries.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub followers: Vec<Id>,
    /// Set once every delivery is done or discarded.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub expires_at: Option<Timestamp>,
}

impl StoredMessage {
    pub fn new(
        header: Header,
        resource: ResourceKey,
        data: Data,
        event: &Event,
        destinations: Vec<String>,
    ) -> Self {
        Self {
            header,
            resource,
            data,
            event: event.key.id.clone(),
            received_at: event.received_at,
            copy_of: None,
            revision: 1,
            destinations,
            followers: Vec::new(),
            expires_at: None,
        }
    }

    pub fn id(&self) -> &Id {
        &self.header.id
    }

    pub fn next(&self) -> Self {
        Self { revision: self.revision + 1, ..self.clone() }
    }

    pub fn first_event(&self) -> EventKey {
        EventKey { source: self.resource.source.clone(), id: self.event.clone() }
    }

    /// Its first event, then its followers.
    pub fn events(&self) -> Vec<EventKey> {
        let key = |id: &Id| EventKey { source: self.resource.source.clone(), id: id.clone() };
        [&self.event].into_iter().chain(&self.followers).map(key).collect()
    }

    pub fn deliveries(&self) -> impl Iterator<Item = DeliveryKey> {
        self.destinations.iter().map(|destination| DeliveryKey::new(self.id(), destination))
    }

    pub fn is_finished(&self) -> bool {
        self.expires_at.is_some()
    }
}

/// One change of a resource, or one event that had nothing to refetch.
#[derive(Clone, Serialize)]
#[non_exhaustive]
pub struct Message {
    /// The same on every retry: dedupe on it.
    pub id: String,
    #[serde(rename = "type")]
    pub message_type: String,
    /// When the inbox recorded the change.
    #[serde(serialize_with = "with_milliseconds")]
    pub timestamp: Timestamp,
    pub source: String,
    pub resource: ResourceName,
    /// Counts the resource's changes from 1: order by it.
    pub sequence: Option<u64>,
    pub previous_state: Option<String>,
    /// The provider's JSON, untouched.
    pub data: Box<RawValue>,
}

#[derive(Clone, Debug, Serialize)]
#[non_exhaustive]
pub struct ResourceName {
    #[serde(rename = "type")]
    pub kind: String,
    pub id: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    pub customer_id: Option<String>,
}

fn with_milliseconds<S: Serializer>(time: &Timestamp, serializer: S) -> Result<S::Ok, S::Error> {
    serializer.collect_str(&format_args!("{time:.3}"))
}

impl Message {
    pub fn new(key: &ResourceKey, header: &Header, data: Box<RawValue>) -> Self {
        let customer = key.parents.iter().find(|parent| parent.kind == "customer");
        Self {
            id: header.id.to_string(),
            message_type: header.message_type.clone(),
            timestamp: header.at,
            source: key.source.clone(),
            resource: ResourceName {
                kind: key.kind.clone(),
                id: key.id.to_string(),
                customer_id: customer.map(|parent| parent.id.to_string()),
            },
            sequence: header.sequence,
            previous_state: header.previous_state.clone(),
            data,
        }
    }

    pub fn to_json(&self) -> String {
        json(self)
    }

    /// For a service with a size limit: past `most_bytes`, `data` is null and `data_omitted` true.
    pub fn to_json_within(&self, most_bytes: usize) -> String {
        #[derive(Serialize)]
        struct Slim {
            #[serde(flatten)]
            message: Message,
            data_omitted: bool,
        }

        let whole = self.to_json();
        if whole.len() <= most_bytes {
            return whole;
        }
        let message = Self { data: RawValue::NULL.to_owned(), ..self.clone() };
        json(&Slim { message, data_omitted: true })
    }
}

fn json(value: &impl Serialize) -> String {
    serde_json::to_string(value).expect("a message is strings, numbers and checked JSON")
}
