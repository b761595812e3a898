/**
 * The content of a set's revisions. Each is a ControllerRevision that the operator writes, and it counts only if it has
 * the digest that the ledger names. Its snapshots are ConfigMaps and Secrets, which the set's account writes.
 */
import { Failure } from '../api/failure.js';
import { type Json, numberAt, sameJson, stringAt, toJson } from '../api/json.js';
import { GROUP } from '../api/release.js';
import { SET_LABEL, SNAPSHOT_OF } from '../api/set.js';
import type { KubeClient } from '../kube/client.js';
import { hasCode, ignoring } from '../kube/errors.js';
import {
  CONFIG_MAPS,
  CONTROLLER_REVISIONS,
  describe,
  type KubeObject,
  pathOf,
  type Resource,
  SECRETS,
} from '../kube/objects.js';
import type { Identity, ReadReference } from '../release/inputs/references.js';
import type { Party } from '../shares/rota.js';
import { parseFirstYamlDocument } from '../yaml/yaml.js';
import { identify, type RevisionContent, type SnapshotRef } from './revision.js';

const LINEAGE_LABEL = `${GROUP}/set-lineage`;

interface Stored {
  name: string;
  number: number;
  lineage: string | undefined;
  content: RevisionContent;
}

function typeOf({ kind }: { kind: string }): Resource {
  return kind === SECRETS.kind ? SECRETS : CONFIG_MAPS;
}

function contentIn(object: KubeObject): { id: string; content: RevisionContent } | undefined {
  try {
    // As text, and read as YAML, so that a large integer keeps its digits.
    const content = parseFirstYamlDocument(
      stringAt(object, 'data', 'content') ?? '',
    ) as Json as unknown as RevisionContent;
    return { id: identify(content).id, content: { ...content, snapshots: [...content.snapshots] } };
  } catch {
    return undefined;
  }
}

export class RevisionStore {
  /** By id. */
  #stored: Map<string, Stored> | undefined;

  constructor(
    private readonly client: KubeClient,
    private readonly set: Party,
  ) {}

  /** Only the set writes them, so one listing lasts. */
  async load(): Promise<void> {
    if (this.#stored) return;
    const query = { labelSelector: `${SET_LABEL}=${this.set.name}` };
    const objects = await this.client.list(pathOf(CONTROLLER_REVISIONS, this.set.namespace), { query });
    this.#stored = new Map(
      objects.flatMap((object) => {
        const { id, content } = contentIn(object) ?? {};
        const { name, labels } = object.metadata;
        const number = numberAt(object, 'revision') ?? 0;
        return id && content ? [[id, { name, number, content, lineage: labels?.[LINEAGE_LABEL] }]] : [];
      }),
    );
  }

  get(id: string | undefined): RevisionContent | undefined {
    return id === undefined ? undefined : this.#stored?.get(id)?.content;
  }

  /** For a set that has lost its status, as in a restore from backup. */
  get newest(): Stored | undefined {
    return [...(this.#stored?.values() ?? [])].sort((a, b) => a.number - b.number).at(-1);
  }

  async save({ id, number }: { id: string; number: number }, content: RevisionContent, lineage: string): Promise<void> {
    if (this.#stored?.has(id)) return;
    const name = `windvane.set.v1.${this.set.name}.${id.slice(0, 10)}`;
    const labels = { [SET_LABEL]: this.set.name, [LINEAGE_LABEL]: lineage };
    const { apiVersion, kind } = CONTROLLER_REVISIONS;
    const body = { apiVersion, kind, metadata: { name, labels }, revision: number, data: { content: toJson(content) } };
    const create = (): Promise<unknown> =>
      this.client.request('POST', pathOf(CONTROLLER_REVISIONS, this.set.namespace), { body });
    await create().catch(async (error: unknown) => {
      ignoring(409)(error);
      await this.#delete(this.client, CONTROLLER_REVISIONS, name);
      await create();
    });
    this.#stored?.set(id, { name, number, lineage, content });
  }

  /** Makes those that are missing, or that someone has replaced. */
  async saveSnapshots(snapshots: readonly KubeObject[], as: Identity, read: ReadReference): Promise<void> {
    for (const body of snapshots) {
      const [type, { name }] = [typeOf(body), body.metadata];
      const live = await read(as, type, this.set.namespace, name);
      if (live && sameJson([live.data, live.binaryData], [body.data, body.binaryData])) continue;
      try {
        if (live) await this.#delete(as.client, type, name);
        await as.client.request('POST', pathOf(type, this.set.namespace), { body }).catch(ignoring(409));
      } catch (error) {
        if (!hasCode(error, 403, 413, 422)) throw error;
        const subject = describe({ kind: type.kind, namespace: this.set.namespace, name });
        const reason = error.code === 403 ? 'NotAllowed' : 'InvalidValues';
        throw new Failure(reason, `${subject}, a snapshot for the new revision, cannot be made: ${error.message}`);
      }
    }
  }

  /** Deletes the revisions that are not to be kept, and those of their snapshots that nothing else uses. */
  async prune(keptIds: ReadonlySet<string>, inUse: () => readonly SnapshotRef[], as: Identity): Promise<void> {
    const all = [...(this.#stored ?? [])];
    const unused = all.filter(([id]) => !keptIds.has(id));
    if (unused.length === 0) return;
    const needed = [...inUse(), ...all.flatMap(([id, { content }]) => (keptIds.has(id) ? content.snapshots : []))];
    const neededNames = new Set(needed.map(describe));
    for (const [id, { name, content }] of unused) {
      for (const snapshot of content.snapshots)
        if (!neededNames.has(describe(snapshot))) await this.#deleteSnapshot(as.client, snapshot);
      await this.#delete(this.client, CONTROLLER_REVISIONS, name);
      this.#stored?.delete(id);
    }
  }

  /** A stored revision may be forged, so only what says itself that it is a snapshot goes. An account that has lost its rights leaves it. */
  async #deleteSnapshot(client: KubeClient, snapshot: SnapshotRef): Promise<void> {
    const path = pathOf(typeOf(snapshot), this.set.namespace, snapshot.name);
    const { labels, annotations, uid } = (await client.get(path).catch(ignoring(403)))?.metadata ?? {};
    if (labels?.[SET_LABEL] !== this.set.name || !annotations?.[SNAPSHOT_OF]) return;
    await client.request('DELETE', path, { body: { preconditions: { uid } } }).catch(ignoring(403, 404, 409));
  }

  async #delete(client: KubeClient, type: Resource, name: string): Promise<void> {
    await client.request('DELETE', pathOf(type, this.set.namespace, name)).catch(ignoring(404));
  }
}
