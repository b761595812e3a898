import { stringAt } from '../api/json.js';
import type { KubeClient } from './client.js';

/** Whom the API server takes a client for. */
export async function userNameOf(client: KubeClient): Promise<string> {
  const body = { apiVersion: 'authentication.k8s.io/v1', kind: 'SelfSubjectReview' };
  const review = await client.request('POST', '/apis/authentication.k8s.io/v1/selfsubjectreviews', { body });
  return stringAt(review, 'status', 'userInfo', 'username') ?? '';
}
