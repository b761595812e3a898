import { dig, stringAt } from '../api/json.js';
import type { KubeClient } from './client.js';

/** Whom the API server takes a client for. */
export async function userNameOf(client: KubeClient): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await client.request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body });
  return stringAt(review, 'status', 'userInfo', 'username') ?? '';
}

export interface Right {
  verb: string;
  /** Default: the core group. */
  group?: string;
  resource: string;
  /** Default: all. */
  namespace?: string | undefined;
  name?: string;
}

export async function hasRight(client: KubeClient, resourceAttributes: Right): Promise<boolean> {
  const body = { apiVersion: 'authorization.k8s.io/v1', kind: 'SelfSubjectAccessReview', spec: { resourceAttributes } };
  const review = await client.request('POST', '/apis/authorization.k8s.io/v1/selfsubjectaccessreviews', { body });
  return dig(review, 'status', 'allowed') === true;
}
