import { z } from 'zod';
import { choice, count } from './fields.js';

export const PHASES = ['WAITING', 'DEPLOYING', 'DEPLOYED', 'FAILED', 'UNINSTALLING'] as const;
/** Why a revision is made, in the order in which they are listed. */
export const CAUSES = [
  'Install',
  'Chart',
  'Values',
  'PostRender',
  'Redeploy',
  'Rollback',
  'Retry',
  'External',
] as const;

export function note(description: string): z.ZodString {
  return z.string().meta({ description });
}

const object = { kind: note('Kind.'), namespace: note('Namespace.').optional(), name: note('Name.') };

export const conditionSchema = z.object({
  type: note('Ready, Reconciling, Stalled, SourceReady, Healthy, UpdatePending, Drifted or Tested.'),
  status: choice(['True', 'False', 'Unknown'], 'Whether it holds.'),
  reason: note('The cause, in one word.'),
  message: note('The cause, for people.'),
  observedGeneration: count('The generation that it describes.').optional(),
  lastTransitionTime: note('When status last changed.'),
});

/** Its default keeps a resource that no operator has seen from counting as current. */
export const observedGeneration = z
  .int()
  .min(-1)
  .meta({ description: 'The generation that this status describes.', default: -1 })
  .optional();

export function conditionList<Item extends z.ZodType>(item: Item): z.ZodOptional<z.ZodArray<Item>> {
  const keyed = { 'x-kubernetes-list-type': 'map', 'x-kubernetes-list-map-keys': ['type'] };
  return z
    .array(item)
    .meta({ description: 'Standard conditions.', ...keyed })
    .optional();
}

const change = z.object({
  action: choice(['create', 'update', 'recreate', 'delete'], 'What happens to the object.'),
  ...object,
  fields: z.array(z.string()).meta({ description: 'Paths of the fields that change; never their values.' }).optional(),
  destructive: z.boolean().meta({ description: 'Whether this change can lose data.' }).optional(),
  loss: note('What would be lost, and how to avoid that.').optional(),
});

const plan = z.object({
  id: note('The value for the windvane.dev/approve annotation.'),
  summary: note('The plan in one line.'),
  destructive: z.boolean().meta({ description: 'Whether any change can lose data.' }),
  takesOver: z
    .boolean()
    .meta({ description: 'Whether it is an install over objects that are already there.' })
    .optional(),
  changes: z.array(change).meta({ description: 'The changes, destructive ones first; at most 200.' }),
});

const trustedRender = z.object({
  revision: count('The revision.'),
  digest: note('The digest of its content.'),
  mayDelete: z
    .array(z.string())
    .meta({ description: 'The losses that an approval covers: UIDs of objects, and digests.' })
    .optional(),
  mayUndo: z
    .array(z.string())
    .meta({ description: "Digests of other people's changes that an approval may undo." })
    .optional(),
  crds: z.array(z.string()).meta({ description: "Digests of the identities of the chart's crds/." }).optional(),
  subcharts: z
    .array(z.object({ name: note('Name.'), version: note('Version.') }))
    .meta({ description: 'The subcharts that were fetched for it from repositories.' })
    .optional(),
  later: choice(['written', 'deployed'], 'How far a later revision has come, if there has been one.').optional(),
  remarks: z.array(z.string()).meta({ description: 'Where its objects are not as the chart has them.' }).optional(),
  approved: z.boolean().meta({ description: 'Whether a person approved exactly this render.' }).optional(),
});

const foundRender = z.object({
  revision: count('The revision.'),
  digest: note('The digest of its content.'),
  hookEdits: note('The digest of the changes that it says its hooks made.').optional(),
  check: choice(
    ['plausible', 'differs'],
    'How it compares with a render of the spec, if that did not prove it.',
  ).optional(),
});

const accounts = z.object({
  home: note('In the cluster of the HelmRelease.').optional(),
  remote: note('In the cluster that kubeConfig names.').optional(),
});

const clusterMarks = z.object({
  server: note('Its address.'),
  endpoint: note('The digest of the way to it and of its certificate authority.'),
  id: note('The UID of its kube-system namespace, if that may be read.').optional(),
  record: note("The UID of the release's newest record there.").optional(),
});

const ledger = z.object({
  renders: z.array(trustedRender).meta({ description: 'The stored renders that Windvane may apply.' }).optional(),
  found: z
    .array(foundRender)
    .meta({ description: 'The stored renders that were there before this resource.' })
    .optional(),
  restored: choice(
    ['unchecked', 'incomplete'],
    'Set from when those are found until the release is seen to have its objects.',
  ).optional(),
  failure: z
    .object({
      inputs: note('The digest of the inputs that failed.'),
      reason: note('Why they failed.'),
      message: note('The cause, for people.'),
      revision: count('The revision that holds their render, if one was written.').optional(),
    })
    .meta({ description: 'The last failed attempt.' })
    .optional(),
  heldPlan: z
    .object({
      key: note('The digest of the inputs and the revision that it starts from.'),
      render: note('The digest of the saved render, or empty for a plan of CRDs alone.'),
      generation: count('The generation under which it was checked.'),
      drift: note('The digest of the drift that there was then.').optional(),
    })
    .meta({ description: 'What status.plan was made from.' })
    .optional(),
  heldMove: z
    .boolean()
    .meta({ description: 'Whether status.plan is a move to other rights or another cluster.' })
    .optional(),
  accounts: accounts.meta({ description: 'The ServiceAccounts that the release acts as.' }).optional(),
  cluster: clusterMarks.meta({ description: 'The remote cluster that the release is in.' }).optional(),
  place: note('The digest of where spec.chart pointed when the release last matched its spec.').optional(),
  hold: z
    .object({
      spec: note('The digest of the chart and values in the spec at the request.'),
      after: count('The newest revision at the request.'),
    })
    .meta({ description: 'The rollback that was asked for.' })
    .optional(),
  flux: z
    .object({ namespace: note('Namespace.'), name: note('Name.') })
    .meta({ description: "Flux's HelmRelease that made the release, while it exists." })
    .optional(),
  namespaceMetadata: note('The digest of the namespaceMetadata that was last seen to.').optional(),
  ignoresPolicies: z.boolean().meta({ description: 'Its operator may not read ReleasePolicies.' }).optional(),
  predecessor: note('The HelmRelease of this namespace that owns the release which this one names.').optional(),
  successor: note('The UID of the HelmRelease that may take the release over from this deleted one.').optional(),
  chart: note(
    "The digest of the newest record's copy of the chart and of its source, if the copy is whole.",
  ).optional(),
  appliedFields: note('The digest of the fields that the release owned when it last had no drift.').optional(),
  hookEdits: note("The digest of the changes that the newest revision's hooks made to its objects.").optional(),
  made: note("The start of each object's UID, by which it is known if its marks are removed.").optional(),
  going: z
    .array(
      z.object({ apiVersion: note('API version.'), ...object, finalizers: note('What it waited for.').optional() }),
    )
    .meta({ description: 'Objects that were pruned and still exist.' })
    .optional(),
  remaking: z
    .array(
      z.object({ namespace: note('Namespace.'), name: note('Name.'), digest: note('The digest of its saved copy.') }),
    )
    .meta({ description: 'StatefulSets that are being made again over their running pods.' })
    .optional(),
  outside: z
    .array(z.object({ apiVersion: note('API version.'), ...object }))
    .meta({ description: 'Objects outside the target namespace, which would outlive the records if it were deleted.' })
    .optional(),
});

export const statusSchema = z
  .object({
    phase: choice(PHASES, 'The state in one word. FAILED also stands while a retry runs.').optional(),
    observedGeneration,
    observedToken: note(
      'The value of windvane.dev/observe, while this status is an outcome of the inputs as they were read after it was set.',
    ).optional(),
    release: z
      .object({
        name: note("The Helm release's name."),
        namespace: note('Its namespace.'),
        revision: count('Its newest revision.'),
        status: note("That revision's status in Helm."),
        chart: note("The chart's name.").optional(),
        version: note("The chart's version.").optional(),
        appVersion: note("The chart's appVersion.").optional(),
        chartDigest: note("The digest of the chart's content.").optional(),
        sourceRevision: note("The archive's sha256, the OCI manifest's digest or the git commit.").optional(),
        causes: z.array(choice(CAUSES, 'One cause.')).meta({ description: 'Why the revision was made.' }).optional(),
        changedValues: z
          .array(z.string())
          .meta({
            description: 'Paths of the values that differ from the revision before; never the values, and at most 10.',
          })
          .optional(),
        moreChangedValues: count('How many more paths differ.').optional(),
        by: note('The field manager of the change, if that is known.').optional(),
      })
      .meta({ description: 'The newest revision.' })
      .optional(),
    lastDeployedRevision: count('The last revision that reached deployed.').optional(),
    failures: count('Failed attempts with the current inputs.').optional(),
    nextRetryAt: note('When the next attempt starts.').optional(),
    lastHandled: z
      .object({
        reconcile: note('Of windvane.dev/reconcile or, without that, of reconcile.fluxcd.io/requestedAt.').optional(),
        requestedAt: note('Of reconcile.fluxcd.io/requestedAt.').optional(),
        redeploy: note('Of windvane.dev/redeploy.').optional(),
        rollbackTo: note('Of windvane.dev/rollback-to.').optional(),
        approve: note('Of windvane.dev/approve.').optional(),
      })
      .meta({ description: 'The annotation values that have been acted on.' })
      .optional(),
    problems: z
      .array(
        z.object({
          ...object,
          reason: note('The cause, in one word.'),
          message: note('The cause, with a short log tail where there is one.'),
        }),
      )
      .meta({ description: 'What blocks now, down to the pod.' })
      .optional(),
    plan: plan.meta({ description: 'The plan that waits for an approval or a window.' }).optional(),
    conditions: conditionList(conditionSchema),
    ledger: ledger.meta({ description: "The operator's own notes. Not for use by others." }).optional(),
  })
  .meta({ description: 'What the operator sees and does.', default: { observedGeneration: -1 } });

export type Phase = (typeof PHASES)[number];
export type Cause = (typeof CAUSES)[number];
export type Status = z.infer<typeof statusSchema>;
export type Condition = z.infer<typeof conditionSchema>;
export type PlanStatus = z.infer<typeof plan>;
export type PlannedChange = z.infer<typeof change>;
export type Accounts = z.infer<typeof accounts>;
export type ClusterMarks = z.infer<typeof clusterMarks>;
export type FoundRender = z.infer<typeof foundRender>;
export type Ledger = z.infer<typeof ledger>;
export type TrustedRender = z.infer<typeof trustedRender>;
