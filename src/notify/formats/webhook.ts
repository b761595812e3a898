import type { Format } from './format.js';

/** Plain data, for a program. */
export const webhook: Format = {
  // This keeps a body below the 1 MB that proxies commonly take.
  eventsPerRequest: 100,
  body: (events) => ({ events: events.map(({ key, uid, ...event }) => event) }),
};
