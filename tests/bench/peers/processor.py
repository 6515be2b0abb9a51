"""The processor as a team would write it in Python: Powertools batch with idempotency."""

import json
import os
from datetime import UTC, datetime

import urllib3
from aws_lambda_powertools import Logger
from aws_lambda_powertools.utilities import batch, idempotency, parameters
from svix.webhooks import Webhook

NAME, API = os.environ["INBOX_NAME"], os.environ["INBOX_SWIPELUX_API_BASE"]
RECEIVER = os.environ["RECEIVER_URL"]
logger, http = Logger(service="processor"), urllib3.PoolManager(timeout=10)
processor = batch.BatchProcessor(event_type=batch.EventType.SQS)
store = idempotency.DynamoDBPersistenceLayer(table_name=NAME, key_attr="pk")
config = idempotency.IdempotencyConfig(event_key_jmespath="id")


@idempotency.idempotent_function(
    data_keyword_argument="event", persistence_store=store, config=config
)
def forward(event):
    key = {"x-api-key": parameters.get_secret(f"{NAME}/api-key", max_age=50)}
    transfer = http.request("GET", f"{API}/v3/transfers/{event['transfer']}", headers=key).json()
    body, now = json.dumps({"id": event["id"], "data": transfer["data"]}), datetime.now(UTC)
    signer = Webhook(parameters.get_secret(f"{NAME}/destination", max_age=50))
    headers = {
        "webhook-id": event["id"],
        "webhook-timestamp": str(int(now.timestamp())),
        "webhook-signature": signer.sign(event["id"], now, body),
    }
    if http.request("POST", RECEIVER, body=body, headers=headers).status >= 300:
        raise RuntimeError("the receiver refused")
    logger.info("done", event=event["id"])


def handler(records, context):
    config.register_lambda_context(context)
    return batch.process_partial_response(
        records, lambda record: forward(event=record.json_body), processor, context
    )
