import { expect } from 'chai';
import pLimit from 'p-limit';
import { configMap, hook, job, when } from './fixtures/templates.js';
import { conditionOf, QUICK_RETRY, type Scene } from './scene.js';
import type { ApiRequest } from './servers/api-proxy.js';
import { eventually } from './wait.js';

/** One operation on a release, and the state that it must end in whatever went wrong on the way. */
export interface Stage {
  title: string;
  /** What happens before the operator has a part in it. */
  prepare?(scene: Scene, name: string): Promise<unknown>;
  begin(scene: Scene, name: string): Promise<unknown>;
  /** The reason on `Ready` at the end. Without one, the HelmRelease is gone. */
  reason?: string;
  history: Record<number, string>;
  /** The `value` of each ConfigMap, by the end of its name. */
  objects: Record<string, string>;
  /** The hooks that have run in this life so far, each once. */
  hooks: string[];
}

const PATIENCE_MS = 240_000;
const OWN = '{{ .Release.Name }}';
const cleanedUp = (event: string) => hook(event, { policy: 'hook-succeeded' });
const podHook = (name: string, event: string) => `
apiVersion: v1
kind: Pod
metadata:
  name: ${OWN}-${name}
  ${cleanedUp(event)}
spec: {restartPolicy: Never, terminationGracePeriodSeconds: 0, containers: [{name: main, image: sim/ready}]}
`;

export const writeChart = (scene: Scene) =>
  scene.chart('app', {
    main: configMap(`${OWN}-main`),
    old: when('not .Values.next', configMap(`${OWN}-old`, 'value: old')),
    new: when('.Values.next', configMap(`${OWN}-new`, 'value: new')),
    before: when('.Values.next', job(`${OWN}-before`, { metadata: cleanedUp('pre-upgrade') })),
    after: when('.Values.next', podHook('after', 'post-upgrade')),
    farewell: podHook('farewell', 'pre-delete'),
  });

const SPEC = { chart: { path: 'app' }, retry: QUICK_RETRY };
const FIRST = { main: 'one', old: 'old' };
const helmSlots = pLimit(2);

export const MANAGED_LIFE: Stage[] = [
  {
    title: 'an install',
    begin: (scene, name) => scene.release(name, SPEC),
    reason: 'Deployed',
    history: { 1: 'deployed' },
    objects: FIRST,
    hooks: [],
  },
  {
    title: 'an upgrade with hooks',
    begin: (scene, name) => scene.edit(name, { values: { next: true, value: 'two' } }),
    reason: 'Deployed',
    history: { 1: 'superseded', 2: 'deployed' },
    objects: { main: 'two', new: 'new' },
    hooks: ['before', 'after'],
  },
  {
    title: 'a rollback',
    begin: (scene, name) => scene.annotate(name, 'rollback-to', '1'),
    reason: 'HeldAtRevision',
    history: { 1: 'superseded', 2: 'superseded', 3: 'deployed' },
    objects: FIRST,
    hooks: ['before', 'after'],
  },
  {
    title: 'an uninstall',
    begin: (scene, name) => scene.delete('HelmRelease', name),
    history: {},
    objects: {},
    hooks: ['before', 'after', 'farewell'],
  },
];

export const ADOPTED_LIFE: Stage[] = [
  {
    title: 'an adoption',
    prepare: (scene, name) =>
      helmSlots(() =>
        scene.helm3('install', name, `${scene.chartRoot}/app`, '--no-hooks', '--disable-openapi-validation'),
      ),
    begin: (scene, name) => scene.release(name, SPEC, { adopt: 'true' }),
    reason: 'Deployed',
    history: { 1: 'deployed' },
    objects: FIRST,
    hooks: [],
  },
];

/** Many releases go through a stage side by side, each meeting its own fault. A request's lane is the release it names. */
export const laneName = (index: number) => `lane${String(index).padStart(3, '0')}`;
export const laneOf = ({ path, query, body }: ApiRequest) => /lane\d{3}/.exec(`${path} ${query} ${body}`)?.[0];

/** What a request has in common with its like in every other lane. */
export function shapeOf({ method, path, query, isWatch, isFromHelm }: ApiRequest) {
  const verb = isWatch ? 'WATCH' : query.has('dryRun') ? 'DRY-RUN' : method;
  return `${isFromHelm ? 'helm ' : ''}${verb} ${path.replace(/lane\d{3}/, 'NAME').replace(/namespaces\/[^/]+/, '…')}`;
}

/** Waits until each of the releases has come to the stage's end, or is excused. */
export async function reach(scene: Scene, stage: Stage, names: string[], isExcused = (_name: string) => false) {
  let late: unknown[];
  await eventually(
    async () => {
      const releases = new Map((await scene.list('HelmRelease')).map((release) => [release.metadata.name, release]));
      const isDone = (release) =>
        stage.reason
          ? release.status.observedGeneration === release.metadata.generation &&
            conditionOf(release, 'Ready')?.reason === stage.reason
          : !release;
      const left = names.filter((name) => !isExcused(name) && !isDone(releases.get(name)));
      late = left.map((name) => [name, conditionOf(releases.get(name), 'Ready')]);
      return left.length === 0;
    },
    () => `the end of ${stage.title}: ${JSON.stringify(late)}`,
    PATIENCE_MS,
  );
}

export async function uidsIn(scene: Scene) {
  return new Map((await scene.list('ConfigMap')).map(({ metadata }) => [metadata.name, metadata.uid]));
}

/**
 * Checks the end of a stage in each lane: the exact history, no object lost, leaked or recreated, and no hook run twice.
 * `lanes` says what each release met, and `requests` are all that were made in the stage.
 */
export async function checkEnd(scene: Scene, stage: Stage, lanes: Map<string, string>, uids, requests: ApiRequest[]) {
  const [records, configMaps, jobs, pods] = await Promise.all(
    ['Secret', 'ConfigMap', 'Job', 'Pod'].map((kind) => scene.list(kind)),
  );
  const deleted = requests.filter(({ method }) => method === 'DELETE').map(({ path }) => path.split('/').at(-1));
  for (const [name, met] of lanes) {
    const isOwn = ({ metadata }) => metadata.name.includes(name);
    const objects = configMaps.filter(isOwn);
    const end = {
      history: Object.fromEntries(
        records.filter(isOwn).map(({ metadata: { labels } }) => [labels.version, labels.status]),
      ),
      objects: Object.fromEntries(objects.map(({ metadata, data }) => [metadata.name.split('-')[1], data.value])),
      hooks: scene.startedPods(name).map((pod) => pod.split('-')[1]),
      recreated: objects
        .map(({ metadata }) => metadata)
        .filter(({ name, uid }) => deleted.includes(name) || (uids.get(name) ?? uid) !== uid),
      // A Job's own pod is left to the garbage collector.
      hookObjects: [...jobs, ...pods].filter((task) => isOwn(task) && !task.metadata.ownerReferences).length,
    };
    const { history, hooks } = stage;
    expect(end, `${stage.title} of ${name}, with ${met}`).to.eql({
      history,
      objects: stage.objects,
      hooks,
      recreated: [],
      hookObjects: 0,
    });
  }
}
