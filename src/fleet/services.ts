import type { Services as ReleaseServices } from '../release/services.js';
import type { Releases } from './releases.js';

type Shared = 'config' | 'clusters' | 'policies' | 'source' | 'isWatched' | 'clock' | 'startedAt' | 'events';

/** What all sets of one operator share. */
export interface Services extends Pick<ReleaseServices, Shared | 'metrics' | 'logger' | 'shutdown'> {
  releases: Releases;
}
