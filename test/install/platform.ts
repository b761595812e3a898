import { fileURLToPath } from 'node:url';

export const ROOT = fileURLToPath(new URL('../..', import.meta.url));

/** All that differs between the clusters on which the install scenarios run. */
export interface Platform {
  /** The path of an administrator's kubeconfig. Windvane is not installed. */
  kubeconfig: string;
  /** Windvane's image, unless the cluster can run the chart's default. */
  operatorImage?: { repository: string; tag: string };
  /**
   * The image for a container that is to act as `sim/<behaviour>` does. On a real node that is busybox, and the
   * container's own command must bring the behaviour about.
   */
  image(behaviour: string): string;
  /** How many pods the node can start at a time. */
  podsAtOnce: number;
  /** Resolves when the operator's processes are those of its ready pods. */
  settled(): Promise<void>;
  close(): Promise<void>;
}
