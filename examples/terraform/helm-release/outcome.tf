# Before: a release that is not deployed, or whose spec someone else has edited, puts a change into the plan.

data "kubernetes_resources" "before" {
  api_version    = "windvane.dev/v1"
  kind           = "HelmRelease"
  namespace      = local.resource_namespace
  field_selector = "metadata.name=${local.resource_name}"
}

locals {
  before       = try(data.kubernetes_resources.before.objects[0], null)
  before_ready = try(local.before.status.conditions[0], null)
  before_fault = (
    local.before == null ? "" :
    try(local.before.status.observedGeneration != local.before.metadata.generation, true) ? "No operator has seen this spec" :
    local.before.status.phase != "DEPLOYED" ? "${local.before.status.phase} (${local.before_ready.reason}): ${local.before_ready.message}" :
    try(local.before.metadata.labels["terraform.windvane.dev/seen"], "") != "${local.before.metadata.uid}.${local.before.metadata.generation}" ? "The last apply did not see this spec deployed" :
    ""
  )

  # The last cause stays while all is well, so that the plan after a repair is empty.
  retry_cause = tostring(
    local.before_fault == ""
    ? try(local.before.metadata.annotations["terraform.windvane.dev/retry"], "none")
    : "${local.before_fault} [${local.before.metadata.resourceVersion}]"
  )
}

# After: the apply fails, and what depends on the module does not start, unless the release is deployed.

data "kubernetes_resource" "after" {
  api_version = "windvane.dev/v1"
  kind        = "HelmRelease"
  metadata {
    name      = local.resource_name
    namespace = local.resource_namespace
  }

  depends_on = [kubernetes_manifest.release]
}

locals {
  after       = data.kubernetes_resource.after.object
  after_ready = local.after.status.conditions[0]
}

resource "kubernetes_labels" "seen" {
  api_version = "windvane.dev/v1"
  kind        = "HelmRelease"
  metadata {
    name      = local.resource_name
    namespace = local.resource_namespace
  }
  labels = merge(var.labels, {
    "windvane.dev/keep"           = "false"
    "terraform.windvane.dev/seen" = "${local.after.metadata.uid}.${local.after.metadata.generation}"
  })
  field_manager = "Terraform-seen"
  force         = true
}

resource "terraform_data" "deployed" {
  input = local.token

  lifecycle {
    precondition {
      condition     = local.after.status.phase == "DEPLOYED"
      error_message = "HelmRelease ${local.resource_namespace}/${local.resource_name} is ${local.after.status.phase} (${local.after_ready.reason}): ${local.after_ready.message}"
    }
  }

  depends_on = [kubernetes_labels.seen]
}
