import { messageOf } from '../../../api/failure.js';
import { dig, sameJson } from '../../../api/json.js';
import { shortened } from '../../../api/text.js';
import type { Release } from '../../../helm/records/release.js';
import { describeMismatch, type Mismatch } from '../../../helm/render/comparison.js';
import { asDoubles } from '../../../values/integers.js';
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
import { isInPodTemplate } from './objects.js';
import { patchTheRest } from './patches.js';
import { type Outcome, Trial, type TrialFlags } from './trial.js';

const MENDS = [dropShadowedValues, keepOldDefaults, typeNumbers, keepVersionSuffix, leaveHooksAlone];
const MAX_NAMED = 3;
const MAX_ERROR_LENGTH = 1000;

function listed(mismatches: readonly Mismatch[]): string {
  const named = mismatches.slice(0, MAX_NAMED).map((mismatch) => {
    const isWhole = mismatch.path.length === 2;
    const verb = isWhole && !mismatch.actual ? 'add' : isWhole && !mismatch.expected ? 'delete' : 'change';
    return `${verb} ${describeMismatch(mismatch)}`;
  });
  const more = mismatches.length - named.length;
  return [...named, ...(more > 0 ? [`and make ${more} more ${more > 1 ? 'changes' : 'change'}`] : [])].join('; ');
}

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

function report(trial: Trial, given: Draft, outcome: Outcome, restless: Mismatch[], findings: Findings): void {
  const { draft, failure, mismatches, respelt, cause } = outcome;
  const say = (list: string[], text: string): void =>
    void list.push(shortened(trial.redactor.redact(text), MAX_ERROR_LENGTH));
  if (failure) say(findings.changes, `it does not render: ${failure}`);
  else if (mismatches.length > 0)
    say(findings.changes, `its next upgrade would ${listed(mismatches)}${cause ? ` (${cause})` : ''}`);
  else if (cause) say(findings.warnings, `adoption makes a revision with the same objects, since ${cause}`);
  if (restless.length > 0) {
    const pods = restless.some(isInPodTemplate) ? ', which replaces pods' : '';
    say(
      findings.warnings,
      `the chart renders something else each time, so an upgrade under any tool would ${listed(restless)}${pods}`,
    );
  }
  if (trial.standInReason)
    say(
      findings.warnings,
      `${trial.standInReason}, so it was compared with the chart in its record; check it with windvane diff`,
    );
  for (const { kind, name, targetPath } of given.spec.valuesFrom?.filter(
    (each) => !draft.spec.valuesFrom?.includes(each),
  ) ?? [])
    say(
      findings.warnings,
      `the valuesFrom entry of ${kind} ${name} for ${targetPath} is left out, since another value overrides it in Flux`,
    );
  if (!sameJson(asDoubles(given.values), asDoubles(draft.values)))
    say(
      findings.warnings,
      "it was deployed with other defaults than the chart's, as by --reuse-values or Flux's valuesFiles, so its values keep those",
    );
  if (respelt.length > 0)
    say(findings.notes, `its next upgrade would ${listed(respelt)}, but only in nulls, checksums or last blank lines`);
  const { renderedVersion } = draft.spec.chart;
  if (renderedVersion)
    say(
      findings.notes,
      `chart.renderedVersion keeps the version ${renderedVersion} in its objects, until the chart has another`,
    );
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
  try {
    const trial = new Trial(tools, release, flags, redactor);
    let outcome = await mended(trial, draft);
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
    findings.changes.push(`it cannot be rendered: ${shortened(redactor.redact(messageOf(error)), MAX_ERROR_LENGTH)}`);
    return draft;
  }
}
