import { once } from 'node:events';
import type { ServerResponse } from 'node:http';
import { messageOf } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { Bell, sleep } from '../../kube/timing.js';
import { freezesAmong } from '../../views/policies.js';
import type { PageContext } from './context.js';
import { fleetItem, heldItem, releaseItem } from './items.js';
import type { Frame, Topics, Update } from './protocol.js';
import { TOPICS, type Topic } from './topics.js';

/** The page takes a longer silence for a lost connection. */
const HEARTBEAT_MS = 1000;
/** Thousands of releases may change in a second. */
const PAUSE_MS = 150;
/** For what no watch tells of, such as a dependency in a namespace that the page does not follow. */
const REFRESH_MS = 10_000;
const RECONNECT_MS = 1000;

function frameOf({ session, estate, user, flags }: PageContext, topic: Topic, failure: string | undefined): Frame {
  const [releases, sets] = [estate.releases.all, estate.sets.all];
  return {
    server: new URL(session.client.connection.server).host,
    user,
    namespaces: estate.namespaces,
    isReadOnly: Boolean(flags.readOnly),
    outage: estate.outage ?? failure,
    obstacle: topic.obstacle(),
    counts: {
      releases: releases.filter((release) => releaseItem(release).isTrouble).length,
      approvals: [...releases, ...sets].filter((resource) => heldItem(resource)?.isApproved === false).length,
      fleets: sets.filter((set) => fleetItem(set).isTrouble).length,
    },
    freezes: freezesAmong(estate.policies.all, Date.now()),
    freezesError: estate.policies.obstacle?.message || undefined,
  };
}

function difference(before: ReadonlyMap<string, unknown>, after: ReadonlyMap<string, unknown>): Update {
  const changed = [...after].filter(([key, item]) => before.get(key) !== item && !sameJson(before.get(key), item));
  const removed = [...before.keys()].filter((key) => !after.has(key));
  return changed.length + removed.length > 0 ? { changed, removed } : {};
}

/** Sends one screen's items and then their changes, as server-sent events, until the request ends. */
export async function stream(
  context: PageContext,
  name: keyof Topics,
  parameters: unknown,
  response: ServerResponse,
): Promise<void> {
  const { signal } = context.session;
  const bell = new Bell();
  let readAt = 0;
  const ring = (): void => {
    readAt = 0;
    bell.ring();
  };
  const topic: Topic = TOPICS[name](context, parameters, ring);
  context.estate.listen(ring, signal);
  response.writeHead(200, { 'content-type': 'text/event-stream' }).write(`retry: ${RECONNECT_MS}\n\n`);

  let sent = { items: new Map<string, unknown>(), frame: undefined as Frame | undefined };
  let failure: string | undefined;
  for (;;) {
    let { items } = sent;
    if (Date.now() - readAt > REFRESH_MS || failure) {
      readAt = Date.now();
      try {
        [items, failure] = [new Map(await topic.items()), undefined];
      } catch (error) {
        failure = messageOf(error);
      }
    }
    const frame = frameOf(context, topic, failure);
    const update: Update = {
      ...(!sameJson(frame, sent.frame) && { frame }),
      ...(items !== sent.items && difference(sent.items, items)),
    };
    sent = { items, frame };
    if (!response.write(`data: ${JSON.stringify(update)}\n\n`)) await once(response, 'drain', { signal });
    await sleep(PAUSE_MS, signal);
    await bell.wait(HEARTBEAT_MS - PAUSE_MS, signal);
  }
}
