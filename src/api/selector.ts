import { Failure } from './failure.js';
import type { Target } from './spec.js';

type Labels = Readonly<Record<string, string>>;

type Matcher = (labels: Labels) => boolean;

const EXISTENCE = /^(!?)\s*([\w./-]+)$/;
const EQUALITY = /^([\w./-]+)\s*(==?|!=)\s*([\w.-]*)$/;
const MEMBERSHIP = /^([\w./-]+)\s+(in|notin)\s*\(([\w.,\s-]*)\)$/;
const COMPARISON = /^([\w./-]+)\s*([<>])\s*(\d+)$/;

interface Requirement {
  key: string;
  operator: 'In' | 'NotIn' | 'Exists' | 'DoesNotExist' | '<' | '>';
  values?: string[] | undefined;
}

function parseTerm(term: string): Requirement {
  const [, not, bareKey] = EXISTENCE.exec(term) ?? [];
  if (bareKey) return { key: bareKey, operator: not ? 'DoesNotExist' : 'Exists' };
  const [, key, operator, operand = ''] = EQUALITY.exec(term) ?? MEMBERSHIP.exec(term) ?? COMPARISON.exec(term) ?? [];
  const values = operand.split(',').map((value) => value.trim());
  if (!key || values.some((value) => /\s/.test(value))) {
    const shown = JSON.stringify(term);
    throw new Failure('InvalidSpec', `${shown} is no label selector; write it as for kubectl, such as app=web`);
  }
  if (operator === '<' || operator === '>') return { key, operator, values };
  return { key, operator: operator === '!=' || operator === 'notin' ? 'NotIn' : 'In', values };
}

/** Of a selector as `kubectl -l` takes it. Throws `InvalidSpec` if it is none. */
export function requirementsIn(selector: string): Requirement[] {
  return selector.trim() ? selector.split(/,(?![^(]*\))/).map((term) => parseTerm(term.trim())) : [];
}

export function meets(labels: Labels, { key, operator, values = [] }: Requirement): boolean {
  const value = Object.hasOwn(labels, key) ? labels[key] : undefined;
  if (operator === '<' || operator === '>')
    return /^\d+$/.test(value ?? '') && Math.sign(Number(value) - Number(values[0])) === (operator === '<' ? -1 : 1);
  const isThere = value !== undefined && (values.length === 0 || values.includes(value));
  return isThere === (operator === 'In' || operator === 'Exists');
}

/** The same as a test. An empty selector matches everything. */
export function parseLabelSelector(selector: string): Matcher {
  const requirements = requirementsIn(selector);
  return (labels) => requirements.every((each) => meets(labels, each));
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
