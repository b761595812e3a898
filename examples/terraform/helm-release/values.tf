# All values reach the operator as text, in a ConfigMap and a Secret, so that it reads them as Helm does. In the manifest,
# the provider would drop their nulls and show the sensitive ones.

locals {
  # A list may be sensitive as a whole. Reading it by index passes that on to each value, and its paths stay readable.
  assignments = concat(
    [for i in range(nonsensitive(sensitive(length(var.set)))) : { key = "set-${i}", entry = var.set[i] }],
    [
      for i in range(nonsensitive(sensitive(length(var.set_list)))) : {
        key   = "set-list-${i}"
        entry = { name = var.set_list[i].name, type = "auto", value = "{${join(",", var.set_list[i].value)}}" }
      }
    ],
    [for i in range(nonsensitive(length(var.set_sensitive))) : { key = "set-sensitive-${i}", entry = var.set_sensitive[i] }],
  )
  settings = [
    for each in local.assignments : {
      key     = each.key
      name    = nonsensitive(sensitive(each.entry.name))
      type    = nonsensitive(sensitive(each.entry.type))
      value   = each.entry.value == null ? "" : each.entry.value
      is_list = can(regex("(?s)^\\{.*\\}$", each.entry.value))
    }
  ]

  # As for helm --set: {a,b} is a list, and a backslash takes the next character as it is.
  items = [
    for each in local.settings : [
      for item in(
        each.is_list ? flatten(regexall("(?s)((?:\\\\.|[^,\\\\])*)[,}]", substr(each.value, 1, -1))) : [each.value]
      ) : replace(item, "/(?s)\\\\(.)/", "$1")
    ]
  ]

  # As for helm --set: true, false, null and 64-bit integers without a leading zero have a type. All else is a string.
  yaml_items = [
    for i, each in local.settings : join(",", [
      for item in local.items[i] :
      each.type == "string" ? jsonencode(item) :
      contains(["true", "false", "null", "0"], lower(item)) ? lower(item) :
      try(!startswith(item, "0") && abs(parseint(item, 10) + 0.5) < 9223372036854775808, false) ? tostring(parseint(item, 10)) :
      jsonencode(item)
    ])
  ]

  layers = concat(
    [
      for i in range(nonsensitive(sensitive(length(var.values)))) : {
        text      = var.values[i] == null ? "" : var.values[i]
        is_secret = issensitive(var.values[i])
        reference = { valuesKey = "values-${i}.yaml" }
      }
    ],
    [
      # For helm_release, a literal is YAML, and its name is one key.
      for i, each in local.settings : {
        text      = each.type == "literal" ? each.value : format(each.is_list ? "[%s]" : "%s", local.yaml_items[i])
        is_secret = issensitive(each.value)
        reference = {
          valuesKey  = each.key
          targetPath = each.type == "literal" ? replace(each.name, "/[].[\\\\]/", "\\$0") : each.name
          format     = "YAML"
        }
      }
    ],
  )

  plain_values  = { for layer in local.layers : layer.reference.valuesKey => layer.text if !layer.is_secret }
  secret_values = { for layer in local.layers : layer.reference.valuesKey => layer.text if layer.is_secret }

  values_from = [
    for layer in local.layers : merge(layer.reference, {
      kind = layer.is_secret ? "Secret" : "ConfigMap"
      name = layer.is_secret ? kubernetes_secret_v1.values.metadata[0].name : kubernetes_config_map_v1.values.metadata[0].name
    })
  ]
}

# New values get objects with new names. They then take effect in the one write that changes the HelmRelease, and never
# go out with the old chart version.

resource "terraform_data" "plain_values" {
  triggers_replace = sha256(jsonencode(local.plain_values))
}

resource "terraform_data" "secret_values" {
  triggers_replace = sensitive(sha256(jsonencode(local.secret_values)))
}

resource "kubernetes_config_map_v1" "values" {
  metadata {
    generate_name = "${local.name_prefix}-values-"
    namespace     = local.resource_namespace
  }
  data      = local.plain_values
  immutable = true

  lifecycle {
    replace_triggered_by = [terraform_data.plain_values]
  }
}

resource "kubernetes_secret_v1" "values" {
  metadata {
    generate_name = "${local.name_prefix}-values-"
    namespace     = local.resource_namespace
  }
  data      = local.secret_values
  immutable = true

  lifecycle {
    replace_triggered_by = [terraform_data.secret_values]
  }
}
