# A HelmRelease that moves is deleted, which uninstalls its release. So its place is chosen once, and is kept for as
# long as it stands for the same release.
resource "terraform_data" "place" {
  input            = coalesce(var.resource_namespace, var.create_namespace ? "windvane-system" : var.namespace)
  triggers_replace = [var.name, var.namespace]

  lifecycle {
    ignore_changes = [input]
  }
}

locals {
  resource_namespace = terraform_data.place.input
  resource_name      = local.resource_namespace == var.namespace ? var.name : "${var.namespace}.${var.name}"
  name_prefix        = substr(replace(local.resource_name, ".", "-"), 0, 48)

  login = {
    for key, value in {
      username  = var.repository_username
      password  = var.repository_password
      "ca.crt"  = var.repository_ca_file == null ? null : file(var.repository_ca_file)
      "tls.crt" = var.repository_cert_file == null ? null : file(var.repository_cert_file)
      "tls.key" = var.repository_key_file == null ? null : sensitive(file(var.repository_key_file))
    } : key => value if nonsensitive(sensitive(value != null))
  }

  # What is not given is left out, since the provider would show a null as a change in every plan.
  chart = merge(
    {
      for field, value in { repository = var.repository, name = var.chart, version = var.chart_version } :
      field => value if value != null && value != ""
    },
    { secretRef = { name = kubernetes_secret_v1.login.metadata[0].name }, passCredentials = var.pass_credentials },
  )

  spec = merge(
    {
      releaseName     = var.name
      targetNamespace = var.namespace
      createNamespace = var.create_namespace
      reuseValues     = var.reuse_values
      timeout         = "${ceil(var.timeout)}s"
      wait            = var.wait || var.atomic
      maxHistory      = var.max_history
      hooks           = !var.disable_webhooks
      crds            = var.skip_crds ? "Skip" : "Apply"
      recreatePods    = var.recreate_pods
      onFailure       = var.atomic ? "Rollback" : "Retry"
    },
    var.atomic ? { retry = { limit = 0 } } : {},
    var.spec,
    {
      chart      = merge(local.chart, lookup(var.spec, "chart", {}))
      valuesFrom = concat(lookup(var.spec, "valuesFrom", []), local.values_from)
    },
  )

  requests = {
    "windvane.dev/adopt"           = tostring(var.adopt)
    "windvane.dev/adopt-objects"   = tostring(var.take_ownership)
    "windvane.dev/reconcile"       = substr(sha256(local.retry_cause), 0, 16)
    "terraform.windvane.dev/retry" = local.retry_cause
  }

  # The operator gives this back with the outcome. It covers all that can change the manifest, and no sensitive value.
  token = substr(sha256(jsonencode([
    local.spec, local.requests, var.labels, kubernetes_secret_v1.login.metadata[0].resource_version,
  ])), 0, 16)

  # Time for the hooks before and after, readiness and a rollback.
  patience = "${ceil(var.timeout) * 4 + 30}s"
}

# It is there even if it is empty, since a plan may not know yet whether there are credentials.
resource "kubernetes_secret_v1" "login" {
  metadata {
    generate_name = "${local.name_prefix}-login-"
    namespace     = local.resource_namespace
  }
  data = local.login
}

# This waits for any outcome, good or bad, and outcome.tf judges it. If the wait itself failed on a first apply, Terraform
# would taint the resource, and delete it at the next apply.
resource "kubernetes_manifest" "release" {
  manifest = {
    apiVersion = "windvane.dev/v1"
    kind       = "HelmRelease"
    metadata = {
      name        = local.resource_name
      namespace   = local.resource_namespace
      annotations = merge(local.requests, { "windvane.dev/observe" = local.token })
      # The wait does fail if no outcome comes. So a deletion uninstalls nothing until kubernetes_labels.seen lifts this.
      labels = merge(var.labels, { "windvane.dev/keep" = "true" })
    }
    spec = local.spec
  }

  field_manager {
    force_conflicts = true
  }

  wait {
    fields = { "status.observedToken" = "^${local.token}" }
  }

  timeouts {
    create = local.patience
    update = local.patience
    delete = local.patience
  }
}
