import { z } from 'zod';
import {
  choice,
  count,
  duration,
  flag,
  freeObject,
  freeValue,
  list,
  namespaceName,
  objectName,
  rules,
  secretRef,
  text,
} from './fields.js';

const RELEASE_NAME_PATTERN = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
export const CREDENTIAL_KEYS =
  'username, password, token, bearerToken, .dockerconfigjson, ca.crt (or caFile), tls.crt and tls.key (or certFile and keyFile), identity, known_hosts';

const CLOUD_PROVIDERS = ['AWS', 'GCP', 'Azure'] as const;

export const registryProvider = choice(
  CLOUD_PROVIDERS,
  "Log in to ECR, Artifact Registry or ACR with the cloud identity of the release's ServiceAccount, or else the operator's.",
).optional();

const targetFields = {
  group: z.string().max(253).meta({ description: 'API group; "" is the core group.' }).optional(),
  kind: text('Kind.', 253).optional(),
  name: text('Name.', 253).optional(),
  namespace: text('Namespace.', 253).optional(),
  labelSelector: text('Label selector, as kubectl takes it.').optional(),
};
export const target = z.object(targetFields).meta({ description: 'Selects the objects that match every field given.' });

const signer = z
  .object({
    issuer: text('The OIDC issuer, exactly, such as https://token.actions.githubusercontent.com.'),
    subject: text('The email address or URL in the certificate, exactly.').optional(),
    subjectRegex: text("In place of subject: a pattern in Go's syntax that must match all of it.", 1024).optional(),
  })
  .meta(rules(['has(self.subject) != has(self.subjectRegex)', 'give either subject or subjectRegex']));

const chart = z
  .object({
    repository: text("An http(s):// or oci:// URL, or a HelmRepository's name.").optional(),
    repositoryNamespace: namespaceName("Where that HelmRepository is. Default: the resource's namespace.").optional(),
    name: text(
      'The chart in the repository. Alone: REPOSITORY/CHART, oci://HOST/PATH/CHART or the URL of an archive.',
    ).optional(),
    version: text(
      "An exact version or a range, in Helm's grammar. Default: the newest stable one; a new major version then waits for approval.",
      256,
    ).optional(),
    digest: text(
      "Refuse any other chart. The sha256 of the archive or OCI manifest, or the content's, as in status.release.chartDigest.",
      71,
    )
      .regex(/^(sha256:)?[0-9a-f]{64}$/)
      .optional(),
    path: text("A directory or .tgz under the operator's --chart-root; with git, one in the repository.").optional(),
    git: z
      .object({
        url: text('An https:// or SSH URL.'),
        ref: text('Branch, tag or commit. Default: the default branch.', 256).optional(),
      })
      .meta({ description: 'A git repository that holds the chart.' })
      .optional(),
    configMapRef: z
      .object({
        name: objectName("A ConfigMap in the resource's namespace."),
        key: text('Default: chart.tgz.', 253).optional(),
      })
      .meta({ description: 'An archive kept in the cluster.' })
      .optional(),
    secretRef: secretRef(`Credentials for the source. Keys: ${CREDENTIAL_KEYS}.`).optional(),
    provider: registryProvider,
    plainHTTP: flag('Reach an OCI registry without TLS. Default: false.'),
    passCredentials: flag(
      "Send the credentials also to other hosts that the repository's index names. Default: false.",
    ),
    verify: z
      .object({
        provider: choice(['PGP', 'Cosign'], 'PGP checks the .prov file; Cosign checks a signature in the registry.'),
        secretRef: secretRef(
          "The public keys. For identities, it may hold a trusted_root.json, which replaces that of Sigstore's public service.",
        ).optional(),
        identities: list(signer, 'Who may have signed without a key, through Sigstore.', 32),
      })
      .meta({
        description: 'Render the chart only if one of these keys or identities signed it.',
        ...rules(
          [
            'has(self.secretRef) || (has(self.identities) && size(self.identities) > 0)',
            'give secretRef or identities, or both',
          ],
          ["!has(self.identities) || self.provider == 'Cosign'", 'identities needs provider: Cosign'],
        ),
      })
      .optional(),
    renderedVersion: text(
      "What templates see as .Chart.Version, as long as the chart's own version differs from it only after the +. It keeps a suffix that Flux added.",
      256,
    )
      .regex(/^[\w.+-]+$/)
      .optional(),
    valuesFiles: list(
      text("A path from the chart's directory."),
      "Files in the chart, or beside it in git or the chart root, merged over the chart's defaults in order.",
    ),
  })
  .meta({
    description: 'Where the chart is. Its content is followed: a change upgrades the release in place.',
    ...rules(
      [
        '[has(self.name), has(self.git) || has(self.path), has(self.configMapRef)].filter(given, given).size() == 1',
        'give exactly one source: name (with repository), path, git or configMapRef',
      ],
      ['!has(self.repository) || has(self.name)', 'repository needs name, the chart in it'],
      [
        "!has(self.name) || has(self.repository) || self.name.contains('/')",
        'add repository, or write name as REPOSITORY/CHART or as a URL',
      ],
      ['!has(self.version) || has(self.name)', 'version goes with name; for git, use git.ref'],
    ),
  });

const valuesSource = z
  .object({
    apiVersion: text('With fieldPath: the API version of the object. Default: v1.', 253).optional(),
    kind: text('ConfigMap or Secret; with fieldPath, any kind.', 253),
    name: objectName('Name of the object.'),
    namespace: namespaceName("Default: the resource's namespace.").optional(),
    valuesKey: text('The key to read. Default: values.yaml.', 253).optional(),
    fieldPath: text('A field of the object to read instead of a key, such as spec.clusterIP.').optional(),
    targetPath: text(
      'Place the value at this path (a.b[0].c, \\. for a dot) instead of merging it at the top.',
    ).optional(),
    format: choice(
      ['String', 'YAML'],
      'With targetPath: take the text as it is, or parse it. Default: String.',
    ).optional(),
    optional: flag('Go on without it if the object or key is missing. Default: false.'),
  })
  .meta(
    rules(
      [
        "has(self.fieldPath) || self.kind in ['ConfigMap', 'Secret']",
        'kind must be ConfigMap or Secret, unless fieldPath is given',
      ],
      ['!has(self.fieldPath) || !has(self.valuesKey)', 'give valuesKey or fieldPath, not both'],
    ),
  );

const ONE_OF_VALUE_AND_EXPR = 'give value or expr, not both';

export const setting = z
  .object({
    path: text('A path such as a.b[0].c, with \\. for a dot.'),
    value: freeValue("Any value. null, or none, removes the chart's default.").optional(),
    expr: text(
      'In place of value: CEL over values, as the spec has merged them so far, such as "cdn." + values.domain.',
      4096,
    ).optional(),
  })
  .refine(({ value, expr }) => value === undefined || expr === undefined, ONE_OF_VALUE_AND_EXPR)
  // A rule can't name a field that has no type, but it can count the fields.
  .meta(rules(['!has(self.expr) || size(dyn(self)) <= 2', ONE_OF_VALUE_AND_EXPR]));

const kustomize = z
  .object({
    patches: list(
      z.object({
        patch: text('A strategic merge patch or a JSON 6902 patch, as YAML or JSON.', 262_144),
        target: z
          .object({
            ...targetFields,
            version: text('API version.', 253).optional(),
            annotationSelector: text('Annotation selector.').optional(),
          })
          .meta({ description: 'The objects to patch, as kustomize selects them.' })
          .optional(),
      }),
      'Patches, applied in order.',
    ),
    images: list(
      z.object({
        name: text('The image to replace, without its tag.'),
        newName: text('Its new name.').optional(),
        newTag: text('Its new tag.').optional(),
        digest: text('Its new digest.').optional(),
      }),
      'Image replacements.',
    ),
  })
  .meta({ description: 'Changes made by kustomize.' });

const dependency = z
  .object({
    name: objectName('Name of the object.'),
    namespace: namespaceName("Default: the resource's namespace.").optional(),
    apiVersion: text('Default: windvane.dev/v1 for a HelmRelease, otherwise v1.', 253).optional(),
    kind: text('Default: HelmRelease.', 253).optional(),
    readyExpr: text(
      'CEL over self that says when the object is ready. Default: the usual rules for its kind.',
      4096,
    ).optional(),
  })
  .meta(rules(['!has(self.apiVersion) || has(self.kind)', 'apiVersion needs kind']));

export const window = z
  .object({
    kind: choice(['Allow', 'Deny'], 'Deny wins over Allow. Default: Allow.').optional(),
    schedule: text('A cron line: when the window opens.', 256).optional(),
    duration: duration('How long it stays open.').optional(),
    timeZone: text('An IANA time zone, for schedule and for dates without an offset. Default: UTC.', 64).optional(),
    from: text('The window starts at this date or time, such as 2027-12-20 or 2027-12-20T18:00.', 64).optional(),
    until: text('The window ends at this time; a bare date includes that day.', 64).optional(),
  })
  .meta(
    rules(
      ['has(self.schedule) == has(self.duration)', 'schedule and duration go together'],
      ['has(self.schedule) || has(self.from) || has(self.until)', 'give schedule and duration, or from and until'],
    ),
  );

const clusterProvider = z
  .object({
    name: choice(CLOUD_PROVIDERS, 'The cloud.'),
    cluster: text(
      "The cloud's own name for the cluster: an ARN, projects/…/clusters/NAME, or a resource id.",
      512,
    ).optional(),
    server: text('The https:// URL of its API server. Default: what the cloud says of cluster.').optional(),
    caData: text(
      "Its certificate authority, as PEM or the base64 of that. Default: what the cloud says of cluster, or without cluster the system's.",
      65_536,
    ).optional(),
  })
  .meta({
    description:
      "In place of secretRef: reach an EKS, GKE or AKS cluster with the cloud identity of the release's ServiceAccount, or else the operator's.",
    ...rules([
      "has(self.cluster) || (self.name != 'AWS' && has(self.server))",
      'give cluster; for GCP and Azure, server alone will do too',
    ]),
  });

export const stringMap = (description: string): z.ZodOptional<z.ZodRecord<z.ZodString, z.ZodString>> =>
  z.record(z.string(), z.string()).meta({ description }).optional();

const specFields = z.object({
  chart,
  releaseName: text("The Helm release's name. Immutable. Default: the resource's name.", 53)
    .regex(RELEASE_NAME_PATTERN)
    .optional(),
  targetNamespace: namespaceName(
    "Where the release and its records live. Immutable. Default: the resource's namespace.",
  ).optional(),
  createNamespace: flag('Create the target namespace if it is missing. It is never deleted. Default: false.'),
  namespaceMetadata: z
    .object({ labels: stringMap('Labels.'), annotations: stringMap('Annotations.') })
    .meta({ description: 'Set on the target namespace, if createNamespace made it for this release.' })
    .optional(),
  valuesFrom: list(valuesSource, 'Values from other objects, merged in order. A change upgrades the release.'),
  values: freeObject('Values, merged over valuesFrom.').optional(),
  set: list(setting, 'Single values, set last.', 1024),
  decryption: z
    .object({ secretRef: secretRef('The age keys, in entries whose names end in .agekey.') })
    .meta({ description: 'Decrypts the files of valuesFrom and chart.valuesFiles that SOPS has encrypted.' })
    .optional(),
  reuseValues: flag(
    'Start from the values of the last deployed revision that Windvane wrote or adopted. Default: false.',
  ),
  reusePaths: list(
    text('A path such as a.b[0].c, with \\. for a dot.'),
    'Secret values that come from the last deployed revision, unless valuesFrom, values or set give them. With no such revision, the release waits.',
    1024,
  ),
  skipSchemaValidation: flag("Do not check the values against the chart's values.schema.json. Default: false."),
  postRenderers: list(z.object({ kustomize }), 'Changes to the rendered objects and hooks, in order.', 32),
  commonMetadata: z
    .object({ labels: stringMap('Labels.'), annotations: stringMap('Annotations.') })
    .meta({ description: 'Set on every rendered object, but not on pod templates or selectors.' })
    .optional(),
  postRenderHooks: flag('Apply postRenderers and commonMetadata to hooks too, which Helm 3 does not. Default: true.'),
  dependsOn: list(dependency, 'What must be ready before the release is fetched, installed or upgraded.'),
  interval: duration('How often the source is checked. Default: 10m.').optional(),
  timeout: duration('The limit for each hook and for readiness. Default: 5m.').optional(),
  suspend: flag('Change nothing unasked. Deleting a suspended resource orphans the release. Default: false.'),
  wait: flag('Wait until the objects are ready. Default: true.'),
  soak: duration(
    'How long the objects must stay ready, with no container restarting, before the revision is deployed. 0s turns it off. Default: 3s where a new container has no readiness probe, and otherwise none.',
    '0s',
  ).optional(),
  hooks: flag("Run the chart's hooks. Default: true."),
  healthChecks: list(
    z.object({
      target,
      ready: text('CEL over self: true when the object is ready. "true" exempts it.', 4096),
      failed: text('CEL over self: true when waiting longer is useless.', 4096).optional(),
    }),
    'Replace the readiness rules for some objects. The first match wins.',
  ),
  test: z
    .object({
      enable: flag("Run the chart's tests after each rollout. Default: false."),
      ignoreFailures: flag('Deploy even if a test fails. Default: false.'),
    })
    .meta({ description: "The chart's tests." })
    .optional(),
  crds: choice(
    ['Apply', 'Create', 'Skip'],
    "For the chart's crds/: create and update, only create, or neither. They are never deleted. Default: Apply.",
  ).optional(),
  force: flag('Recreate just the objects whose immutable fields changed. Default: false.'),
  recreatePods: flag('Restart the workloads with each upgrade. Default: false.'),
  onFailure: choice(
    ['Retry', 'Rollback'],
    'Retry in place, or roll back to the last deployed revision between attempts. Default: Retry.',
  ).optional(),
  retry: z
    .object({
      initialDelay: duration('The first pause. It doubles, with jitter. Default: 5s.', '100ms').optional(),
      maxDelay: duration('The longest pause. Default: 5m.', '100ms').optional(),
      limit: count('Attempts after the first. Default: none, or 3 under Rollback.').optional(),
    })
    .meta({ description: 'How a failure is retried. New inputs or the reconcile annotation reset the count.' })
    .optional(),
  approval: choice(
    ['Never', 'Always', 'Destructive'],
    'Which plans wait for the approve annotation. Destructive holds one that would lose stored data, such as a claim, a field of a CRD that is in use, or the generated password to a volume. Default: Destructive.',
  ).optional(),
  protect: list(
    target,
    'Objects whose deletion loses data, besides claims, volumes, Namespaces, CRDs, what owns a claim and the Secrets that open one.',
  ),
  windows: list(window, 'When upgrades may start. Installs and rollbacks are not held. Default: always.', 64),
  drift: z
    .object({
      mode: z
        .literal(['Off', 'Warn', 'Correct', false])
        .meta({
          description:
            'What to do when a live object differs from the release. YAML reads a bare Off as false. Default: Warn.',
          // A CRD's field may go without a type only with this.
          'x-kubernetes-preserve-unknown-fields': true,
        })
        .optional(),
      ignore: list(
        z.object({
          target: target.optional(),
          paths: list(
            z
              .string()
              .max(1024)
              .regex(/^(\/.*)?$/),
            'JSON pointers, such as /spec/replicas. Default: the whole object.',
          ),
        }),
        'Differences that are not drift.',
      ),
    })
    .meta({ description: 'Changes made to the objects by others.' })
    .optional(),
  maxHistory: count('How many release records to keep; 0 keeps all. Default: 10.').optional(),
  deletionPolicy: choice(
    ['Uninstall', 'Purge', 'Orphan'],
    'On deletion of this resource: uninstall but leave protected objects, uninstall exactly as helm does, or leave the release. Default: Uninstall.',
  ).optional(),
  serviceAccountName: objectName('Every read, lookup and write for this release runs as this account.').optional(),
  kubeConfig: z
    .object({
      secretRef: z
        .object({
          name: objectName("A Secret in the resource's namespace."),
          key: text('Default: value.', 253).optional(),
        })
        .meta({ description: 'The kubeconfig. It may name no program and no file.' })
        .optional(),
      provider: clusterProvider.optional(),
    })
    .meta({
      description: 'Deploy to another cluster.',
      ...rules(['has(self.secretRef) != has(self.provider)', 'give either secretRef or provider']),
    })
    .optional(),
});

const SPEC_RULES: [rule: string, message: string][] = [
  [
    "!has(self.soak) || !has(self.wait) || self.wait || duration(self.soak) == duration('0s')",
    'soak is a part of the wait for readiness; remove wait: false, or remove soak',
  ],
  [
    '!has(self.namespaceMetadata) || (has(self.createNamespace) && self.createNamespace)',
    'namespaceMetadata needs createNamespace: true',
  ],
];

export const specSchema = specFields.meta({
  description: 'The release that is wanted.',
  ...rules(
    [
      'has(self.targetNamespace) ? has(oldSelf.targetNamespace) && self.targetNamespace == oldSelf.targetNamespace : !has(oldSelf.targetNamespace)',
      'targetNamespace is immutable; create another HelmRelease, and set deletionPolicy: Orphan on this one to keep its release',
    ],
    [
      'has(self.kubeConfig) == has(oldSelf.kubeConfig)',
      'kubeConfig cannot be added or removed, which would leave the release behind; create another HelmRelease',
    ],
    ...SPEC_RULES,
  ),
});

/** The same in a HelmReleaseSet. What may not change depends on each target there, so admission can't tell. */
export const templateSpecSchema = specFields.meta({
  description: "The spec of each HelmRelease. releaseName defaults to the set's name.",
  ...rules(...SPEC_RULES, [
    '!has(self.suspend) || !self.suspend',
    "use the set's own suspend, or that of one HelmRelease",
  ]),
});

export type Spec = z.infer<typeof specSchema>;
export type ChartSpec = Spec['chart'];
export type CloudProvider = (typeof CLOUD_PROVIDERS)[number];
export type ClusterProvider = z.infer<typeof clusterProvider>;
export type Signer = z.infer<typeof signer>;
export type Target = z.infer<typeof target>;
export type ValuesSource = z.infer<typeof valuesSource>;
export type Dependency = z.infer<typeof dependency>;
export type Window = z.infer<typeof window>;
export type Kustomize = z.infer<typeof kustomize>;
