/** The rows of the page's lists. Each is worked out once for each version of a resource, and is then the same object. */
import { findCondition, type HelmRelease } from '../../api/release.js';
import { type HelmReleaseSet, stagesOf } from '../../api/set.js';
import { shortened } from '../../api/text.js';
import type { KubeObject } from '../../kube/objects.js';
import { heldBy } from '../../views/approvals.js';
import { badgeOf, TONES } from '../../views/badge.js';
import type { ReleaseOrSet } from '../../views/kinds.js';
import { type Row, releaseRow, setRow, worstCondition } from '../../views/list.js';
import { currentStages } from '../../views/sets/progress.js';
import { asChild } from '../../views/sets/targets.js';
import type { FleetListItem, ListItem, Topics } from './protocol.js';

const MAX_CAUSE_LENGTH = 400;

function onceEach<Resource extends object, Item>(make: (resource: Resource) => Item): (resource: Resource) => Item {
  const made = new WeakMap<Resource, Item>();
  return (resource) => {
    if (!made.has(resource)) made.set(resource, make(resource));
    return made.get(resource) as Item;
  };
}

function listItem(
  resource: ReleaseOrSet,
  { namespace, name, chart, version, revision, state, warning }: Row,
): ListItem {
  const badge = badgeOf(resource);
  return {
    ...{ namespace, name, chart, version, revision, badge },
    phase: state.current ? state.phase : 'PENDING',
    rank: TONES.indexOf(badge.tone),
    isTrouble: badge.tone === 'failed' || badge.tone === 'attention',
    cause: shortened(warning ?? state.message, MAX_CAUSE_LENGTH),
    since: (worstCondition(resource) ?? findCondition(resource.status, 'Ready'))?.lastTransitionTime,
  };
}

export const releaseItem = onceEach((release: HelmRelease): ListItem => listItem(release, releaseRow(release)));

export const fleetItem = onceEach((set: HelmReleaseSet): FleetListItem => {
  const stageNames = stagesOf(set.spec).map(({ name }) => name);
  const stages = stageNames.map((name) => currentStages(set)?.find((stage) => stage.name === name));
  return { ...listItem(set, setRow(set)), stageNames, stages: stages as FleetListItem['stages'] };
});

export const heldItem = onceEach((resource: ReleaseOrSet): Topics['approvals'] | undefined => {
  const held = heldBy(resource);
  return held && { ...held, version: resource.metadata.resourceVersion ?? '' };
});

export const childItem = onceEach((release: HelmRelease) => asChild(release as unknown as KubeObject));
