/** What passes between the page and its server. The page imports only these types. */
import type { AllMasked, Masked } from '../../api/masked.js';
import type { ActionName, ActionView } from '../../views/actions.js';
import type { Held } from '../../views/approvals.js';
import type { Badge, Tone } from '../../views/badge.js';
import type { ReleaseDetails } from '../../views/details.js';
import type { ObjectDiff } from '../../views/diff/object-diff.js';
import type { RevisionDiff } from '../../views/diff/revisions.js';
import type { Obstacle } from '../../views/estate.js';
import type { EventRow } from '../../views/events.js';
import type { GraphNode } from '../../views/graph.js';
import type { Headline } from '../../views/headline.js';
import type { Row } from '../../views/list.js';
import type { FreezeView } from '../../views/policies.js';
import type { SetDetails } from '../../views/sets/details.js';
import type { SetRevisionRow } from '../../views/sets/history.js';
import type { TargetView } from '../../views/sets/targets.js';
import type { State } from '../../views/state.js';
import type { LogTail } from '../../views/stored/output.js';
import type { Timeline } from '../../views/timeline.js';
import type { Report } from '../diff/report.js';

export type {
  ActionName,
  ActionView,
  Badge,
  EventRow,
  FreezeView,
  Headline,
  Held,
  ObjectDiff,
  Obstacle,
  Report,
  TargetView,
  Tone,
};

/** What every screen shows around itself. */
export interface Frame {
  server: string;
  user: string;
  /** Undefined is all. */
  namespaces: readonly string[] | undefined;
  isReadOnly: boolean;
  /** Why the cluster is not being heard from. */
  outage: string | undefined;
  /** Of the kind that this screen is about. */
  obstacle: Obstacle | undefined;
  /** Of those that are failed or need attention. */
  counts: Record<'releases' | 'approvals' | 'fleets', number>;
  freezes: FreezeView[];
  /** Why there may be others. */
  freezesError: string | undefined;
}

export interface ListItem extends Pick<Row, 'namespace' | 'name' | 'chart' | 'version' | 'revision'> {
  phase: State['phase'];
  badge: Badge;
  /** Lower is graver. */
  rank: number;
  isTrouble: boolean;
  cause: Masked;
  /** When its state last changed. */
  since: string | undefined;
}

export interface Events {
  rows: EventRow[];
  error: string | undefined;
}

interface OneResource {
  /** It changes whenever the resource does. */
  version: string;
  headline: Headline;
  held: Held | undefined;
  events: Events;
}

export interface ReleaseItem extends OneResource {
  details: AllMasked<ReleaseDetails>;
  hasReadObjects: boolean;
  dependsOn: number;
}

export interface FleetItem extends OneResource {
  details: AllMasked<SetDetails>;
  history: SetRevisionRow[];
}

export interface FleetListItem extends ListItem {
  stages: AllMasked<SetDetails>['stages'][number]['progress'][];
  stageNames: string[];
}

/** The items that each screen's stream keeps current, by key. */
export interface Topics {
  releases: ListItem;
  release: ReleaseItem;
  approvals: Held & { version: string };
  fleets: FleetListItem;
  fleet: FleetItem;
  dependencies: AllMasked<GraphNode>;
}

/** One event of the stream. The first has the frame and every item, and an empty one is a sign of life. */
export interface Update<Item = unknown> {
  frame?: Frame;
  changed?: [key: string, item: Item][];
  removed?: string[];
}

export type Subject = { kind: Held['kind']; namespace: string; name: string };
export type Named = Omit<Subject, 'kind'>;

export interface ValuesAnswer {
  revision: number;
  /** Each value is JSON text, so that a large integer keeps its digits. */
  rows: { path: string; value: string; origin: string; source?: string | undefined }[];
  notes: string[];
}

/** What the approval that a set waits for would do. */
export interface StepPreview {
  /** The targets that it uninstalls, with their HelmReleases. */
  removals: { name: string; release: string }[];
  reports: Report[];
  notes: string[];
}

/** What is read only when it is looked at: the parameters, and the answer. */
export interface Queries {
  actions: [Subject, ActionView[]];
  freezeRights: [Record<never, never>, Record<'freeze' | 'unfreeze', string | undefined>];
  timeline: [Named, Timeline];
  /** The revisions that a rollback can go to, the likeliest first. */
  rollbackTargets: [Named, Timeline['revisions']];
  values: [Named & { revision?: number | undefined }, ValuesAnswer];
  notes: [Named, { text: string }];
  log: [Named & { podNamespace: string; pod: string; container: string; previous: boolean }, LogTail];
  revisionDiff: [Named & { from: number; to: number }, RevisionDiff];
  plan: [Named, { report?: Report | undefined }];
  step: [Named & { id: string }, StepPreview];
}

export type Command =
  | (Subject & { action: ActionName /** The id of what is approved, or a revision. */; argument?: string | undefined })
  | { action: 'freeze'; reason: string; until?: string | undefined; namespace?: string | undefined }
  | { action: 'unfreeze'; name: string };

/** The answer to a command, and to whatever is refused or fails. */
export interface Reply {
  message: string;
}
