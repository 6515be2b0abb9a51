# Sizes that AWS limits. They are measured here, so that the plan fails and not the apply.

locals {
  # For all the inline policies of one role, not counting white space.
  most_policy_characters = 10240

  # The only policy that grows with the settings. The provider renders it only during the apply, so
  # this is a copy to measure. It is a little longer, because it keeps the lists of one entry.
  processor_policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [
        for grant in local.grants.processor : merge(
          { Effect = "Allow", Action = grant.actions, Resource = grant.resources },
          [for keys in try([grant.keys], []) : { Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = keys } } }]...
        )
      ],
      flatten([for policy in compact([var.processor_policy_json]) : jsondecode(policy).Statement]),
    )
  })
}
