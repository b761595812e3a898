import { messageOf } from '../../../api/failure.js';
import { dig } from '../../../api/json.js';
import type { Release } from '../../../helm/records/release.js';
import { addRevision } from '../../../values/masking/revisions.js';
import { Redactor } from '../../../values/redactor.js';
import type { Tools } from '../../tools.js';
import type { Candidate, Draft, Findings } from '../draft.js';
import { printsSecrets, type SecretFlags, without } from '../secrets/withhold.js';
import {
  differs,
  dropShadowedValues,
  keepOldDefaults,
  keepVersionSuffix,
  leaveHooksAlone,
  typeNumbers,
} from './mends.js';
import { patchTheRest } from './patches.js';
import { report, sayable } from './report.js';
import { type Outcome, Trial, type TrialFlags } from './trial.js';

const MENDS = [dropShadowedValues, keepOldDefaults, typeNumbers, keepVersionSuffix, leaveHooksAlone];

async function redactorFor(
  { values, withheld }: Draft,
  { namespace, name }: Release,
  records: Release[],
): Promise<Redactor> {
  const redactor = new Redactor();
  redactor.addNames(namespace, name);
  redactor.addValues(withheld.map((path) => dig(values, ...path)));
  for (const record of records) await addRevision(redactor, record, without(values, withheld));
  return redactor;
}

async function mended(trial: Trial, draft: Draft): Promise<Outcome> {
  let outcome = await trial.run(draft);
  for (const mend of MENDS) outcome = await mend(trial, outcome);
  return outcome;
}

/**
 * Renders a draft as the operator would, and mends it until that gives the objects and hooks of the deployed revision.
 * What still differs goes into `findings.changes`.
 */
export async function prove(
  tools: Tools,
  { draft, stored, postRenderer, isSecretInPatch = () => false }: Candidate,
  flags: TrialFlags & SecretFlags,
  findings: Findings,
): Promise<Draft> {
  if (!stored) {
    findings.warnings.push('it has no revision, so Windvane will install it');
    return draft;
  }
  const { release, undone } = stored;
  const redactor = await redactorFor(draft, release, undone ? [release, undone] : [release]);
  let outcome: Outcome | undefined;
  try {
    const trial = new Trial(tools, release, flags, redactor);
    outcome = await mended(trial, draft);
    if (postRenderer === 'known' || (postRenderer === 'possible' && !outcome.cause))
      outcome = await patchTheRest(
        trial,
        outcome,
        { mayShow: printsSecrets(flags), isSecret: isSecretInPatch },
        findings,
      );
    const attempt =
      undone && differs(outcome) ? await mended(new Trial(tools, undone, flags, redactor), draft) : undefined;
    if (attempt && !differs(attempt)) {
      findings.warnings.push(
        `its spec is that of revision ${undone?.version}, which was rolled back. So it is held at revision ${release.version} until you edit its chart or values`,
      );
      return { ...attempt.draft, heldAt: release.version };
    }
    const restless = stored.isDeployed && !differs(outcome) ? await trial.nextUpgrade(outcome) : [];
    report(trial, draft, outcome, restless, findings);
    return outcome.draft;
  } catch (error) {
    tools.session.signal.throwIfAborted();
    findings.changes.push(`it cannot be rendered: ${sayable(messageOf(error), redactor)}`);
    return outcome?.draft ?? draft;
  }
}
