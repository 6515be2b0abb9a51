//! Resources from before the deployment: loading them quietly, and deciding on withheld ones.

use inbox_engine::{inbox::Inbox, ports::open_events, publishing, reconciler::compare::Listed};
use inbox_model::{
    connector::{Connector, Version},
    event::Origin,
    ids::ResourceKey,
    resource::{Resource, Standing},
    rules::change::accept_quietly,
};

use crate::operator::Refused;

/// Stores a state with no message, unless the resource has a state or an open event. Returns
/// whether it did.
pub async fn load_quietly(
    inbox: &Inbox,
    key: &ResourceKey,
    read: &Version,
) -> Result<bool, Refused> {
    // An event that is waiting must still find a change to deliver.
    if !open_events(&*inbox.stores.index, key, usize::MAX).await?.is_empty() {
        return Ok(false);
    }
    let mut resource =
        inbox.stores.resources.get(key).await?.unwrap_or_else(|| Resource::new(key.clone()));
    if resource.current.is_some() {
        return Ok(false);
    }
    accept_quietly(&mut resource, read);
    resource.advance();
    Ok(inbox.stores.resources.save_if_next(&resource).await?)
}

/// The resource and its stored state, if it is withheld.
pub async fn withheld(
    inbox: &Inbox,
    connector: &dyn Connector,
    key: &ResourceKey,
) -> Result<(Resource, Version), Refused> {
    let resource = inbox.stores.resources.get(key).await?;
    let resource = resource.filter(|each| matches!(each.standing, Standing::Withheld(_)));
    let described =
        |resource: Resource| Some((resource.clone(), connector.describe(key, resource.current?)));
    resource.and_then(described).ok_or(Refused::NotWithheld)
}

/// Has a withheld resource read again, and its milestone announced if it still deserves it.
pub async fn release(
    inbox: &Inbox,
    connector: &dyn Connector,
    key: &ResourceKey,
) -> Result<(), Refused> {
    let (resource, stored) = withheld(inbox, connector, key).await?;
    let listed = Listed { resource, read: Some(stored.clone()), stored: Some(stored) };
    listed.enter(inbox, connector, Origin::Operator, None).await?;
    Ok(())
}

/// Records that a withheld resource was dealt with long ago, so its milestone is never announced.
pub async fn dismiss(
    inbox: &Inbox,
    connector: &dyn Connector,
    key: &ResourceKey,
) -> Result<(), Refused> {
    let (mut resource, stored) = withheld(inbox, connector, key).await?;
    accept_quietly(&mut resource, &stored);
    Ok(publishing::save(inbox, &mut resource).await?)
}
