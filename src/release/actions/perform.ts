import { describeDrift } from '../../health/drift/drift.js';
import { isPending, ownerMarks } from '../../helm/records/history.js';
import { closeAsFailed } from '../../rollout/records.js';
import { uninstall } from '../../rollout/uninstall.js';
import type { QuickAction, Task } from '../decide/decision.js';
import { trustedRender } from '../state/state.js';
import { adopt, moveRecords, trustHistory } from './adopt.js';
import type { ActionContext } from './context.js';
import { keepRevision } from './keep-revision.js';
import { rerun } from './rerun.js';
import { restore } from './restore.js';
import { rollOut } from './roll-out.js';

/** Leaves the release for the helm CLI or another resource. The newest record goes last, since it names the owner. */
async function disown(context: ActionContext): Promise<void> {
  const { client, revisions, snapshot } = context;
  if (snapshot.ownership.kind !== 'ours') return;
  const newest = revisions.store.history.at(-1);
  if (newest?.marks.revision && (isPending(newest) || newest.status === 'uninstalling'))
    await closeAsFailed(context, newest, 'the HelmRelease was deleted');
  for (const record of revisions.store.history.filter(({ marks }) => marks.ownerName)) {
    await revisions.store.mark(client, record, ownerMarks(undefined));
  }
}

async function correctDrift(
  context: ActionContext,
  { record, drifts }: Extract<QuickAction, { kind: 'correctDrift' }>,
): Promise<void> {
  const corrected = await context.observed.drift.correct(context, record, drifts);
  context.services.metrics.driftCorrections.inc(corrected.length);
  if (corrected.length > 0) context.announce('DriftCorrected', `Put back: ${describeDrift(corrected)}`);
}

/** Carries out a decision. */
export function perform(context: ActionContext, decision: QuickAction | Task): Promise<void> {
  switch (decision.kind) {
    case 'leave':
      return disown(context);
    case 'trust':
      return trustHistory(context);
    case 'moveRecords':
      return moveRecords(context, decision.from);
    case 'close':
      return closeAsFailed(context, decision.record, decision.why);
    case 'relabel':
      return context.revisions.store.mark(context.client, decision.record, { spec: decision.spec });
    case 'correctDrift':
      return correctDrift(context, decision);
    case 'adopt':
      return adopt(context, decision.inputs);
    case 'rollOut':
      return keepRevision(context, decision.inputs).then((kept) =>
        kept ? undefined : rollOut(context, decision.inputs),
      );
    case 'rerun':
      return rerun(context, decision.record);
    case 'restore':
      return restore(context, decision);
    case 'uninstall':
      return uninstall(context, {
        isTrusted: (revision, digest) =>
          digest !== undefined && trustedRender(context.state, revision)?.digest === digest,
        remembered: context.state.ledger.outside ?? [],
        namespaceIsGoing: context.snapshot.deletion?.targetNamespaceIsGoing ?? false,
      });
  }
}
