import type { Settings } from '../api/release.js';
import type { Ledger } from '../api/status.js';
import type { ReleaseId } from '../helm/ownership.js';
import type { KubeClient } from '../kube/client.js';
import type { Discovery } from '../kube/discovery.js';

/** One release, and the way to its objects. */
export interface ObjectAccess {
  id: ReleaseId;
  settings: Settings;
  /** The ledger as it is now. */
  ledger(): Readonly<Ledger>;
  cluster: { discovery: Discovery };
  /** Acts as the release's account. */
  client: KubeClient;
  /** The account may only read. A dry run is then answered here, by the three-way rule. */
  isReadOnly?: boolean | undefined;
}
