/** In ms, but for `attempts`. */
export const TIMING = {
  /** Changes of resources are looked at no more often than this. */
  look: 250,
  /** News is gathered until there has been no more for `quiet`, and at most for `gather`. */
  quiet: 2000,
  gather: 10_000,
  /** The pause after a message grows with its events, so that a burst which lasts makes ever larger digests. */
  pausePerEvent: 5000,
  maxPause: 120_000,
  /** How long health must stay lost, or stay back. A pod that keeps crashing is ready now and then. */
  steady: 60_000,
  request: 15_000,
  /** The pause doubles, so the attempts take about an hour. */
  firstRetry: 2000,
  maxRetry: 300_000,
  attempts: 20,
  maxRetryAfter: 900_000,
};

export type Timing = typeof TIMING;
