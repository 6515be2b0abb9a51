locals {
  index_name = "by_status"

  # How `inbox` finds the rest of the deployment from its name alone.
  manifest = {
    base_url           = local.base_url
    queue_url          = aws_sqs_queue.events.url
    dlq_url            = aws_sqs_queue.dead_letters.url
    mapping_uuid       = aws_lambda_event_source_mapping.processor.uuid
    alarm_topic_arn    = aws_sns_topic.alarms.arn
    alarm_names        = [for alarm in aws_cloudwatch_metric_alarm.this : alarm.alarm_name]
    retention_days     = var.retention_days
    overdue_seconds    = var.overdue_seconds
    swipelux_api_base  = var.swipelux_api_base
    reconciler_enabled = local.reconciler_enabled
    sources            = local.sources
    deployed_at        = terraform_data.deployed_at.output
    secrets            = keys(aws_secretsmanager_secret.this)
  }
}

resource "aws_dynamodb_table" "this" {
  #checkov:skip=CKV_AWS_119:DynamoDB encrypts the table with its own key. A customer key would add a monthly fee and a way to lose every event.
  name                        = var.name
  billing_mode                = "PAY_PER_REQUEST"
  hash_key                    = "pk"
  deletion_protection_enabled = var.deletion_protection
  tags                        = var.tags

  attribute {
    name = "pk"
    type = "S"
  }

  attribute {
    name = "shard"
    type = "S"
  }

  attribute {
    name = "at"
    type = "N"
  }

  # Keyed on a shard of each status: one key for a whole status would throttle the table's writes.
  global_secondary_index {
    name               = local.index_name
    projection_type    = "INCLUDE"
    non_key_attributes = ["type", "resource", "received_at", "due_at", "attempts", "cause"]

    key_schema {
      attribute_name = "shard"
      key_type       = "HASH"
    }

    key_schema {
      attribute_name = "at"
      key_type       = "RANGE"
    }
  }

  ttl {
    attribute_name = "expires_at"
    enabled        = true
  }

  point_in_time_recovery {
    enabled = true
  }
}

resource "aws_dynamodb_table_item" "deployment" {
  table_name = aws_dynamodb_table.this.name
  hash_key   = aws_dynamodb_table.this.hash_key

  item = jsonencode({
    pk       = { S = "deployment" }
    v        = { N = "1" }
    manifest = { S = jsonencode(local.manifest) }
  })
}
