/** Puts the outcome of a proof into words. They name fields, and never a value. */
import { sameJson } from '../../../api/json.js';
import { shortened } from '../../../api/text.js';
import { describeMismatch, type Mismatch } from '../../../helm/render/comparison.js';
import { asDoubles } from '../../../values/integers.js';
import type { Redactor } from '../../../values/redactor.js';
import type { Draft, Findings } from '../draft.js';
import { isInPodTemplate } from './objects.js';
import type { Outcome, Trial } from './trial.js';

const MAX_NAMED = 3;
const MAX_LENGTH = 1000;

export function sayable(text: string, redactor: Redactor): string {
  return shortened(redactor.redact(text), MAX_LENGTH);
}

function listed(mismatches: readonly Mismatch[]): string {
  const named = mismatches.slice(0, MAX_NAMED).map((mismatch) => {
    const isWhole = mismatch.path.length === 2;
    const verb = isWhole && !mismatch.actual ? 'add' : isWhole && !mismatch.expected ? 'delete' : 'change';
    return `${verb} ${describeMismatch(mismatch)}`;
  });
  const more = mismatches.length - named.length;
  return [...named, ...(more > 0 ? [`and make ${more} more ${more > 1 ? 'changes' : 'change'}`] : [])].join('; ');
}

function changesOf({ failure, mismatches, cause }: Outcome): string[] {
  if (failure) return [`it does not render: ${failure}`];
  return mismatches.length > 0 ? [`its next upgrade would ${listed(mismatches)}${cause ? ` (${cause})` : ''}`] : [];
}

/** The mends that change what the user had written. */
function mendsOf(given: Draft, { spec, values }: Draft): string[] {
  const dropped = (given.spec.valuesFrom ?? []).filter((each) => !spec.valuesFrom?.includes(each));
  const sentences = dropped.map(
    ({ kind, name, targetPath }) =>
      `the valuesFrom entry of ${kind} ${name} for ${targetPath} is left out, since another value overrides it in Flux`,
  );
  if (!sameJson(asDoubles(given.values), asDoubles(values)))
    sentences.push(
      "it was deployed with other defaults than the chart's, as by --reuse-values or Flux's valuesFiles, so its values keep those",
    );
  return sentences;
}

/** `given` is the draft before any mend, and `restless` what `Trial.nextUpgrade` found. */
export function report(trial: Trial, given: Draft, outcome: Outcome, restless: Mismatch[], findings: Findings): void {
  const { draft, respelt, cause } = outcome;
  const { renderedVersion } = draft.spec.chart;
  const changes = changesOf(outcome);
  const pods = restless.some(isInPodTemplate) ? ', which replaces pods' : '';
  const warnings = [
    changes.length === 0 && cause && `adoption makes a revision with the same objects, since ${cause}`,
    restless.length > 0 &&
      `the chart renders something else each time, so an upgrade under any tool would ${listed(restless)}${pods}`,
    trial.standInReason &&
      `${trial.standInReason}, so it was compared with the chart in its record; check it with windvane diff`,
    ...mendsOf(given, draft),
  ];
  const notes = [
    respelt.length > 0 && `its next upgrade would ${listed(respelt)}, but only in nulls, checksums or last blank lines`,
    renderedVersion &&
      `chart.renderedVersion keeps the version ${renderedVersion} in its objects, until the chart has another`,
  ];
  const said = (texts: (string | false | undefined)[]): string[] =>
    texts.flatMap((text) => (text ? [sayable(text, trial.redactor)] : []));
  findings.changes.push(...said(changes));
  findings.warnings.push(...said(warnings));
  findings.notes.push(...said(notes));
}
