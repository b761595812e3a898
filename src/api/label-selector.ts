import { z } from 'zod';
import { Failure } from './failure.js';
import { choice, list, rules, text } from './fields.js';
import { meets, requirementsIn } from './selector.js';

const requirement = z
  .object({
    key: text('The label.', 317),
    operator: choice(['In', 'NotIn', 'Exists', 'DoesNotExist'], 'How it relates to values.'),
    values: list(z.string().max(63), 'For In and NotIn.'),
  })
  .meta(
    rules([
      "(self.operator in ['In', 'NotIn']) == (has(self.values) && size(self.values) > 0)",
      'In and NotIn need values, and Exists and DoesNotExist take none',
    ]),
  );

const selector = z.object({
  matchLabels: z.record(z.string(), z.string()).meta({ description: 'Labels that must all be there.' }).optional(),
  matchExpressions: list(requirement, 'Requirements that must all hold.', 64),
});

export type LabelSelector = z.infer<typeof selector>;

/** A field in the form that Kubernetes' own resources have. */
export function labelSelector(description: string): z.ZodOptional<typeof selector> {
  return selector.meta({ description }).optional();
}

export function selectsAll({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

/** An absent or empty selector matches all. */
export function matchesLabels(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector = {},
  labels: Readonly<Record<string, string>> = {},
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every((each) => meets(labels, each))
  );
}

/** From the form that `kubectl -l` takes. Throws `InvalidSpec` if that is none, or compares numbers. */
export function asLabelSelector(written: string): LabelSelector {
  const matchExpressions = requirementsIn(written).map(({ operator, ...rest }) => {
    if (operator === '<' || operator === '>') throw new Failure('InvalidSpec', 'this selector cannot have < or >');
    return { ...rest, operator };
  });
  return { matchExpressions };
}
