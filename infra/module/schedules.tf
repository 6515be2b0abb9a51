locals {
  schedules = merge(
    {
      sweep  = { function = "sweeper", expression = "rate(1 minute)" }
      remind = { function = "sweeper", expression = "rate(1 day)" }
    },
    local.reconciler_enabled ? {
      reconcile = {
        function   = "reconciler"
        expression = "rate(${local.reconciler.interval_minutes} ${local.reconciler.interval_minutes == 1 ? "minute" : "minutes"})"
      }
    } : {},
  )
}

resource "aws_cloudwatch_event_rule" "schedule" {
  for_each = local.schedules

  name                = "${var.name}-${each.key}"
  schedule_expression = each.value.expression
  state               = var.schedules_enabled ? "ENABLED" : "DISABLED"
  tags                = var.tags
}

resource "aws_cloudwatch_event_target" "schedule" {
  for_each = local.schedules

  rule      = aws_cloudwatch_event_rule.schedule[each.key].name
  target_id = each.value.function
  arn       = aws_lambda_function.this[each.value.function].arn
  input     = jsonencode({ task = each.key })

  depends_on = [aws_lambda_permission.schedule]
}

resource "aws_lambda_permission" "schedule" {
  for_each = local.schedules

  statement_id  = each.key
  action        = "lambda:InvokeFunction"
  function_name = aws_lambda_function.this[each.value.function].function_name
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.schedule[each.key].arn
}

# The next run does a failed one's work. Retried or long-queued runs would only overlap it.
resource "aws_lambda_function_event_invoke_config" "scheduled" {
  for_each = toset([for schedule in local.schedules : schedule.function])

  function_name                = aws_lambda_function.this[each.key].function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = 300
}
