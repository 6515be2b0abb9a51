//! Makes a message of an event that has nothing to refetch.

use std::sync::Arc;

use inbox_model::{
    ids::ResourceKey,
    message::{Data, StoredMessage},
    rules::change::passed_on,
};

use super::{
    first_try::{self, Shortcut},
    run::Run,
    settle::{Job, Outcome, settle},
};
use crate::{publishing, sources::Source};

/// It needs no claim: two workers come to the same message, and only one can write each part.
pub(super) async fn pass_on(
    run: &Run<'_>,
    mut job: Job<'_>,
    source: &Source,
    body: Arc<[u8]>,
    shortcut: Option<&Shortcut<'_>>,
) {
    let (inbox, event, form_field) = (run.inbox, &mut job.event, source.scheme.form_field());
    let mut published = None;
    let given = if event.is_from_format_1() {
        publishing::catch_up_passed_on(inbox, event, form_field).await
    } else {
        let header = passed_on(event);
        let (id, key) = (header.id.clone(), ResourceKey::of_event(&event.key));
        let destinations = inbox.settings.destinations_for(&key.source, &header.message_type);
        let data = Data::InEvent { form_field: form_field.map(str::to_owned) };
        let message = StoredMessage::new(header, key, data, event, destinations);
        let result = first_try::publish(run, message, &body, shortcut).await;
        result.map(|result| published = Some(result)).map(|()| vec![id])
    };
    let outcome = match given {
        Ok(ids) => {
            ids.iter().for_each(|id| event.note_message(id));
            Outcome::read(run, event, published.as_ref())
        }
        Err(error) => Outcome::of_error(run, &event.key, error),
    };
    settle(run, &job, outcome).await;
    // After the event is written, so that whoever finishes the last delivery finds it waiting.
    if let Some(published) = published {
        published.wake(inbox).await;
    }
}
