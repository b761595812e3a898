import { Failure } from './failure.js';
import type { Target } from './spec.js';

type Labels = Readonly<Record<string, string>>;

type Matcher = (labels: Labels) => boolean;

const EXISTENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;
const COMPARISON = /^([\w./-]+)\s*([<>])\s*(\d+)$/;

function parseTerm(term: string): Matcher {
  const [, not, bareKey] = EXISTENCE.exec(term) ?? [];
  if (bareKey) return (labels) => Object.hasOwn(labels, bareKey) !== Boolean(not);
  const [, key, operator, operand = ''] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? COMPARISON.exec(term) ?? [];
  const values = operand.split(',').map((value) => value.trim());
  if (!key || values.some((value) => /\s/.test(value))) {
    const shown = JSON.stringify(term);
    throw new Failure('InvalidSpec', `${shown} is no label selector; write it as for kubectl, such as app=web`);
  }
  if (operator === '<' || operator === '>') {
    const sign = operator === '<' ? -1 : 1;
    return (labels) => /^\d+$/.test(labels[key] ?? '') && Math.sign(Number(labels[key]) - Number(operand)) === sign;
  }
  const negated = operator === '!=' || operator === 'notin';
  return (labels) => values.some((value) => value === labels[key]) !== negated;
}

/** A selector as `kubectl -l` takes it. An empty one matches everything. Throws `InvalidSpec` if it is none. */
export function parseLabelSelector(selector: string): Matcher {
  const terms = selector.trim() ? selector.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim())) : [];
  return (labels) => terms.every((term) => term(labels));
}

export interface Selectable {
  apiVersion: string;
  kind: string;
  metadata: { name: string; namespace?: string | undefined; labels?: Labels | undefined };
}

/** A kind matches in any letter case, as on kubectl's command line. */
export function matchesTarget(target: Target, { apiVersion, kind, metadata }: Selectable): boolean {
  const actual = {
    group: apiVersion.split('/').at(-2) ?? '',
    name: metadata.name,
    namespace: metadata.namespace,
  };
  const fields = ['group', 'name', 'namespace'] as const;
  return (
    (target.kind ?? kind).toLowerCase() === kind.toLowerCase() &&
    fields.every((field) => target[field] === undefined || target[field] === actual[field]) &&
    (!target.labelSelector || parseLabelSelector(target.labelSelector)(metadata.labels ?? {}))
  );
}
