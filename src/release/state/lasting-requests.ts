import { dig, isObject, type JsonObject } from '../../api/json.js';
import type { ManagedFieldsEntry } from '../../api/metadata.js';
import { ANNOTATIONS, API_VERSION, type HelmRelease } from '../../api/release.js';

/*
 * At each sync, Flux removes what the field managers of kubectl own, and leaves all others' fields alone. So a request
 * that was made with `kubectl annotate` gets a manager of Windvane's, and then lasts as one of the command line does.
 */

const FLUX = 'kustomize-controller';
export const KEEPER = 'windvane-requests';
const OWN_MANAGERS = [KEEPER, 'windvane', 'windvane-cli'];

/** Those of the command line's requests that count only while their annotation is there. */
const FIELDS = [ANNOTATIONS.rollbackTo, ANNOTATIONS.approve, ANNOTATIONS.redeploy].map((key) => `f:${key}`);

function annotationsOf({ fieldsV1 }: ManagedFieldsEntry): JsonObject {
  const owned = dig(fieldsV1, 'f:metadata', 'f:annotations');
  return isObject(owned) ? owned : {};
}

/** What is applied server-side must stay the applier's, who removes it by leaving it out. */
function isByHand({ manager, operation }: ManagedFieldsEntry): boolean {
  return operation === 'Update' && Boolean(manager?.startsWith('kubectl'));
}

/** An empty set would claim the field that it stands for. */
function without(fields: JsonObject, [name, ...below]: string[]): JsonObject {
  if (name === undefined) return {};
  const { [name]: inner, ...others } = fields;
  const rest = isObject(inner) ? without(inner, below) : {};
  return Object.keys(rest).length > 0 ? { ...others, [name]: rest } : others;
}

function giveUp(entry: ManagedFieldsEntry, fields: string[]): ManagedFieldsEntry[] {
  const fieldsV1 = fields.reduce(
    (rest, field) => without(rest, ['f:metadata', 'f:annotations', field]),
    entry.fieldsV1 ?? {},
  );
  return Object.keys(fieldsV1).length > 0 ? [{ ...entry, fieldsV1 }] : [];
}

/**
 * The `managedFields` that a resource which Flux syncs should have, or undefined if it has them. A request that has been
 * committed since is left to Flux alone, so that another commit can remove it.
 */
export function managersForRequests({ metadata }: HelmRelease): ManagedFieldsEntry[] | undefined {
  const entries = metadata.managedFields ?? [];
  if (!entries.some(({ manager }) => manager === FLUX)) return undefined;
  const ownedBy = (isOwner: (entry: ManagedFieldsEntry) => boolean): string[] =>
    FIELDS.filter((field) => entries.some((entry) => isOwner(entry) && field in annotationsOf(entry)));
  const isOwn = ({ manager = '' }: ManagedFieldsEntry): boolean => OWN_MANAGERS.includes(manager);
  const inGit = ownedBy(({ manager }) => manager === FLUX);
  const toKeep = ownedBy(isByHand).filter((field) => !inGit.includes(field));
  if (toKeep.length === 0 && !ownedBy(isOwn).some((field) => inGit.includes(field))) return undefined;

  const kept = [...ownedBy(({ manager }) => manager === KEEPER), ...toKeep];
  const annotations = Object.fromEntries(kept.map((field) => [field, {}]));
  const keeper = {
    manager: KEEPER,
    operation: 'Update',
    apiVersion: API_VERSION,
    fieldsType: 'FieldsV1',
    fieldsV1: { 'f:metadata': { 'f:annotations': annotations } },
  };
  return [...entries.filter(({ manager }) => manager !== KEEPER), keeper].flatMap((entry) => {
    if (isByHand(entry)) return giveUp(entry, toKeep);
    return isOwn(entry) ? giveUp(entry, inGit) : [entry];
  });
}
