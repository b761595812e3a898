import type { Problem } from '../api/failure.js';
import { describe, type ObjectRef } from '../kube/objects.js';

export function problemWith<Reason extends string>(
  { kind, namespace, name }: Pick<ObjectRef, 'kind' | 'namespace' | 'name'>,
  { reason, message }: { reason: Reason; message: string },
): Problem & { reason: Reason } {
  return { kind, namespace, name, reason, message };
}

/** The first problem in full, and how many more there are. */
export function summarize(problems: readonly Problem[]): string {
  const [first] = problems;
  const more = problems.length > 1 ? ` (and ${problems.length - 1} more in status.problems)` : '';
  return first ? `${describe(first)}: ${first.message}${more}` : '';
}
