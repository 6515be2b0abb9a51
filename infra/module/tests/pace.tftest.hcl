mock_provider "aws" {
  source = "./tests/mocks"
}

variables {
  name         = "shop"
  zip_dir      = "tests/zips"
  alarm_emails = ["on-call@example.com"]
}

run "each_destination_has_its_own_queue" {
  variables {
    processor_concurrency = 6
    processor_zip         = "tests/zips/sweeper/bootstrap.zip"
    retry_schedule        = [604800]
    destinations = {
      free   = { type = "http", url = "https://example.com", rate_limit = null, retry_schedule = null }
      serial = { type = "custom", concurrency = 1, retry_schedule = [1, 604800] }
      wide   = { type = "custom", concurrency = "91", rate_limit = 1 }
      slow   = { type = "sns", topic_arn = "arn:aws:sns:eu-west-1:123456789012:orders", rate_limit = 0.01 }
      steady = { type = "eventbridge", bus_arn = "arn:aws:events:eu-west-1:123456789012:event-bus/orders", rate_limit = 31 }
      fast   = { type = "http", url = "https://example.com", rate_limit = 1000, timeout_seconds = 20 }
    }
  }

  assert {
    condition = keys(aws_sqs_queue.destination) == keys(var.destinations) && alltrue([
      for name, queue in aws_sqs_queue.destination :
      queue.name == "${aws_sqs_queue.events.name}_to_${name}" &&
      queue.redrive_policy == aws_sqs_queue.events.redrive_policy &&
      queue.visibility_timeout_seconds == aws_sqs_queue.events.visibility_timeout_seconds &&
      queue.message_retention_seconds == aws_sqs_queue.events.message_retention_seconds &&
      queue.sqs_managed_sse_enabled
    ])
    error_message = "Each destination's queue must be named after the events queue, and be set up like it."
  }

  assert {
    condition = alltrue([
      for name, mapping in aws_lambda_event_source_mapping.destination :
      mapping.event_source_arn == aws_sqs_queue.destination[name].arn &&
      mapping.batch_size == 10 &&
      contains(mapping.function_response_types, "ReportBatchItemFailures")
    ])
    error_message = "Each queue must wake the processor, and get its failed records back."
  }

  assert {
    condition = {
      for name, mapping in aws_lambda_event_source_mapping.destination : name => mapping.scaling_config[0].maximum_concurrency
    } == { free = 6, serial = 2, wide = 10, slow = 2, steady = 4, fast = 6 }
    error_message = "A queue's processors must follow its destination's concurrency, or else its rate."
  }

  assert {
    condition     = aws_lambda_function.this["processor"].timeout == 30
    error_message = "A call that fits must not change the processor's timeout."
  }

  assert {
    condition     = aws_lambda_function_recursion_config.processor.function_name == "shop-processor" && aws_lambda_function_recursion_config.processor.recursive_loop == "Allow"
    error_message = "Lambda must not cut a chain of waiting messages."
  }
}

run "a_long_call_lengthens_the_timeout_and_the_visibility" {
  command = plan

  variables {
    destinations = {
      slow   = { type = "http", url = "https://example.com", timeout_seconds = 45 }
      slower = { type = "http", url = "https://example.com", timeout_seconds = "300" }
    }
  }

  assert {
    condition = [
      aws_lambda_function.this["processor"].timeout,
      aws_sqs_queue.events.visibility_timeout_seconds,
      aws_sqs_queue.destination["slow"].visibility_timeout_seconds,
    ] == [310, 1860, 1860]
    error_message = "The processor must outlast the longest call by 10 seconds, and a message must stay hidden for 6 such timeouts."
  }
}

run "a_chosen_visibility_still_outlasts_the_processor" {
  command = plan

  variables {
    queue_visibility_seconds = 32
    destinations             = { slow = { type = "http", url = "https://example.com", timeout_seconds = 45 } }
  }

  assert {
    condition     = aws_sqs_queue.events.visibility_timeout_seconds == 57
    error_message = "A message must stay hidden for the processor's real timeout + 2."
  }
}

run "each_bad_limit_is_named" {
  command = plan

  variables {
    destinations = {
      low   = { type = "http", url = "https://example.com", rate_limit = 0.009, concurrency = 0, timeout_seconds = 0, retry_schedule = [0] }
      high  = { type = "http", url = "https://example.com", rate_limit = 1001, concurrency = 1001, timeout_seconds = 301, retry_schedule = [604801] }
      parts = { type = "http", url = "https://example.com", concurrency = 1.5, timeout_seconds = 1.5, retry_schedule = [1.5] }
      words = { type = "http", url = "https://example.com", rate_limit = "fast", concurrency = true, timeout_seconds = [5], retry_schedule = "60" }
      empty = { type = "http", url = "https://example.com", retry_schedule = [] }
      long  = { type = "http", url = "https://example.com", retry_schedule = range(1, 22) }
      hole  = { type = "http", url = "https://example.com", retry_schedule = [60, null] }
      map   = { type = "http", url = "https://example.com", retry_schedule = { first = 60 } }
    }
  }

  expect_failures = [terraform_data.valid_destinations]

  assert {
    condition = sort([for problem in local.destination_problems : trimprefix(split(":", problem)[0], "destinations.")]) == sort([
      "low.rate_limit", "low.concurrency", "low.timeout_seconds", "low.retry_schedule",
      "high.rate_limit", "high.concurrency", "high.timeout_seconds", "high.retry_schedule",
      "parts.concurrency", "parts.timeout_seconds", "parts.retry_schedule",
      "words.rate_limit", "words.concurrency", "words.timeout_seconds", "words.retry_schedule",
      "empty.retry_schedule", "long.retry_schedule", "hole.retry_schedule", "map.retry_schedule",
    ])
    error_message = "Each bad limit must be reported once, by destination and field."
  }
}
