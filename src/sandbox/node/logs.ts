import { once } from 'node:events';
import { createServer, type Server } from 'node:https';
import { type JsonObject, objectsAt, stringAt } from '../../api/json.js';
import { LOOPBACK } from '../addresses.js';
import type { ContainerState } from './container.js';
import type { PodRun } from './pod.js';
import { containersOf } from './references.js';

export type FindPod = (namespace: string, name: string) => { pod: JsonObject; run?: PodRun | undefined } | undefined;

type Answer = [status: number, body: string | Buffer];

function linesOf(container: JsonObject, { terminated }: ContainerState): string[] {
  if (terminated?.reason === 'StartError') return [];
  const text = stringAt(
    objectsAt(container, 'env').findLast(({ name }) => name === 'SIM_LOG'),
    'value',
  );
  if (text !== undefined) return text.replace(/\n$/, '').split('\n');
  const started = `simulated container of ${container.image} started`;
  return terminated?.exitCode ? [started, `fatal: simulated crash with exit code ${terminated.exitCode}`] : [started];
}

function selectLog(lines: string[], state: ContainerState, query: URLSearchParams): Buffer {
  const tailLines = Number(query.get('tailLines') ?? lines.length);
  const prefix = query.get('timestamps') === 'true' ? `${(state.running ?? state.terminated)?.startedAt} ` : '';
  const tail = lines.slice(Math.max(lines.length - tailLines, 0));
  const log = Buffer.from(tail.map((line) => `${prefix}${line}\n`).join(''));
  return log.subarray(0, Number(query.get('limitBytes') ?? log.length));
}

function answer(target: string, findPod: FindPod): Answer {
  const [path = '', search] = target.split('?');
  const query = new URLSearchParams(search);
  const [, endpoint, namespace = '', podName = '', name] = path.split('/');
  if (endpoint !== 'containerLogs') return [404, 'the simulated node serves only logs: no container really runs'];
  const { pod, run } = findPod(namespace, podName) ?? {};
  const container = pod && containersOf(pod).find((it) => it.name === name);
  if (!container) return [404, `container "${name}" not found in pod "${podName}"`];

  const status = run && [...run.initContainers, ...run.containers].find((it) => it.status.name === name)?.status;
  const previous = query.get('previous') === 'true';
  // The runtime keeps one ended container. By the time that the kubelet misses the other, it has answered 200.
  if (previous && status?.state.terminated && status.lastState.terminated)
    return [200, `unable to retrieve container logs for ${status.containerID}`];
  const state = previous || status?.state.waiting ? status?.lastState : status?.state;
  if (state?.running || state?.terminated) return [200, selectLog(linesOf(container, state), state, query)];
  if (previous) return [400, `previous terminated container "${name}" in pod "${podName}" not found`];
  const reason = status?.state.waiting?.reason ?? 'ContainerCreating';
  return [400, `container "${name}" in pod "${podName}" is waiting to start: ${reason}`];
}

/** The one kubelet endpoint that the API server needs for `GET pods/NAME/log`, on a free loopback port. */
export async function serveLogs(tls: { cert: string; key: string }, findPod: FindPod): Promise<Server> {
  const server = createServer(tls, (request, response) => {
    const [status, body] = answer(request.url ?? '', findPod);
    response.writeHead(status, { 'content-type': 'text/plain' }).end(body);
  });
  await once(server.listen(0, LOOPBACK), 'listening');
  return server;
}
