import { describeDrift } from '../../health/drift/drift.js';
import { finishRemaking } from '../../rollout/apply/remake.js';
import { updateNamespace } from '../../rollout/namespace.js';
import { namespaceMetadataDigest } from '../../rollout/namespace-metadata.js';
import { closeAsFailed } from '../../rollout/records.js';
import { uninstall } from '../../rollout/uninstall.js';
import type { QuickAction, Task } from '../decide/decision.js';
import { trustHistory } from '../observe/records.js';
import { trustedRender } from '../state/state.js';
import { adopt, moveRecords } from './adopt.js';
import { complete } from './complete.js';
import type { ActionContext } from './context.js';
import { disown, takeOver } from './hand-over.js';
import { rerun } from './rerun.js';
import { restore } from './restore.js';
import { rollOut } from './roll-out.js';

async function correctDrift(
  context: ActionContext,
  { record, drifts }: Extract<QuickAction, { kind: 'correctDrift' }>,
): Promise<void> {
  const corrected = await context.observed.drift.correct(context, record, drifts);
  context.services.metrics.driftCorrections.inc(corrected.length);
  if (corrected.length > 0) context.announce('DriftCorrected', `Put back: ${describeDrift(corrected)}`);
}

/** Carries out a decision. */
export async function perform(context: ActionContext, decision: QuickAction | Task): Promise<void> {
  await finishRemaking(context);
  switch (decision.kind) {
    case 'leave':
      return disown(context);
    case 'trust':
      return trustHistory(context);
    case 'updateNamespace':
      await updateNamespace(context);
      return context.store.dispatch({
        kind: 'remembered',
        change: { namespaceMetadata: namespaceMetadataDigest(context.settings) },
      });
    case 'takeOver':
      return takeOver(context, decision.offer);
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
      return rollOut(context, decision.inputs);
    case 'rerun':
      return rerun(context, decision.record);
    case 'complete':
      return complete(context, decision);
    case 'restore':
      return restore(context, decision);
    case 'uninstall':
      return uninstall(context, {
        isTrusted: (revision, digest) =>
          digest !== undefined && trustedRender(context.store.state, revision)?.digest === digest,
        remembered: context.ledger().outside ?? [],
        namespaceIsGoing: context.snapshot.deletion?.targetNamespaceIsGoing ?? false,
      });
  }
}
