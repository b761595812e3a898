/** The labelled lines at the top of one release or set. */
import { type AllMasked, type Masked, secretFree, words } from '../../api/masked.js';
import { oneLine } from '../../api/text.js';
import type { ConditionView, State } from '../../views/state.js';
import { type Line, type Span, spaces, styled } from '../terminal.js';
import { phaseSpan } from './phase.js';

const LABEL_WIDTH = 10;
const LABELS = { SourceReady: 'Source', Healthy: 'Health', Drifted: 'Drift', Tested: 'Tests', UpdatePending: 'Update' };

export function field(label: string, ...value: Span[]): Line {
  return [styled('dim', secretFree(`${label}:`.padEnd(LABEL_WIDTH))), ...value];
}

/** A further line of the field above it. */
export function underField(...value: Span[]): Line {
  return [spaces(LABEL_WIDTH), ...value];
}

export function headLines({ key, state, suspended }: { key: Masked; state: State; suspended: boolean }): Line[] {
  const reason = state.reason && words` (${oneLine(state.reason)})`;
  return [
    field('Name', styled('bold', key)),
    field('Status', phaseSpan(state), reason, suspended ? words`, suspended` : words``),
    field('Message', state.message),
  ];
}

export function conditionLines(conditions: readonly AllMasked<ConditionView>[]): Line[] {
  return conditions.map(({ type, message, isWarning }) =>
    field(LABELS[type], styled(isWarning ? 'yellow' : undefined, oneLine(message))),
  );
}
