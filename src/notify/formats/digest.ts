/** The words of a message for people, which each format then lays out and escapes. */
import type { EventType, OutboxEvent } from '../../api/notifier.js';
import { HELM_RELEASES } from '../../api/release.js';
import { shortened } from '../../api/text.js';

export type Tone = 'bad' | 'warning' | 'good';

export interface Section {
  tone: Tone;
  /** Only Windvane's words and the names of resources. */
  title: string;
  /** From charts and pods, so it must be escaped. */
  text?: string | undefined;
  commands: readonly string[];
}

const WORDING: Record<EventType, { tone: Tone; verb: string }> = {
  Failed: { tone: 'bad', verb: 'failed' },
  Stalled: { tone: 'bad', verb: 'stalled' },
  Unhealthy: { tone: 'bad', verb: 'became unhealthy' },
  AwaitingApproval: { tone: 'warning', verb: 'asked for approval' },
  Drifted: { tone: 'warning', verb: 'drifted' },
  Recovered: { tone: 'good', verb: 'recovered' },
  Deployed: { tone: 'good', verb: 'deployed' },
};
const TONES: Tone[] = ['bad', 'warning', 'good'];

/** How many events are told in full, how many more by name, and how long a text may be. The first that fits is used. */
const SIZES = [
  [5, 40, 2400],
  [5, 25, 600],
  [3, 25, 600],
  [2, 15, 500],
  [1, 5, 300],
] as const;

export const toneOf = ({ type }: OutboxEvent): Tone => WORDING[type].tone;

export function textOf({ type, reason, message, change }: OutboxEvent): string {
  // A deployed release's message repeats its revision, and may go on with remarks.
  if (type === 'Deployed' || type === 'Recovered')
    return change ? message.replace(/Revision \d+ is deployed/, () => change) : message;
  return [`${reason}: ${message}`, change].filter(Boolean).join('\n');
}

/** Puts a zero-width space into what a chat would take for a mention. An image's `@sha256` stays as it is. */
export function withoutMentions(text: string): string {
  return text.replace(/@(?!sha\d)(?=\S)|<(?=[!@#]|at\b|users\/)/gi, '$&\u200b');
}

const headline = ({ namespace, name, type }: OutboxEvent): string => `${namespace}/${name} ${WORDING[type].verb}`;

/** What needs a person comes first. The events of one resource stay in their order. */
function byUrgency(events: readonly OutboxEvent[]): OutboxEvent[] {
  const last = new Map(events.map((event) => [event.uid, TONES.indexOf(toneOf(event))]));
  return [...events].sort((a, b) => (last.get(a.uid) ?? 0) - (last.get(b.uid) ?? 0));
}

function sectionsOf(events: readonly OutboxEvent[], [full, named, length]: (typeof SIZES)[number]): Section[] {
  const sections = events.slice(0, full).map((event) => ({
    tone: toneOf(event),
    title: `${event.kind} ${headline(event)}`,
    text: shortened(textOf(event), length),
    commands: event.commands,
  }));
  const rest = events.slice(full);
  if (rest.length === 0) return sections;
  const toneIn = (some: readonly OutboxEvent[]): Tone =>
    TONES.find((tone) => some.some((event) => toneOf(event) === tone)) ?? 'good';
  const counts = Object.entries(WORDING).flatMap(([type, { verb }]) => {
    const { length: count } = events.filter((event) => event.type === type);
    return count > 0 ? `${count} ${verb}` : [];
  });
  const lines = rest
    .slice(0, named)
    .map(
      (event) =>
        (event.kind === HELM_RELEASES.kind ? '' : `${event.kind} `) +
        headline(event) +
        (toneOf(event) === 'bad' ? `: ${shortened(event.reason, 40)}` : ''),
    );
  const namespaces = [...new Set(events.map(({ namespace }) => namespace))];
  const where = namespaces.length > 1 ? '-A' : `-n ${namespaces[0]}`;
  return [
    { tone: toneIn(events), title: `Releases: ${counts.join(', ')}`, commands: [] },
    ...sections,
    {
      tone: toneIn(rest),
      title: `${rest.length} more`,
      text: [...lines, ...(rest.length > named ? [`and ${rest.length - named} others`] : [])].join('\n'),
      commands: [`windvane status ${toneIn(rest) === 'bad' ? '--problems ' : ''}${where}`],
    },
  ];
}

/** One message for any number of events, with as much detail as `fits`. */
export function digest<Body>(
  events: readonly OutboxEvent[],
  layOut: (sections: Section[]) => Body,
  fits: (body: Body) => boolean,
): Body {
  const sorted = byUrgency(events);
  const bodies = SIZES.map((size) => layOut(sectionsOf(sorted, size)));
  return bodies.find(fits) ?? (bodies.at(-1) as Body);
}
