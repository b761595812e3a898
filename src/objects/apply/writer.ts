import { dig, isObject, type Json, sameJson } from '../../api/json.js';
import { APPLY_PATCH, JSON_PATCH } from '../../kube/client.js';
import { type KubeObject, pathOf } from '../../kube/objects.js';
import type { ObjectAccess } from '../access.js';
import { type FieldPath, toPointer } from '../differences.js';
import { type Address, pathTo } from '../identity.js';
import { FIELD_MANAGER, foldedFields } from '../managed-fields.js';

/** The version of an object for which a write holds. With none, it holds for any. */
export type Version = Pick<KubeObject['metadata'], 'uid' | 'resourceVersion'>;

function patchBetween(from: Json | undefined, to: Json | undefined, path: FieldPath = []): Json[] {
  if (isObject(from) && isObject(to)) {
    const keys = new Set([...Object.keys(from), ...Object.keys(to)]);
    return [...keys].flatMap((key) => patchBetween(dig(from, key), dig(to, key), [...path, key]));
  }
  if (to === undefined) return from === undefined ? [] : [{ op: 'remove', path: toPointer(path) }];
  return from !== undefined && sameJson(from, to) ? [] : [{ op: 'add', path: toPointer(path), value: to }];
}

/** The requests that change one object, all as manager `helm`. Each gives the object as the server then holds it. */
export class Writer {
  constructor(
    private readonly access: ObjectAccess,
    private readonly address: Address,
    private readonly dryRun: boolean,
  ) {}

  get dry(): Writer {
    return new Writer(this.access, this.address, true);
  }

  apply(object: KubeObject, { uid, resourceVersion }: Version): Promise<KubeObject> {
    const body = { ...object, metadata: { ...object.metadata, uid, resourceVersion } };
    const query = { ...this.#query(), force: true };
    return this.access.client.request('PATCH', pathTo(this.address), { query, body, contentType: APPLY_PATCH });
  }

  create(body: KubeObject): Promise<KubeObject> {
    const { resource, ref } = this.address;
    return this.access.client.request('POST', pathOf(resource, ref.namespace), { query: this.#query(), body });
  }

  /** Undefined if there is nothing to change. */
  async patch(from: Json, to: Json, { resourceVersion }: Version): Promise<KubeObject | undefined> {
    const changes = patchBetween(from, to);
    if (changes.length === 0) return undefined;
    const body = [...changes, ...patchBetween(undefined, resourceVersion, ['metadata', 'resourceVersion'])];
    const query = this.#query();
    return this.access.client.request('PATCH', pathTo(this.address), { query, body, contentType: JSON_PATCH });
  }

  /** Takes over the fields that Helm 3, Flux or a plain write own. It changes no content, so nothing restarts. */
  async fold(live: KubeObject, intent: KubeObject, version: Version): Promise<KubeObject> {
    const managedFields = foldedFields(live, intent);
    return (await this.patch({ metadata: {} }, { metadata: { managedFields } }, version)) ?? live;
  }

  #query(): { fieldManager: string; dryRun: 'All' | undefined } {
    return { fieldManager: FIELD_MANAGER, dryRun: this.dryRun ? 'All' : undefined };
  }
}
