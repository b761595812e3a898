import { z } from 'zod';
import { choice, list, rules, text } from './fields.js';

const requirement = z
  .object({
    key: text("The label's key.", 317),
    operator: choice(['In', 'NotIn', 'Exists', 'DoesNotExist'], 'How the label is compared.'),
    values: list(z.string().max(63), 'For In and NotIn.'),
  })
  .meta(
    rules([
      "(self.operator in ['In', 'NotIn']) == (has(self.values) && self.values.size() > 0)",
      'give values with In and NotIn, and none with Exists and DoesNotExist',
    ]),
  );

const selector = z.object({
  matchLabels: z.record(z.string(), z.string()).meta({ description: 'Labels that must all be there.' }).optional(),
  matchExpressions: list(requirement, 'Requirements that must all be met.', 64),
});

export type LabelSelector = z.infer<typeof selector>;

/** A field that holds Kubernetes' structured label selector. */
export function labelSelector(description: string): z.ZodOptional<typeof selector> {
  return selector.meta({ description }).optional();
}

export function selectsAll({ matchLabels = {}, matchExpressions = [] }: LabelSelector = {}): boolean {
  return Object.keys(matchLabels).length + matchExpressions.length === 0;
}

/** A selector that is empty or absent matches all. */
export function matchesLabels(
  { matchLabels = {}, matchExpressions = [] }: LabelSelector = {},
  labels: Readonly<Record<string, string>> = {},
): boolean {
  return (
    Object.entries(matchLabels).every(([key, value]) => labels[key] === value) &&
    matchExpressions.every(({ key, operator, values = [] }) =>
      operator === 'In' || operator === 'NotIn'
        ? values.some((value) => value === labels[key]) === (operator === 'In')
        : Object.hasOwn(labels, key) === (operator === 'Exists'),
    )
  );
}
