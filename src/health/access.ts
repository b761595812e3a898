import type { ObjectAccess } from '../objects/access.js';
import type { Cluster } from './cluster.js';

/** One release, and the way to its cluster. */
export interface ReleaseAccess extends ObjectAccess {
  cluster: Cluster;
}
