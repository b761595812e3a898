import { isObject, type JsonObject } from '../../api/json.js';
import type { KubeObject } from '../../kube/objects.js';

/** A Secret's `data` as the API server would store it, with `stringData` encoded over it. */
export function storedData({ data, stringData }: KubeObject): JsonObject {
  const encoded = Object.entries(isObject(stringData) ? stringData : {}).map(([key, text]) => [
    key,
    Buffer.from(String(text)).toString('base64'),
  ]);
  return { ...(isObject(data) && data), ...Object.fromEntries(encoded) };
}
