# Tells kustomize where Windvane's resources name a ConfigMap or a Secret, so that they follow a generator's suffix.
nameReference:
  - kind: ConfigMap
    version: v1
    fieldSpecs:
      - {group: windvane.dev, kind: HelmRelease, path: spec/valuesFrom/name}
      - {group: windvane.dev, kind: HelmRelease, path: spec/chart/configMapRef/name}
  - kind: Secret
    version: v1
    fieldSpecs:
      - {group: windvane.dev, kind: HelmRelease, path: spec/valuesFrom/name}
      - {group: windvane.dev, kind: HelmRelease, path: spec/chart/secretRef/name}
      - {group: windvane.dev, kind: HelmRelease, path: spec/chart/verify/secretRef/name}
      - {group: windvane.dev, kind: HelmRelease, path: spec/decryption/secretRef/name}
      - {group: windvane.dev, kind: HelmRelease, path: spec/kubeConfig/secretRef/name}
      - {group: windvane.dev, path: spec/secretRef/name}
