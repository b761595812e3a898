import { dig, isObject, numberAt, stringAt } from '../../api/json.js';
import { CAUSES, type Cause } from '../../api/status.js';
import type { Release } from './release.js';

/** Why a revision was made. This is a stored format: add to it, and change nothing. */
export type RevisionChange = {
  causes: Cause[];
  /** Paths, with their secret keys masked. */
  changedValues: string[];
  /** How many more paths changed. */
  moreChangedValues?: number | undefined;
  /** The field manager of the change. */
  by?: string | undefined;
  /** The digest of the post-render settings, which the next revision compares its own with. */
  postRender?: string | undefined;
};

export const MAX_STORED_PATHS = 200;
export const MAX_PATH_LENGTH = 200;
/** Kubernetes' own limit. */
const MAX_MANAGER_LENGTH = 128;

/** The same, with at most `limit` paths and a count of the others. */
export function withPathsCapped(change: RevisionChange, limit: number): RevisionChange {
  const more = (change.moreChangedValues ?? 0) + Math.max(0, change.changedValues.length - limit);
  return { ...change, changedValues: change.changedValues.slice(0, limit), moreChangedValues: more || undefined };
}

/**
 * What a record says of its own making. Undefined if it says nothing, as after the helm CLI has written or rewritten it.
 * Anyone who may write Secrets can edit a record, so only what status would accept is taken from it.
 */
export function storedChangeOf(release: Release | undefined): RevisionChange | undefined {
  const stored = release?.windvane_change;
  if (!isObject(stored)) return undefined;
  const textsAt = (key: string): string[] => [dig(stored, key)].flat().filter((each) => typeof each === 'string');
  const more = numberAt(stored, 'moreChangedValues') ?? 0;
  const change = {
    causes: CAUSES.filter((cause) => textsAt('causes').includes(cause)),
    changedValues: textsAt('changedValues').map((path) => path.slice(0, MAX_PATH_LENGTH)),
    moreChangedValues: Math.max(0, more | 0),
    by: stringAt(stored, 'by')?.slice(0, MAX_MANAGER_LENGTH),
    postRender: stringAt(stored, 'postRender'),
  };
  return withPathsCapped(change, MAX_STORED_PATHS);
}
