# Two releases, one after the other. The cluster must already run Windvane.

terraform {
  required_providers {
    kubernetes = {
      source = "hashicorp/kubernetes"
    }
  }
}

provider "kubernetes" {
  config_path = "~/.kube/config"
}

variable "password" {
  type      = string
  sensitive = true
}

module "db" {
  source = "./helm-release"

  name          = "db"
  namespace     = "apps"
  repository    = "oci://registry.example.com/charts"
  chart         = "database"
  chart_version = "2.4.1"

  set_sensitive = [{ name = "auth.password", value = var.password }]
}

module "web" {
  source = "./helm-release"

  name          = "web"
  namespace     = "apps"
  repository    = "https://charts.example.com"
  chart         = "web"
  chart_version = "1.2.3"
  atomic        = true

  values        = [yamlencode({ replicaCount = 2 })]
  set           = [{ name = "database.host", value = module.db.metadata.name }]
  set_sensitive = [{ name = "database.password", value = var.password }]

  depends_on = [module.db]
}
