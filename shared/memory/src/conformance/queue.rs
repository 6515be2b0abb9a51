use std::time::Duration;

use inbox_engine::ports::{Queue, QueueName, Received};
use tokio::time::sleep;

/// The `maxReceiveCount` that the queues under test must have.
pub const MAX_RECEIVES: u32 = 3;

async fn only_message(queue: &dyn Queue, name: &QueueName) -> Received {
    let mut batch = queue.receive(name, 60).await.unwrap();
    assert_eq!(batch.len(), 1);
    batch.remove(0)
}

/// The queue of events, that of the destination `app` and the DLQ start empty.
pub async fn queue_conforms(queue: &dyn Queue) {
    let (events, app) = (&QueueName::Events, &QueueName::Destination("app".into()));
    let is_quiet = async |name| queue.receive(name, 60).await.unwrap().is_empty();
    let a_second = Duration::from_millis(1100);

    queue.send(events, "deleted".into(), 0).await.unwrap();
    assert!(is_quiet(app).await, "each queue has its own messages");
    let message = only_message(queue, events).await;
    assert_eq!((message.body.as_str(), message.receive_count), ("deleted", 1));
    assert!(is_quiet(events).await, "a received message is hidden");
    assert_eq!(queue.depth(events).await.unwrap(), 1, "and still counted");
    queue.hide(&message, 1).await.unwrap();
    queue.delete(&message).await.unwrap();
    sleep(a_second).await;
    assert!(is_quiet(events).await, "a deleted message is gone");

    queue.send(app, "exhausted".into(), 4).await.unwrap();
    assert!(is_quiet(app).await, "a delayed message is hidden");
    sleep(4 * a_second).await;
    for count in 1..=MAX_RECEIVES {
        let message = only_message(queue, app).await;
        assert_eq!(message.receive_count, count);
        queue.hide(&message, 1).await.unwrap();
        sleep(a_second).await;
    }
    assert!(is_quiet(app).await, "the receive after the last moves it");
    assert_eq!(only_message(queue, &QueueName::DeadLetters).await.body, "exhausted");
}
