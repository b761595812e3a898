import { z } from 'zod';
import { choice, count } from './fields.js';
import { conditionList, conditionSchema, note, observedGeneration, PHASES } from './status.js';

const STAGE_STATES = [
  'Pending',
  'AwaitingApproval',
  'Progressing',
  'Waiting',
  'Soaking',
  'Complete',
  'Halted',
  'RolledBack',
  'Empty',
] as const;

const stage = z.object({
  name: note('Its name.'),
  total: count('Its targets.'),
  updated: count('Those that have been given the newest revision.'),
  ready: count('Those of them that are Ready and Healthy.'),
  failed: count('Its targets that have failed or are unhealthy.'),
  unreachable: count('Its targets whose cluster does not answer.').optional(),
  state: choice(STAGE_STATES, 'How far the newest revision has come in it.'),
  soakEndsAt: note('When its soak ends, unless health breaks.').optional(),
});

const revision = z.object({
  number: count('Its number.'),
  id: note('The digest of its content.'),
  chart: note("The chart's name."),
  version: note("The chart's version."),
  parts: z
    .object({ chart: note('Of the chart.'), values: note('Of the values.'), template: note('Of the rest.') })
    .meta({ description: 'Digests, which tell what has changed.' }),
  causes: z
    .array(choice(['Install', 'Chart', 'Values', 'Template', 'Retry'], 'One cause.'))
    .meta({ description: 'Why it was made.' }),
  startedAt: note('When it was made.'),
  outcome: choice(['Complete', 'Superseded', 'RolledBack'], 'How its rollout ended.').optional(),
  endedAt: note('When that was.').optional(),
});

const progress = z.object({
  name: note("The stage's name."),
  completed: count('The last revision that it has completed.').optional(),
  hasHadTargets: z
    .boolean()
    .meta({ description: 'Whether it needs an approval to be skipped for having none.' })
    .optional(),
  approved: count('The last revision that was approved for it.').optional(),
  wellSince: note('Since when its targets have been Ready and Healthy with the newest revision.').optional(),
  checkedAt: note('When targets were first asked for a fresh look on its behalf.').optional(),
});

const ledger = z.object({
  lineage: note('What its HelmReleases know the set by. It outlasts a restore from backup.').optional(),
  account: note('The ServiceAccount that the set acts as.').optional(),
  revisions: z.array(revision).meta({ description: 'The last revisions and those in use, oldest first.' }).optional(),
  complete: count('The last revision that went through every stage.').optional(),
  stages: z.array(progress).meta({ description: 'How far each stage has come.' }).optional(),
  source: z
    .object({ digest: note('Of all of it.'), place: note('Of the fields that pick a chart.') })
    .meta({ description: "Digests of the template's chart field that gave the newest revision." })
    .optional(),
  approvedChart: note('The digest of a chart that needed an approval, and has it.').optional(),
  rolledBackFor: note('The failure for which the newest revision was rolled back.').optional(),
  strays: z
    .object({ digest: note('Of their UIDs.'), since: note('Since when they have been just these.') })
    .meta({ description: 'The HelmReleases whose targets no longer match.' })
    .optional(),
});

export const setStatusSchema = z
  .object({
    phase: choice(PHASES, 'The state in one word.').optional(),
    observedGeneration,
    revision: count('The newest revision: one chart, with the template and the content of its valuesFrom.').optional(),
    chart: note("That revision's chart.").optional(),
    version: note("The chart's version.").optional(),
    lastCompleteRevision: count('The last revision that went through every stage.').optional(),
    stages: z
      .array(stage)
      .meta({ description: 'The stages, in order. Absent while a fault stops the set itself.' })
      .optional(),
    approval: z
      .object({
        id: note('The value for the windvane.dev/approve annotation.'),
        summary: note('What approving does.'),
        destructive: z.boolean().meta({ description: 'Whether it uninstalls releases.' }).optional(),
      })
      .meta({ description: 'What waits for an approval.' })
      .optional(),
    problems: z
      .array(
        z.object({
          target: note("The target's name."),
          kind: note('HelmRelease.'),
          namespace: note('Its namespace.'),
          name: note('Its name.'),
          reason: note('The cause, in one word.'),
          message: note('The cause, for people.'),
        }),
      )
      .meta({ description: 'The targets that fail, wait or are left alone, the gravest first; at most 20.' })
      .optional(),
    moreProblems: count('How many more there are.').optional(),
    observedToken: note('The value of windvane.dev/observe, once the inputs have been read anew for it.').optional(),
    lastHandled: z
      .object({
        reconcile: note('Of windvane.dev/reconcile.').optional(),
        requestedAt: note('Of reconcile.fluxcd.io/requestedAt.').optional(),
        approve: note('Of windvane.dev/approve.').optional(),
      })
      .meta({ description: 'The annotation values that have been acted on.' })
      .optional(),
    conditions: conditionList(
      conditionSchema.extend({ type: note('Ready, Reconciling, Stalled, SourceReady or UpdatePending.') }),
    ),
    ledger: ledger.meta({ description: "The operator's own notes. Not for use by others." }).optional(),
  })
  .meta({ description: 'How far the rollout has come.', default: { observedGeneration: -1 } });

export type SetStatus = z.infer<typeof setStatusSchema>;
export type StageStatus = z.infer<typeof stage>;
export type SetLedger = z.infer<typeof ledger>;
export type SetRevision = z.infer<typeof revision>;
export type StageProgress = z.infer<typeof progress>;
export type Approval = NonNullable<SetStatus['approval']>;
