/** From `spec.targets` and what exists, to the targets and their stages. The operator and the command line share it. */
import { matchesLabels } from '../api/label-selector.js';
import type { Metadata } from '../api/metadata.js';
import { childName, type HelmReleaseSet, MAX_TARGETS, SET_LABEL, stagesOf, type TargetEntry } from '../api/set.js';
import type { Spec } from '../api/spec.js';
import { SpecFault } from '../api/spec-fault.js';
import { LAST_APPLIED } from '../kube/objects.js';

export type DiscoveredKind = 'Secret' | 'Cluster' | 'Namespace';

export interface Target {
  name: string;
  /** The index of its stage, and of the entry that gave it. */
  stage: number;
  entry: number;
  labels: Record<string, string>;
  annotations: Record<string, string>;
  targetNamespace?: string | undefined;
  kubeConfig?: Spec['kubeConfig'];
}

const MAX_NAME_LENGTH = 63;
const NAME = /^[a-z0-9]([-a-z0-9]*[a-z0-9])?(\.[a-z0-9]([-a-z0-9]*[a-z0-9])?)*$/;
/** Tools keep a copy of the whole object in these, a Secret's data included. */
const COPIES = [LAST_APPLIED, 'kapp.k14s.io/original', 'objectset.rio.cattle.io/applied'];

export function discoveredKind({ clusters, namespaces }: TargetEntry): DiscoveredKind | undefined {
  return clusters ? (clusters.kind ?? 'Secret') : namespaces && 'Namespace';
}

/** What is needed of a listed object, or undefined if it can't be a target: one that is going, or Windvane's or Helm's own. */
export function asCandidate(kind: DiscoveredKind, metadata: Metadata): Metadata | undefined {
  const { name, labels = {}, annotations = {}, deletionTimestamp } = metadata;
  const isStorage =
    kind === 'Secret' && (labels.owner === 'helm' || SET_LABEL in labels || name.startsWith('windvane.'));
  if (deletionTimestamp || isStorage) return undefined;
  const plain = Object.entries(annotations).filter(([key]) => !COPIES.includes(key));
  return { name, labels, annotations: Object.fromEntries(plain) };
}

function targetsIn(entry: TargetEntry, found: readonly Metadata[]): Omit<Target, 'stage' | 'entry'>[] {
  const { name, labels = {}, targetNamespace, kubeConfig, clusters, namespaces } = entry;
  if (name !== undefined) return [{ name, labels, annotations: {}, targetNamespace, kubeConfig }];
  return found
    .filter((each) => matchesLabels((clusters ?? namespaces)?.selector, each.labels))
    .map(({ name, labels: own, annotations = {} }) => {
      const target = { name, labels: { ...own, ...labels }, annotations };
      if (!clusters) return { ...target, targetNamespace: name };
      const secret = clusters.kind === 'Cluster' ? `${name}-kubeconfig` : name;
      const secretRef = { name: secret, ...(clusters.key && { key: clusters.key }) };
      return { ...target, targetNamespace, kubeConfig: { secretRef } };
    });
}

function whyUnnamable(set: string, name: string): string | undefined {
  if (!NAME.test(name)) return 'may have only lower-case letters, digits, dashes and dots';
  const { length } = childName(set, name);
  return length > MAX_NAME_LENGTH
    ? `is too long: its HelmRelease's name would have ${length} characters, and may have ${MAX_NAME_LENGTH}. Shorten it or the set's name`
    : undefined;
}

/** By name. `found` has what `asCandidate` left of each kind that the set discovers. Throws `InvalidSpec`. */
export function targetsOf(
  { metadata, spec }: HelmReleaseSet,
  found: Partial<Record<DiscoveredKind, readonly Metadata[]>>,
): Target[] {
  const stages = stagesOf(spec);
  const targets = new Map<string, Target>();
  for (const [entry, given] of spec.targets.entries()) {
    const kind = discoveredKind(given);
    for (const target of targetsIn(given, (kind && found[kind]) ?? [])) {
      const { name, labels } = target;
      const [twin, why] = [targets.get(name), whyUnnamable(metadata.name, name)];
      if (why) throw new SpecFault(['targets', entry], `targets[${entry}]: the name ${JSON.stringify(name)} ${why}`);
      if (twin)
        throw new SpecFault(
          ['targets', entry],
          `targets[${twin.entry}] and targets[${entry}] both give a target named ${name}; rename one, or narrow a selector`,
        );
      if (targets.size === MAX_TARGETS)
        throw new SpecFault(
          ['targets', entry],
          `there are more than the limit of ${MAX_TARGETS} targets; narrow a selector, or use several sets`,
        );
      const stage = stages.findIndex(({ selector }) => matchesLabels(selector, labels));
      targets.set(name, { ...target, entry, stage: stage < 0 ? stages.length - 1 : stage });
    }
  }
  return [...targets.values()].sort((a, b) => (a.name < b.name ? -1 : 1));
}
