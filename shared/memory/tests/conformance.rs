use std::sync::Arc;

use inbox_engine::ports::{Queue, QueueName, Stores};
use inbox_memory::{
    FakeClock, MemoryQueue, MemoryStore,
    conformance::{MAX_RECEIVES, STORE_CASES, queue_conforms},
};

fn queue() -> MemoryQueue {
    MemoryQueue::new(Arc::new(FakeClock::new(0)), MAX_RECEIVES)
}

#[tokio::test]
async fn the_store_conforms() {
    let stores = Stores::of(Arc::new(MemoryStore::default()));
    for (name, case) in STORE_CASES {
        println!("{name}");
        case(&stores).await;
    }
}

#[tokio::test(start_paused = true)]
async fn the_queue_conforms() {
    queue_conforms(&queue()).await;
}

#[tokio::test(start_paused = true)]
async fn the_queue_keeps_the_limits_on_delay_and_visibility() {
    let (queue, events) = (queue(), &QueueName::Events);
    assert!(queue.send(events, "m".into(), 901).await.is_err());
    queue.send(events, "m".into(), 0).await.unwrap();
    let message = queue.receive(events, 30).await.unwrap().remove(0);
    assert!(queue.hide(&message, 43_200).await.is_err());
    assert!(queue.hide(&message, 43_199).await.is_ok());
    assert_eq!(queue.past_limits(), 2);
}
