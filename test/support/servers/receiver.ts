import { once } from 'node:events';
import { createServer } from 'node:http';
import { createServer as createSecureServer } from 'node:https';
import { text } from 'node:stream/consumers';
import { findCondition } from '../../../src/api/release.js';
import { secret } from '../fixtures/accounts.js';
import { eventually } from '../wait.js';

/** In the path of every receiver's URL, so that a test can search for a leak. */
export const HOOK_SECRET = 'T000-B000-hooksecret';

/** For `scene.start({ notifyTiming })`. */
export const QUICK_NOTIFY = { look: 20, quiet: 100, pausePerEvent: 0, steady: 0, firstRetry: 50, maxRetry: 200 };

/**
 * A chat's or a webhook's server on loopback, which closes with the scene. `answer` gives a status, `[status, headers]`,
 * or `silence`. `messages` are the requests that it took.
 */
export async function startReceiver(scene, { answer = (_request) => 200, tls = undefined } = {}) {
  const handle = async (incoming, response) => {
    const body = await text(incoming).catch(() => undefined);
    if (body === undefined) return;
    const request = { path: incoming.url, headers: incoming.headers, body, json: JSON.parse(body), at: Date.now() };
    receiver.requests.push(request);
    const [status, headers] = [receiver.answer(request)].flat();
    if (status === 'silence') return;
    if (status < 300) receiver.messages.push(request);
    response.writeHead(status, headers).end(`you asked for ${incoming.url}`);
  };
  const server = tls ? createSecureServer(tls, handle) : createServer(handle);
  await once(server.listen(0, '127.0.0.1'), 'listening');
  const close = () => {
    server.close();
    server.closeAllConnections();
  };
  scene.onClose(close);
  const origin = `${tls ? 'https' : 'http'}://127.0.0.1:${server.address().port}`;
  const receiver = {
    answer,
    close,
    origin,
    url: `${origin}/hooks/${HOOK_SECRET}`,
    requests: [],
    messages: [],
    /** For a `Webhook`: each event that it took, such as `Failed web`. */
    told: () => receiver.messages.flatMap(({ json }) => json.events.map(({ type, name }) => `${type} ${name}`)),
    hears: (event: string) =>
      eventually(
        () => receiver.told().includes(event),
        () => `"${event}" among ${receiver.told()}`,
      ),
    /** Waits for the message of this number, counted from 1. */
    message: (number: number) => eventually(() => receiver.messages[number - 1], `message ${number}`),
  };
  return receiver;
}

/** Waits for this reason on a Notifier's `Ready`, and for a message that matches. */
export async function notifierReason(view, name: string, reason: string, message = /./) {
  let last: unknown;
  return eventually(
    async () => {
      last = await view.get('Notifier', name);
      const ready = findCondition(last.status, 'Ready');
      const isCurrent = last.status.observedGeneration === last.metadata.generation;
      return isCurrent && ready.reason === reason && message.test(ready.message) && last;
    },
    () => `Notifier ${name} to be ${reason}: ${JSON.stringify(last?.status.conditions)}`,
  );
}

/** Creates a Notifier and its Secret, and waits until the operator has seen it. */
export async function addNotifier(view, name: string, keys, spec = {}, labels = {}) {
  await view.create(secret(name, keys), {
    apiVersion: 'windvane.dev/v1',
    kind: 'Notifier',
    metadata: { name, labels },
    spec: { type: 'Webhook', secretRef: { name }, ...spec },
  });
  await view.exists('Notifier', name, ({ status }) => status.conditions);
}
