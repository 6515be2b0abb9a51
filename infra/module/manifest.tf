# What `inbox` needs to know about the deployment, besides the settings.

locals {
  manifest = {
    base_url     = local.base_url
    mapping_uuid = aws_lambda_event_source_mapping.processor.uuid
    alarm_names  = [for alarm in aws_cloudwatch_metric_alarm.this : alarm.alarm_name]
    secrets      = keys(aws_secretsmanager_secret.this)
  }
}

resource "aws_dynamodb_table_item" "deployment" {
  table_name = aws_dynamodb_table.this.name
  hash_key   = aws_dynamodb_table.this.hash_key

  item = jsonencode({
    pk       = { S = "deployment" }
    v        = { N = "2" }
    manifest = { S = jsonencode(local.manifest) }
  })
}
