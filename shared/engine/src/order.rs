//! The order in which a destination gets a resource's messages.
//!
//! A resource lists its changes that may have unfinished deliveries. Of one destination's
//! unfinished deliveries among those, only the first may be sent.

use inbox_model::{
    delivery::Delivery,
    ids::{DeliveryKey, Id},
    resource::Resource,
};

use crate::{inbox::Inbox, ports::StoreError};

async fn unfinished<'a>(
    inbox: &Inbox,
    messages: impl Iterator<Item = &'a Id>,
    destination: &str,
) -> Result<Vec<Delivery>, StoreError> {
    let keys: Vec<DeliveryKey> = messages.map(|id| DeliveryKey::new(id, destination)).collect();
    let mut found = inbox.stores.deliveries.all(&keys).await?;
    found.retain(Delivery::is_open);
    Ok(found)
}

/// The unfinished deliveries that must go before this one, in order.
pub async fn ahead_of(
    inbox: &Inbox,
    resource: &Resource,
    delivery: &DeliveryKey,
) -> Result<Vec<Delivery>, StoreError> {
    let changes = &resource.changes;
    let place = changes.iter().position(|change| change.header.id == delivery.message);
    let earlier = changes[..place.unwrap_or_default()].iter().filter(|change| change.is_open);
    unfinished(inbox, earlier.map(|change| &change.header.id), &delivery.destination).await
}

/// Wakes the delivery whose turn it is, now that `finished` is out of the way.
pub async fn wake_next(inbox: &Inbox, finished: &Delivery) -> Result<(), StoreError> {
    let Some(key) = &finished.ordered_by else { return Ok(()) };
    let Some(resource) = inbox.stores.resources.get(key).await? else { return Ok(()) };
    let others = resource.open_changes().filter(|id| **id != finished.key.message);
    if let Some(next) = unfinished(inbox, others, &finished.key.destination).await?.first() {
        inbox.wake_delivery(next).await;
    }
    Ok(())
}
