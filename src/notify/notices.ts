/** The wording that notices of all kinds share. */
import type { Problem } from '../api/failure.js';
import type { EventType } from '../api/notifier.js';
import type { Condition } from '../api/status.js';
import { printable, shortened } from '../api/text.js';
import { describe } from '../kube/objects.js';
import type { Notice } from './subject.js';

const MAX_PROBLEMS = 3;
const MAX_MESSAGE_LENGTH = 1800;

export function noticeOf(
  type: EventType,
  condition: Condition,
  commands: string[],
  message = condition.message,
): Notice {
  return {
    type,
    reason: condition.reason,
    message: shortened(printable(message), MAX_MESSAGE_LENGTH),
    commands,
    since: Date.parse(condition.lastTransitionTime),
  };
}

export function commandIn(namespace: string, ...words: string[]): string {
  return ['windvane', ...words, '-n', namespace].join(' ');
}

/** The message, and the objects to blame that it does not quote. `unlisted` counts those that status has no room for. */
export function withProblems(message: string, problems: readonly Problem[] = [], unlisted = 0): string {
  const others = problems.filter((problem) => !message.includes(problem.message));
  const lines = others.slice(0, MAX_PROBLEMS).map((problem) => `${describe(problem)}: ${problem.message}`);
  const more = others.length - lines.length + unlisted;
  return [message, ...lines, ...(more > 0 ? [`and ${more} more`] : [])].join('\n');
}
