# These have the names and meanings of helm_release's arguments, but for chart_version.

variable "name" {
  description = "The Helm release's name. A change uninstalls the old release."
  type        = string
  nullable    = false
}

variable "namespace" {
  description = "The Helm release's namespace. A change uninstalls the old release."
  type        = string
  default     = "default"
  nullable    = false
}

variable "create_namespace" {
  description = "Create the namespace if it is missing. It is never deleted. See resource_namespace."
  type        = bool
  default     = false
  nullable    = false
}

variable "repository" {
  description = "An http(s):// or oci:// URL, or the name of a HelmRepository."
  type        = string
  default     = null
}

variable "chart" {
  description = "The chart's name. Without repository: oci://HOST/PATH/CHART, the URL of an archive, or REPOSITORY/CHART."
  type        = string
  default     = null

  validation {
    condition     = !can(regex("^[./]", var.chart))
    error_message = "The operator fetches the chart, and cannot read this machine's files. Publish the chart, or name its git repository in spec.chart."
  }
}

variable "chart_version" {
  description = "An exact version or a range. This is helm_release's version, a name that modules may not use."
  type        = string
  default     = null
}

variable "repository_username" {
  description = "The user for the repository or registry."
  type        = string
  default     = null
}

variable "repository_password" {
  description = "The password for the repository or registry."
  type        = string
  default     = null
  sensitive   = true
}

variable "repository_ca_file" {
  description = "A file with the authorities to trust for the repository."
  type        = string
  default     = null
}

variable "repository_cert_file" {
  description = "A file with a client certificate for the repository."
  type        = string
  default     = null
}

variable "repository_key_file" {
  description = "A file with that certificate's key."
  type        = string
  default     = null
}

variable "pass_credentials" {
  description = "Send the credentials also to other hosts that the repository's index names."
  type        = bool
  default     = false
  nullable    = false
}

variable "values" {
  description = "The texts of values files, merged in order. One that Terraform knows to be sensitive is kept in a Secret."
  type        = list(string)
  default     = []
  nullable    = false
}

variable "set" {
  description = "Single values, as for helm --set. type is auto, string or literal."
  type        = list(object({ name = string, value = optional(string), type = optional(string, "auto") }))
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for entry in var.set : contains(["", "auto", "string", "literal"], entry.type)])
    error_message = "The type of each entry is auto, string or literal."
  }
}

variable "set_list" {
  description = "Lists of values, as for helm --set 'name={a,b}'."
  type        = list(object({ name = string, value = list(string) }))
  default     = []
  nullable    = false
}

variable "set_sensitive" {
  description = "As set, but kept in a Secret and out of the plan."
  type        = list(object({ name = string, value = string, type = optional(string, "auto") }))
  default     = []
  nullable    = false
  sensitive   = true

  validation {
    condition     = alltrue([for entry in var.set_sensitive : contains(["", "auto", "string", "literal"], entry.type)])
    error_message = "The type of each entry is auto, string or literal."
  }
}

variable "reuse_values" {
  description = "Start from the values of the last deployed revision."
  type        = bool
  default     = false
  nullable    = false
}

variable "timeout" {
  description = "The limit for each hook and for readiness, in seconds."
  type        = number
  default     = 300
  nullable    = false

  validation {
    condition     = var.timeout >= 1
    error_message = "The timeout is at least 1 second."
  }
}

variable "wait" {
  description = "Wait until the objects are ready. With false, the apply still waits for the writes and the hooks."
  type        = bool
  default     = true
  nullable    = false
}

variable "atomic" {
  description = "Roll a failed upgrade back, and do not try it again before the next apply. Implies wait."
  type        = bool
  default     = false
  nullable    = false
}

variable "max_history" {
  description = "How many revisions to keep. 0 keeps all."
  type        = number
  default     = 0
  nullable    = false
}

variable "disable_webhooks" {
  description = "Do not run the chart's hooks."
  type        = bool
  default     = false
  nullable    = false
}

variable "skip_crds" {
  description = "Leave the chart's crds/ alone. Otherwise they are created and updated."
  type        = bool
  default     = false
  nullable    = false
}

variable "recreate_pods" {
  description = "Restart the workloads with each upgrade."
  type        = bool
  default     = false
  nullable    = false
}

variable "take_ownership" {
  description = "Take over existing objects that belong to no release."
  type        = bool
  default     = false
  nullable    = false
}

# These are Windvane's own.

variable "adopt" {
  description = "Take over an existing Helm release of this name. Without it, such a release is left alone and the apply fails."
  type        = bool
  default     = false
  nullable    = false
}

variable "resource_namespace" {
  description = "The existing namespace that holds the HelmRelease and its values. Default: namespace, or windvane-system with create_namespace. Only the first apply reads it."
  type        = string
  default     = null
}

variable "labels" {
  description = "Labels of the HelmRelease, such as those of a shard."
  type        = map(string)
  default     = {}
  nullable    = false
}

variable "spec" {
  description = "More fields of the HelmRelease's spec, which win over the other inputs. chart is merged, and valuesFrom comes first."
  type        = any
  default     = {}
  nullable    = false

  validation {
    condition     = length(setintersection(keys(var.spec), ["releaseName", "targetNamespace", "values", "set"])) == 0
    error_message = "Give releaseName, targetNamespace, values and set as the inputs name, namespace, values and set."
  }
}
