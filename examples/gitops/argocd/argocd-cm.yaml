# Teaches Argo CD about HelmReleases and HelmReleaseSets, which share these scripts:
#   kubectl -n argocd patch configmap argocd-cm --patch-file argocd-cm.yaml
# The scripts use only what Argo CD gives Lua by default, so they need no useOpenLibs.
data:
  resource.customizations.health.windvane.dev_HelmRelease: &health |
    local status = obj.status or {}
    local conditions = {}
    for _, condition in ipairs(status.conditions or {}) do
      conditions[condition.type] = condition
    end
    local ready, healthy = conditions.Ready, conditions.Healthy
    local held = { AwaitingApproval = true, OutsideWindow = true, Frozen = true, HeldAtRevision = true }

    if ready == nil or status.observedGeneration ~= obj.metadata.generation then
      return { status = "Progressing", message = "Waiting for Windvane to see this change" }
    end
    if obj.metadata.deletionTimestamp ~= nil then
      return { status = "Progressing", message = ready.message }
    end
    if obj.spec.suspend or held[ready.reason] then
      return { status = "Suspended", message = ready.message }
    end
    if status.phase == "FAILED" then
      return { status = "Degraded", message = ready.message }
    end
    if ready.status ~= "True" then
      return { status = "Progressing", message = ready.message }
    end
    if healthy ~= nil and healthy.status == "False" then
      return { status = healthy.reason == "Progressing" and "Progressing" or "Degraded", message = healthy.message }
    end
    return { status = "Healthy", message = ready.message }

  resource.customizations.actions.windvane.dev_HelmRelease: &actions |
    discovery.lua: |
      local suspended = obj.spec.suspend == true
      local status = obj.status or {}
      local hasPlan = (status.plan or status.approval) ~= nil and status.observedGeneration == obj.metadata.generation
      return {
        reconcile = { disabled = suspended },
        redeploy = { disabled = suspended or obj.kind == "HelmReleaseSet" },
        approve = { disabled = suspended or not hasPlan, params = { { name = "plan" } } },
        suspend = { disabled = suspended },
        resume = { disabled = not suspended },
      }
    definitions:
      - name: reconcile
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["windvane.dev/reconcile"] = "argocd-" .. obj.metadata.resourceVersion
          return obj
      - name: redeploy
        action.lua: |
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["windvane.dev/redeploy"] = "argocd-" .. obj.metadata.resourceVersion
          return obj
      - name: approve
        action.lua: |
          local status = obj.status or {}
          local held = status.plan or status.approval
          if held == nil then
            error("No plan waits for approval", 0)
          end
          if (actionParams or {}).plan ~= held.id then
            error("Give the id of the plan that you have read, in the web UI or to windvane approve. If that is refused, the plan has changed", 0)
          end
          obj.metadata.annotations = obj.metadata.annotations or {}
          obj.metadata.annotations["windvane.dev/approve"] = held.id
          return obj
      - name: suspend
        action.lua: |
          obj.spec.suspend = true
          return obj
      - name: resume
        action.lua: |
          obj.spec.suspend = false
          return obj

  resource.customizations.health.windvane.dev_HelmReleaseSet: *health
  resource.customizations.actions.windvane.dev_HelmReleaseSet: *actions
