use std::sync::Arc;

use inbox_aws::Table;
use inbox_engine::ports::Stores;
use inbox_memory::conformance::{MAX_RECEIVES, STORE_CASES, queue_conforms};
use serde_json::json;

use crate::harness::{Tap, World};

pub async fn the_aws_store_conforms(world: &World) {
    world.copy_table_schema("conformance").await.unwrap();
    let stores = Stores::of(Arc::new(Table::new(&world.stack.aws, "conformance")));
    for (_, case) in STORE_CASES {
        case(&stores).await;
    }
}

pub async fn the_aws_queue_conforms(world: &World) {
    let dead_letters = Tap::new(&world.stack.aws, "conformance-dlq", None).await.unwrap();
    let redrive = json!({"deadLetterTargetArn": dead_letters.arn, "maxReceiveCount": MAX_RECEIVES});
    Tap::new(&world.stack.aws, "conformance_to_app", Some(redrive.clone())).await.unwrap();
    let queue = Tap::new(&world.stack.aws, "conformance", Some(redrive)).await.unwrap();
    queue_conforms(&queue.queue).await;
}
