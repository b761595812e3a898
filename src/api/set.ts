import { z } from 'zod';
import { choice, duration, flag, freeObject, list, namespaceName, rules, text } from './fields.js';
import { labelSelector } from './label-selector.js';
import type { Metadata } from './metadata.js';
import { API_VERSION, GROUP } from './release.js';
import type { SetStatus } from './set-status.js';
import { setting, specSchema, stringMap, templateSpecSchema } from './spec.js';

export const HELM_RELEASE_SETS = {
  apiVersion: API_VERSION,
  kind: 'HelmReleaseSet',
  plural: 'helmreleasesets',
  namespaced: true,
};

/** On each HelmRelease of a set. The first is on its snapshots and stored revisions too. */
export const SET_LABEL = `${GROUP}/set`;
export const TARGET_LABEL = `${GROUP}/target`;

/** The annotation that says what a snapshot is a copy of. */
export const SNAPSHOT_OF = `${GROUP}/snapshot-of`;

export const MAX_TARGETS = 5000;
const MAX_STAGES = 32;

/** A number of targets, or a percentage of a stage's. */
export type Share = number | string;

function share(description: string, minimum: 0 | 1): z.ZodOptional<z.ZodType<Share>> {
  const pattern = `^(${minimum === 0 ? '0%?|' : ''}[1-9][0-9]{0,8}|(100|[1-9][0-9]?)%)$`;
  const schema = z
    .unknown()
    .refine((value) => new RegExp(pattern).test(String(value)), 'write a number, or a percentage such as 10%')
    .meta({ description, pattern, minimum, 'x-kubernetes-int-or-string': true });
  return (schema as z.ZodType<Share>).optional();
}

const targetEntry = z
  .object({
    name: text("One listed target. The set's name and this one may have 62 characters together.", 253).optional(),
    labels: stringMap('For stages, overrides and expressions. They are added to those of what is discovered.'),
    targetNamespace: namespaceName("Where its release lives. Default: the template's.").optional(),
    kubeConfig: specSchema.shape.kubeConfig,
    clusters: z
      .object({
        kind: choice(
          ['Secret', 'Cluster'],
          "Kubeconfig Secrets, or Cluster API's Clusters with their Secrets NAME-kubeconfig. Default: Secret.",
        ).optional(),
        selector: labelSelector('Default: all.'),
        key: text("The kubeconfig's key in each Secret. Default: value.", 253).optional(),
      })
      .meta({ description: "One target for each matching cluster in the set's namespace." })
      .optional(),
    namespaces: z
      .object({ selector: labelSelector('Default: all.') })
      .meta({ description: 'One target for each matching Namespace.' })
      .optional(),
  })
  .meta(
    rules(
      [
        '(has(self.name) ? 1 : 0) + (has(self.clusters) ? 1 : 0) + (has(self.namespaces) ? 1 : 0) == 1',
        'give exactly one of name, clusters and namespaces',
      ],
      ['!has(self.kubeConfig) || has(self.name)', 'kubeConfig goes with name'],
      ['!has(self.targetNamespace) || !has(self.namespaces)', 'targetNamespace goes with name or clusters'],
    ),
  );

const stage = z.object({
  name: text('Its name.', 63).regex(/^[A-Za-z0-9]([-\w.]*[A-Za-z0-9])?$/),
  selector: labelSelector('A target is in the first stage that selects it, or else in the last, which needs none.'),
  maxParallel: share(
    'How many targets change at once: a number, or a percentage, rounded down but at least 1. Default: all.',
    1,
  ),
  maxFailed: share('How many failed, suspended or rolled back targets may be left behind. Default: 0.', 0),
  maxUnreachable: share('How many targets whose cluster does not answer may be left behind. Default: 0.', 0),
  soak: duration(
    'How long the stage must stay Ready and Healthy before the next starts. Default: none.',
    '0s',
  ).optional(),
  approval: flag('Wait for windvane.dev/approve, with the id in status.approval.id. Default: false.'),
});

export const setSpecSchema = z
  .object({
    targets: z.array(targetEntry).max(MAX_TARGETS).meta({ description: 'Where the chart goes.' }),
    template: z
      .object({
        metadata: z
          .object({ labels: stringMap('Labels.'), annotations: stringMap('Annotations.') })
          .meta({ description: 'Set on each HelmRelease.' })
          .optional(),
        spec: templateSpecSchema,
      })
      .meta({ description: 'The HelmRelease that each target gets, under the name SET-TARGET.' }),
    overrides: list(
      z.object({
        selector: labelSelector('The targets that get it. Default: all.'),
        values: freeObject("Merged over the template's values.").optional(),
        set: list(setting, "Set after the template's.", 1024),
      }),
      'Values for some targets, merged in order.',
    ),
    setFromTarget: list(
      z.object({
        path: text('A path such as a.b[0].c, with \\. for a dot.'),
        expr: text('CEL over target, which has name, labels and annotations.', 4096),
      }),
      "Values that are worked out for each target. They are set before the template's set, whose expressions can read them.",
      64,
    ),
    stages: z
      .array(stage)
      .max(MAX_STAGES)
      .meta({ description: 'The order in which targets get a change. Default: one stage.' })
      .optional(),
    onFailure: choice(
      ['Halt', 'Rollback'],
      'When more targets fail than maxFailed allows: stop, or also return them all to the last complete revision. Default: Halt.',
    ).optional(),
    removal: choice(
      ['Approve', 'Orphan', 'Uninstall'],
      'For the HelmRelease of a target that no longer matches: delete it once that is approved, let go of it, or delete it. Default: Approve.',
    ).optional(),
    deletionPolicy: choice(
      ['Orphan', 'Uninstall'],
      'On deletion of the set: leave its HelmReleases, or delete them, last stage first. Default: Orphan.',
    ).optional(),
    suspend: flag('Write no HelmRelease. Deleting a suspended set leaves them all. Default: false.'),
  })
  .meta({ description: 'The fleet that is wanted.' });

export type SetSpec = z.infer<typeof setSpecSchema>;
export type TargetEntry = z.infer<typeof targetEntry>;
export type StageSpec = z.infer<typeof stage>;

export type HelmReleaseSet = {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { namespace: string };
  spec: SetSpec;
  status?: SetStatus;
};

export function stagesOf({ stages }: SetSpec): StageSpec[] {
  return stages?.length ? stages : [{ name: 'all' }];
}

/** The name of a target's HelmRelease. */
export function childName(set: string, target: string): string {
  return `${set}-${target}`;
}
