locals {
  common_settings = {
    INBOX_NAME                 = var.name
    INBOX_OVERDUE_SECONDS      = tostring(var.overdue_seconds)
    INBOX_SECRET_CACHE_SECONDS = tostring(var.secret_cache_seconds)
  }

  provider_settings = {
    INBOX_SWIPELUX_API_BASE    = var.swipelux_api_base
    INBOX_HTTP_TIMEOUT_SECONDS = tostring(var.http_timeout_seconds)
  }

  settings = {
    ingress = merge(local.common_settings, {
      INBOX_SOURCES = jsonencode(local.sources)
    })
    processor = merge(var.processor_environment, local.common_settings, local.provider_settings, {
      INBOX_SOURCES        = jsonencode(local.sources)
      INBOX_DESTINATIONS   = jsonencode(local.destinations)
      INBOX_RETRY_SCHEDULE = join(",", var.retry_schedule)
      INBOX_MAX_RECEIVES   = tostring(var.max_receives)
      INBOX_RETENTION_DAYS = tostring(var.retention_days)
      INBOX_PROVIDER_CALLS = tostring(floor(var.provider_concurrency / var.processor_concurrency))
    })
    sweeper = local.common_settings
    reconciler = merge(local.common_settings, local.provider_settings, {
      INBOX_GRACE_SECONDS          = tostring(local.reconciler.grace_seconds)
      INBOX_OVERLAP_SECONDS        = tostring(local.reconciler.overlap_seconds)
      INBOX_AUDIT_DAYS             = tostring(local.reconciler.audit_days)
      INBOX_AUDIT_INTERVAL_SECONDS = tostring(local.reconciler.audit_interval_seconds)
    })
  }

  # Unknown until the first apply. The size check allows a fixed amount for each, so that it can
  # run at the first plan.
  generated_setting_bytes = 128
  generated_settings = {
    ingress    = { INBOX_QUEUE_URL = aws_sqs_queue.events.url }
    processor  = { INBOX_QUEUE_URL = aws_sqs_queue.events.url }
    sweeper    = { INBOX_QUEUE_URL = aws_sqs_queue.events.url, INBOX_ALARM_TOPIC_ARN = aws_sns_topic.alarms.arn }
    reconciler = { INBOX_QUEUE_URL = aws_sqs_queue.events.url, INBOX_DEPLOYED_AT = terraform_data.deployed_at.output }
  }

  # Lambda measures the environment as JSON, in bytes. length() counts characters, hence base64.
  environment_bytes = {
    for function, settings in local.settings : function => (
      length(base64encode(jsonencode(settings))) / 4 * 3 +
      length(keys(local.generated_settings[function])) * local.generated_setting_bytes
    )
  }

  large_settings = {
    for function in keys(local.settings) : function => join(", ", [
      for variable, value in merge(
        { sources = jsonencode(local.sources) },
        function == "processor" ? { destinations = jsonencode(local.destinations), processor_environment = jsonencode(var.processor_environment) } : {},
      ) : "${variable} (${length(value)} characters)" if length(value) > 256
    ])
  }
}

# The reconciler's first checkpoint. Transfers untouched since then cause no effect.
resource "terraform_data" "deployed_at" {
  input = timestamp()

  lifecycle {
    ignore_changes = [input]
  }
}
