import { randomBytes } from 'node:crypto';
import { ANNOTATIONS, HELM_RELEASES, type HelmRelease } from '../api/release.js';
import { MERGE_PATCH } from '../kube/client.js';
import { pathOf } from '../kube/objects.js';
import type { Session } from './session.js';

/* How commands write to a HelmRelease. */

export function annotation(name: keyof typeof ANNOTATIONS, value: string | null): object {
  return { metadata: { annotations: { [ANNOTATIONS[name]]: value } } };
}

export function newToken(): string {
  return `${new Date().toISOString()}-${randomBytes(2).toString('hex')}`;
}

export function write({ client }: Session, { metadata }: HelmRelease, body: object): Promise<HelmRelease> {
  const options = { body, contentType: MERGE_PATCH, query: { fieldManager: 'windvane-cli' } };
  return client.request('PATCH', pathOf(HELM_RELEASES, metadata.namespace, metadata.name), options);
}
