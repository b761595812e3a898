import type { Format } from './format.js';

/** Plain data, for a program. */
export const webhook: Format = {
  // About what common servers take by default, even if each event is long.
  eventsPerRequest: 100,
  body: (events) => ({ events: events.map(({ key, uid, ...event }) => event) }),
};
