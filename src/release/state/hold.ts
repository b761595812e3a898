import { digestOf } from '../../api/json.js';
import { type HelmRelease, requestsOf } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import type { Ledger } from '../../api/status.js';
import type { History } from '../../helm/records/history.js';
import { hasRevisions, type ReleaseState, trustedRender } from './state.js';

/** Of the fields that give a revision its inputs. After any other edit, the spec still asks for what was rolled back from. */
export function heldSpecDigest(spec: Spec): string {
  const { secretRef, plainHTTP, passCredentials, verify, ...chart } = spec.chart;
  const { values, valuesFrom, set, reuseValues, reusePaths, postRenderers, commonMetadata, postRenderHooks } = spec;
  const postRendering = { postRenderers, commonMetadata, postRenderHooks };
  return digestOf({ chart, values, valuesFrom, set, reuseValues, reusePaths, ...postRendering });
}

/** The digests that earlier versions stored for a hold on this spec. */
function earlierDigests({ suspend, ...spec }: Spec): string[] {
  const { interval, drift, maxHistory, deletionPolicy, ...rest } = spec;
  return [digestOf(spec), digestOf(rest)];
}

/** A resource that is copied or restored brings its old request along, and the records tell whether it was served. */
function holdForNewRequest(state: ReleaseState, spec: string, revision: string, history: History): Ledger['hold'] {
  const newest = history.at(-1);
  const served = history.findLast(({ marks }) => marks.restores === revision && !marks.undoes);
  const isListed =
    served &&
    (trustedRender(state, served.revision) || state.ledger.found?.some(({ revision }) => revision === served.revision));
  if (served && !isListed) return served === newest ? { spec, after: served.revision - 1 } : undefined;
  const isOfLostHistory = !hasRevisions(state) && !history.some((each) => String(each.revision) === revision);
  return isOfLostHistory ? undefined : { spec, after: newest?.revision ?? 0 };
}

/** A new `rollback-to` starts a hold, which ends when the spec asks for other inputs or the annotation goes. */
export function holdFor(state: ReleaseState, resource: HelmRelease, history: History): Ledger['hold'] {
  const { rollbackTo } = requestsOf(resource);
  if (rollbackTo === undefined) return undefined;
  const spec = heldSpecDigest(resource.spec);
  if (rollbackTo !== state.lastHandled.rollbackTo) return holdForNewRequest(state, spec, rollbackTo, history);
  const { hold } = state.ledger;
  const stands = hold && (hold.spec === spec || earlierDigests(resource.spec).includes(hold.spec));
  return stands ? { ...hold, spec } : undefined;
}
