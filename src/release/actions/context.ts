import type { HelmRelease } from '../../api/release.js';
import { type Marks, type Owner, ownerMarks } from '../../helm/records/history.js';
import type { RolloutContext } from '../../rollout/context.js';
import type { Inputs, ReleaseState, Snapshot } from '../decide/snapshot.js';
import type { ObservedRelease } from '../observe/observed-release.js';
import type { Services } from '../services.js';

export interface ActionContext extends RolloutContext {
  services: Services;
  resource: HelmRelease;
  snapshot: Snapshot;
  owner: Owner;
  observed: ObservedRelease;
  state: ReleaseState;
  /** Whether the snapshot's inputs or dependencies no longer stand. Asked just before a rollout's first write. */
  isOutdated(): Promise<boolean>;
  /** Makes a Normal Event. */
  announce(reason: string, message: string): void;
}

/** The marks that say what a revision was made from. */
export function inputMarks({ owner, snapshot }: ActionContext, { digest, chart, redeploy }: Inputs): Marks {
  return { ...ownerMarks(owner), inputs: digest, spec: snapshot.wanted.spec, chart: chartMark(chart.digest), redeploy };
}

/** As much of a chart's digest as fits a label. */
export function chartMark(digest: string): string {
  return digest.replace('sha256:', '').slice(0, 40);
}
