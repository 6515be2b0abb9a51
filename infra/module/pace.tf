# How fast each destination is called, how long a call may take, and when it is retried.

locals {
  pace_numbers = {
    rate_limit      = { whole = false, least = 0.01, most = 1000 }
    concurrency     = { whole = true, least = 1, most = 1000 }
    timeout_seconds = { whole = true, least = 1, most = 300 }
  }

  pace_fields = concat(keys(local.pace_numbers), ["retry_schedule"])

  # Each destination's four fields, with "5" turned into 5. One that is absent or unreadable is null.
  pace = {
    for name, destination in var.destinations : name => merge(
      { for field in keys(local.pace_numbers) : field => try(tonumber(destination[field]), null) },
      { retry_schedule = try([for wait in tolist(destination.retry_schedule) : tonumber(wait)], null) },
    )
  }

  pace_problems = flatten([
    for name, pace in local.pace : [
      [
        for field, rule in local.pace_numbers :
        "destinations.${name}.${field}: must be a ${rule.whole ? "whole " : ""}number from ${rule.least} to ${rule.most}"
        if try(var.destinations[name][field], null) != null &&
        !try(pace[field] >= rule.least && pace[field] <= rule.most && (!rule.whole || pace[field] % 1 == 0), false)
      ],
      [
        for waits in [pace.retry_schedule] :
        "destinations.${name}.retry_schedule: must be a list of 1 to ${local.most_retries} whole numbers, each from 1 to ${local.longest_retry_wait}"
        if try(var.destinations[name].retry_schedule, null) != null && !try(
          length(waits) >= 1 && length(waits) <= local.most_retries &&
          alltrue([for wait in waits : wait % 1 == 0 && wait >= 1 && wait <= local.longest_retry_wait]),
          false,
        )
      ],
    ]
  ])

  # A call is never cut short, so the processor outlasts the longest one and the writes around it.
  processor_timeout_seconds = max(
    var.processor_timeout_seconds,
    [for pace in local.pace : pace.timeout_seconds + 10 if pace.timeout_seconds != null]...
  )

  # How many processors each destination's queue may run. The processor enforces the limits itself.
  # This only avoids starting processors that would wait. Lambda allows no fewer than 2.
  destination_processors = {
    for name, pace in local.pace : name => max(2, (
      pace.concurrency != null ? ceil(pace.concurrency / local.batch_size) :
      pace.rate_limit != null ? min(var.processor_concurrency, ceil(pace.rate_limit / local.batch_size)) :
      var.processor_concurrency
    ))
  }
}
