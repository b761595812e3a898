import { randomBytes } from 'node:crypto';
import { ANNOTATIONS } from '../api/release.js';
import { MERGE_PATCH } from '../kube/client.js';
import { pathOf } from '../kube/objects.js';
import { type ReleaseOrSet, typeOf } from '../views/kinds.js';
import type { Session } from './session.js';

/* How commands write to a release or a set. */

export function annotation(name: keyof typeof ANNOTATIONS, value: string | null): object {
  return { metadata: { annotations: { [ANNOTATIONS[name]]: value } } };
}

export function newToken(): string {
  return `${new Date().toISOString()}-${randomBytes(2).toString('hex')}`;
}

export function write<R extends ReleaseOrSet>({ client }: Session, resource: R, body: object): Promise<R> {
  const { namespace, name } = resource.metadata;
  const options = { body, contentType: MERGE_PATCH, query: { fieldManager: 'windvane-cli' } };
  return client.request('PATCH', pathOf(typeOf(resource), namespace, name), options);
}
