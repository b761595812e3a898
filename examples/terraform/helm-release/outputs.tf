output "metadata" {
  description = "The deployed release. What uses this waits for the deployment."
  value = {
    name        = var.name
    namespace   = var.namespace
    revision    = try(local.after.status.release.revision, null)
    chart       = try(local.after.status.release.chart, null)
    version     = try(local.after.status.release.version, null)
    app_version = try(local.after.status.release.appVersion, null)
  }

  depends_on = [terraform_data.deployed]
}

output "resource" {
  description = "The name and namespace of the HelmRelease."
  value       = { name = local.resource_name, namespace = local.resource_namespace }

  depends_on = [terraform_data.deployed]
}
