mock_provider "aws" {
  source = "./tests/mocks"
}

variables {
  name         = "shop"
  zip_dir      = "tests/zips"
  alarm_emails = ["on-call@example.com"]
}

run "a_null_key_takes_its_default_and_a_quoted_value_is_read" {
  command = plan

  variables {
    reconciler = { enabled = "true", interval_minutes = "1", grace_seconds = null, overlap_seconds = null }
    memory_mb  = { ingress = "512", processor = null }
    alarms     = { backlog = null, success_rate_percent = 99.5, no_deliveries_enabled = "false", reconciler_minutes = null }
  }

  assert {
    condition     = aws_cloudwatch_event_rule.schedule["reconcile"].schedule_expression == "rate(1 minute)" && local.reconciler.grace_seconds == 120
    error_message = "`reconciler` must be laid over its defaults."
  }

  assert {
    condition     = { for name, function in aws_lambda_function.this : name => function.memory_size } == { ingress = 512, processor = 256, sweeper = 128, reconciler = 128 }
    error_message = "`memory_mb` must be laid over its defaults."
  }

  assert {
    condition = (
      aws_cloudwatch_metric_alarm.this["backlog"].threshold == 100 &&
      aws_cloudwatch_metric_alarm.this["success-rate"].threshold == 99.5 &&
      !contains(keys(aws_cloudwatch_metric_alarm.this), "no-deliveries")
    )
    error_message = "`alarms` must be laid over its defaults."
  }
}

run "misspelt_keys_are_refused" {
  command = plan

  variables {
    reconciler  = { enabeld = false }
    memory_mb   = { ingres = 512 }
    alarm_slack = { team_id = "T0123", channel_id = "C0123", chanel = "alerts" }
  }

  expect_failures = [var.reconciler, var.memory_mb, var.alarm_slack]
}

# Terraform checks `alarms` only when `reconciler` is valid.
run "a_misspelt_alarm_is_refused" {
  command = plan

  variables {
    alarms = { backlogg = 500 }
  }

  expect_failures = [var.alarms]
}

run "a_word_for_a_switch_and_a_missing_id_are_refused" {
  command = plan

  variables {
    reconciler  = { enabled = "no" }
    alarm_slack = { team_id = "T0123" }
  }

  expect_failures = [var.reconciler, var.alarm_slack]
}

run "a_word_for_a_threshold_is_refused" {
  command = plan

  variables {
    alarms = { backlog = "many" }
  }

  expect_failures = [var.alarms]
}
