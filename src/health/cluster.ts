import { fingerprint, stringAt } from '../api/json.js';
import { owningRelease } from '../helm/ownership.js';
import { type RecordInfo, recordInfo } from '../helm/records/history.js';
import type { KubeClient } from '../kube/client.js';
import { Discovery } from '../kube/discovery.js';
import { isCrd, isKind, type KubeObject, type Resource } from '../kube/objects.js';
import { WatchPool } from '../kube/watch-pool.js';
import { shortUid } from '../objects/claims.js';
import { otherWritersDigest, ownFieldsDigest } from '../objects/managed-fields.js';
import { Shapes } from '../objects/shapes.js';
import { type PodActivity, podActivityOf } from './readiness/containers.js';
import { hasReadiness, type Verdict, verdictOf } from './readiness/verdicts.js';

/** All that is kept of a watched object. */
export interface WatchedObject {
  resourceVersion: string;
  /** The rest is only for objects of a Helm release: `namespace/name` of that release. */
  release?: string;
  uid?: string | undefined;
  ownFields?: string;
  otherWriters?: string;
  /** Changes with the object's content, and if possible not with its status. */
  stamp?: string;
  /** Absent where the watch sees too little to judge. */
  verdict?: Verdict | undefined;
  /** Only for workloads. */
  pods?: PodActivity | undefined;
  /** Only for release records. */
  record?: RecordInfo | undefined;
}

/** Its controller writes this along with the status. */
const DEPLOYMENT_REVISION = 'deployment.kubernetes.io/revision';

const MAX_UNCROWDED_DIAGNOSES = 10;

/** Pods are many and CRDs are large, so the few that matter are read when their metadata changes. */
function isReadOnDemand(type: { apiVersion: string; kind: string }): boolean {
  return isKind(type, 'Pod') || isCrd(type);
}

export function toWatched(object: KubeObject): WatchedObject {
  const { metadata } = object;
  const resourceVersion = metadata.resourceVersion ?? '';
  const release = owningRelease(object);
  if (!release) return { resourceVersion, record: isKind(object, 'Secret') ? recordInfo(metadata) : undefined };
  const ownFields = ownFieldsDigest(object);
  const annotations = { ...metadata.annotations, [DEPLOYMENT_REVISION]: undefined };
  return {
    resourceVersion,
    release,
    uid: metadata.uid && shortUid(metadata.uid),
    ownFields,
    otherWriters: otherWritersDigest(object),
    stamp: metadata.generation
      ? fingerprint([metadata.uid, metadata.generation, metadata.labels, annotations, ownFields])
      : resourceVersion,
    verdict: isReadOnDemand(object) ? undefined : verdictOf(object),
    pods: podActivityOf(object),
  };
}

export interface ClusterOptions {
  /** Watch namespace by namespace. */
  namespaced: boolean;
  onWatchError(resource: Resource, error: unknown): void;
  /** The cluster was restored from a snapshot, so all that is remembered of it is void. */
  onRewind?: (() => void) | undefined;
  streamSeconds?: number | undefined;
}

/** What all releases in one cluster share. It acts as the operator, so it must never give a release content. */
export class Cluster {
  readonly client: KubeClient;
  readonly discovery: Discovery;
  readonly shapes: Shapes;
  readonly watches: WatchPool<WatchedObject>;
  /** The diagnoses that are about to read pods. */
  readonly dueDiagnoses = new Set<object>();

  constructor(client: KubeClient, { namespaced, onWatchError, onRewind, streamSeconds }: ClusterOptions) {
    this.client = client;
    this.discovery = new Discovery(client);
    this.shapes = new Shapes(client);
    this.watches = new WatchPool(client, {
      namespaced,
      streamSeconds,
      shape: (resource) => ({
        metadataOnly: !hasReadiness(resource) || isReadOnDemand(resource),
        query: isKind(resource, 'Event') ? { fieldSelector: 'type=Warning' } : undefined,
      }),
      keep: toWatched,
      groupOf: (watched) => watched.record?.release,
      onError: onWatchError,
      onRewind,
    });
  }

  /** Whether many releases are just now waiting for their objects. Those that have been stuck for a while don't count. */
  get isCrowded(): boolean {
    return this.dueDiagnoses.size > MAX_UNCROWDED_DIAGNOSES;
  }

  async version(): Promise<string> {
    return stringAt(await this.client.request('GET', '/version'), 'gitVersion') ?? '';
  }
}
