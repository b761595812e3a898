/** What the stream of each screen holds. */
import { messageOf } from '../../api/failure.js';
import { HELM_RELEASES } from '../../api/release.js';
import { HELM_RELEASE_SETS, type HelmReleaseSet, SET_LABEL } from '../../api/set.js';
import { hasCode } from '../../kube/errors.js';
import { EVENTS, keyOf } from '../../kube/objects.js';
import { Bell } from '../../kube/timing.js';
import { Watch } from '../../kube/watch.js';
import { heldBy } from '../../views/approvals.js';
import { detailsOf, type LiveObjects } from '../../views/details.js';
import type { Estate, Obstacle } from '../../views/estate.js';
import { eventRow, eventsQuery, newestFirst } from '../../views/events.js';
import { followObjects } from '../../views/follow-objects.js';
import { dependencyGraph, withDependencies } from '../../views/graph.js';
import { headlineOf } from '../../views/headline.js';
import type { ReleaseOrSet } from '../../views/kinds.js';
import { setDetails } from '../../views/sets/details.js';
import { setHistory } from '../../views/sets/history.js';
import type { Children } from '../../views/sets/targets.js';
import { named, type PageContext } from './context.js';
import { childItem, fleetItem, heldItem, releaseItem } from './items.js';
import type { Events, Topics } from './protocol.js';

type Entries<Item> = [key: string, item: Item][];

export interface Topic<Item = unknown> {
  obstacle(): Obstacle | undefined;
  items(): Entries<Item> | Promise<Entries<Item>>;
}

/** `ring` says that the items may have changed. The estate's own changes need no ring. */
type Open<Item> = (context: PageContext, parameters: unknown, ring: () => void) => Topic<Item>;

function followEvents(
  { session }: PageContext,
  kind: string,
  { namespace, name }: { namespace: string; name: string },
  ring: () => void,
): () => Events {
  const query = eventsQuery(kind, name);
  const watch = new Watch(session.client, {
    resource: EVENTS,
    namespace,
    query,
    keep: eventRow,
    onChange: ring,
    onError: ring,
  });
  session.signal.addEventListener('abort', () => watch.stop());
  return () => {
    const { error } = watch;
    const why = hasCode(error, 403) ? `You may not list and watch events in namespace ${namespace}` : messageOf(error);
    return { rows: newestFirst(watch.items.values()), error: error ? why : undefined };
  };
}

function ofOne(
  resource: ReleaseOrSet,
  events: Events,
): Pick<Topics['release'], 'version' | 'headline' | 'held' | 'events'> {
  return {
    version: resource.metadata.resourceVersion ?? '',
    headline: headlineOf(resource),
    held: heldBy(resource),
    events,
  };
}

function childrenIn({ releases }: Estate, { metadata }: HelmReleaseSet): Children {
  if (releases.obstacle) return { error: releases.obstacle.message || 'They are being read' };
  const own = releases.all.filter(
    ({ metadata: { namespace, labels } }) => namespace === metadata.namespace && labels?.[SET_LABEL] === metadata.name,
  );
  return { found: own.flatMap((release) => childItem(release) ?? []) };
}

/** For a name that no resource can have. */
const NOTHING: Topic<never> = { obstacle: () => undefined, items: () => [] };

export const TOPICS: { [Name in keyof Topics]: Open<Topics[Name]> } = {
  releases: ({ estate: { releases } }) => ({
    obstacle: () => releases.obstacle,
    items: () => releases.all.map((release) => [keyOf(release.metadata), releaseItem(release)]),
  }),

  release(context, parameters, ring) {
    const { session, estate } = context;
    const wanted = named.safeParse(parameters).data;
    if (!wanted) return NOTHING;
    const key = keyOf(wanted);
    const events = followEvents(context, HELM_RELEASES.kind, wanted, ring);
    const bell = new Bell();
    let objects: LiveObjects | undefined;
    let seen = estate.releases.get(key);
    void followObjects(
      session,
      () => seen,
      bell,
      (read) => {
        objects = read;
        ring();
      },
    );
    return {
      obstacle: () => estate.releases.obstacle,
      items() {
        const release = estate.releases.get(key);
        if (release !== seen) bell.ring();
        seen = release;
        if (!release) return [];
        const details = detailsOf(release, objects ?? { live: [] });
        const dependsOn = release.spec.dependsOn?.length ?? 0;
        return [[key, { ...ofOne(release, events()), details, dependsOn, hasReadObjects: Boolean(objects) }]];
      },
    };
  },

  approvals: ({ estate: { releases, sets } }) => ({
    obstacle: () => (sets.obstacle?.kind === 'loading' ? sets.obstacle : releases.obstacle),
    items: () =>
      [...releases.all, ...sets.all].flatMap((resource): Entries<Topics['approvals']> => {
        const held = heldItem(resource);
        return held ? [[`${held.kind}/${keyOf(held)}`, held]] : [];
      }),
  }),

  fleets: ({ estate: { sets } }) => ({
    obstacle: () => sets.obstacle,
    items: () => sets.all.map((set) => [keyOf(set.metadata), fleetItem(set)]),
  }),

  fleet(context, parameters, ring) {
    const { estate } = context;
    const wanted = named.safeParse(parameters).data;
    if (!wanted) return NOTHING;
    const events = followEvents(context, HELM_RELEASE_SETS.kind, wanted, ring);
    return {
      obstacle: () => estate.sets.obstacle,
      items() {
        const set = estate.sets.get(keyOf(wanted));
        if (!set) return [];
        const details = setDetails(set, childrenIn(estate, set));
        return [[keyOf(wanted), { ...ofOne(set, events()), details, history: setHistory(set) }]];
      },
    };
  },

  dependencies: ({ session, estate: { releases } }) => ({
    obstacle: () => releases.obstacle,
    items: async () => (await dependencyGraph(session, withDependencies(releases.all))).map((node) => [node.id, node]),
  }),
};
