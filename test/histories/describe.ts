import { withoutCrdEdits } from './chart.js';
import type { History, Step } from './history.js';
import type { Choices } from './subjects/subject.js';

const listed = (choices: Choices, otherwise = 'no change') =>
  Object.entries(choices)
    .map(([knob, option]) => `${knob}=${option}`)
    .join(' ') || otherwise;

function describeStep(step: Step): string {
  switch (step.do) {
    case 'upgrade':
      return `upgrade: ${listed(step.edits)}`;
    case 'hand':
      return `by hand${step.whileDown ? ', while the operator is down' : ''}, ${step.edit}`;
    case 'helm':
      return `Helm ${step.major} upgrades: ${listed(withoutCrdEdits(step.edits))}`;
    case 'fail':
      return `an upgrade fails on its ${step.flaw}${step.rollBack ? ' and is rolled back' : ''}: ${listed(withoutCrdEdits(step.edits))}`;
    case 'rollback':
      return `roll back by ${step.back}`;
    case 'kill':
      return `upgrade: ${listed(step.edits)}; the operator is killed at write ${step.atWrite}; meanwhile ${listed(step.later)}`;
  }
}

/** One line for each step. `skipped` are the indexes of those that could not be taken. */
export function describeHistory(history: History, skipped: number[] = []): string {
  const { subjects, drift, origin, first, adoptionEdits, steps } = history;
  const adoption = origin === 'kubectl' ? 'its objects' : `it with ${listed(adoptionEdits)}`;
  const lines = [
    `${origin} installs ${subjects.join(', ')} (drift mode ${drift}): ${listed(first, 'the plain chart')}` +
      (origin === 'windvane' ? '' : `; Windvane adopts ${adoption}`),
    ...steps.map((step, index) => describeStep(step) + (skipped.includes(index) ? ' (not possible)' : '')),
  ];
  return lines.map((line, index) => `  ${index}. ${line}`).join('\n');
}
