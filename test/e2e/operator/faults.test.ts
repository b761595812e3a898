import { expect } from 'chai';
import { allSettled } from '../../../src/kube/timing.js';
import {
  ADOPTED_LIFE,
  checkEnd,
  laneName,
  laneOf,
  MANAGED_LIFE,
  reach,
  type Stage,
  shapeOf,
  uidsIn,
  writeChart,
} from '../../support/release-lives.js';
import { inScene, type Scene } from '../../support/scene.js';
import { type ApiFault, type ApiProxy, type ApiRequest, proxyFor } from '../../support/servers/api-proxy.js';
import { eventually } from '../../support/wait.js';

/** A request's place in a stage, such as `PUT …/secrets/sh.helm.release.v1.NAME.v2 #3`. */
function placeCounter() {
  const counts = new Map<string, number>();
  return (request: ApiRequest) => {
    const key = `${laneOf(request)}${shapeOf(request)}`;
    counts.set(key, (counts.get(key) ?? 0) + 1);
    return `${shapeOf(request)} #${counts.get(key)}`;
  };
}

/**
 * Progress is reported only if a step takes its time, so not every lane gets to a later status write. Any Event may be
 * such a report, or a late one of the stage before.
 */
const dependsOnTiming = (place: string) => /\/status #(?!1$)|\/events #/.test(place);

async function startBehindProxy(scene: Scene) {
  const proxy = await proxyFor(scene);
  await scene.start({ connection: proxy.connection });
  return proxy;
}

/** The writes and dry runs that each stage makes for its release when nothing goes wrong. */
function rehearse(life: Stage[]) {
  return inScene(async (scene) => {
    await writeChart(scene);
    const proxy = await startBehindProxy(scene);
    const name = laneName(0);
    const stages = [];
    for (const stage of life) {
      await stage.prepare?.(scene, name);
      const from = proxy.requests.length;
      await stage.begin(scene, name);
      await reach(scene, stage, [name]);
      const placeOf = placeCounter();
      const requests = proxy.requests.slice(from).filter((request) => laneOf(request) && request.method !== 'GET');
      stages.push(requests.map((request) => ({ place: placeOf(request), isWrite: request.isWrite })));
    }
    return stages;
  }, false);
}

/**
 * Gives each lane the fault at its own place. A held request is where the operator dies for that release: nothing
 * more that it sends about the release gets through.
 */
function arm(proxy: ApiProxy, targets: Map<string, string>, fault: ApiFault) {
  const hits = new Map<string, ApiRequest>();
  const placeOf = placeCounter();
  proxy.intercept = (request) => {
    const lane = laneOf(request);
    if (hits.has(lane)) return isFatal(fault) ? 'drop-request' : undefined;
    if (!lane || placeOf(request) !== targets.get(lane)) return undefined;
    hits.set(lane, request);
    return fault;
  };
  return hits;
}

const isFatal = (fault: ApiFault) => fault === 'hold-request' || fault === 'hold-reply';

/** Takes one release through the life for each place of its longest stage. */
async function liveThrough(scene: Scene, life: Stage[], places: string[][], fault: ApiFault) {
  await writeChart(scene);
  let proxy = await startBehindProxy(scene);
  for (const [index, stage] of life.entries()) {
    const count = Math.max(...places.slice(index).map((each) => each.length));
    const names = Array.from({ length: count }, (_, lane) => laneName(lane));
    const targets = new Map(places[index].map((place, lane) => [names[lane], place]));
    await Promise.all(names.map((name) => stage.prepare?.(scene, name)));
    const uids = await uidsIn(scene);
    const requests = proxy.requests;
    requests.length = 0;
    const hits = arm(proxy, targets, fault);
    await Promise.all(names.map((name) => stage.begin(scene, name)));
    const missed = () => [...targets].filter(([name, place]) => !hits.has(name) && !dependsOnTiming(place));
    const untilAllMet = () =>
      eventually(
        () => missed().length === 0,
        () => `${fault} at these requests of ${stage.title}: ${JSON.stringify(missed())}`,
      );
    if (isFatal(fault)) {
      await reach(scene, stage, names, (name) => hits.has(name));
      await untilAllMet();
      await eventually(() => fault === 'hold-request' || [...hits.values()].every((request) => request.code));
      await proxy.close();
      proxy = await startBehindProxy(scene);
    }
    await reach(scene, stage, names);
    await untilAllMet();
    const met = new Map(names.map((name) => [name, hits.has(name) ? `${fault} at ${targets.get(name)}` : 'no fault']));
    await checkEnd(scene, stage, met, uids, [...requests, ...proxy.requests]);
    expect(missed(), `requests of ${stage.title} that met no ${fault}`).to.eql([]);
    expect(hits.size, `faults in ${stage.title}`).to.be.above(targets.size / 2);
  }
}

/**
 * One release meets the fault at the first try of every request of its own that `applies`. Discovery, the shared watches
 * and most of what helm asks name no release, and each of those meets it once.
 */
async function failFirstTries(scene: Scene, fault: ApiFault, applies: (request: ApiRequest) => boolean) {
  await writeChart(scene);
  const proxy = await proxyFor(scene);
  proxy.retryAfterSeconds = 0;
  const failed = new Set<string>();
  const toBeRepeated = new Set<string>();
  proxy.intercept = (request) => {
    const shape = shapeOf(request);
    const isShared = !laneOf(request) || request.isFromHelm;
    if (isShared ? failed.has(shape) : !applies(request) || toBeRepeated.delete(shape)) return undefined;
    failed.add(shape);
    if (!isShared) toBeRepeated.add(shape);
    return fault;
  };
  await scene.start({ connection: proxy.connection });
  for (const [lane, life] of [MANAGED_LIFE, ADOPTED_LIFE].entries()) {
    const name = laneName(lane);
    for (const stage of life) {
      await stage.prepare?.(scene, name);
      const uids = await uidsIn(scene);
      proxy.requests.length = 0;
      await stage.begin(scene, name);
      await reach(scene, stage, [name]);
      await checkEnd(scene, stage, new Map([[name, `${fault} at first tries`]]), uids, proxy.requests);
    }
  }
  expect([...failed].join('\n'))
    .to.match(/^helm GET/m)
    .and.match(/^WATCH .*secrets/m)
    .and.match(/^GET \/apis?\b/m);
}

describe('an install, an upgrade with hooks, a rollback, an adoption and an uninstall', function () {
  this.timeout(600_000);
  const LIVES = [MANAGED_LIFE, ADOPTED_LIFE];
  let rehearsals: { place: string; isWrite: boolean }[][][];

  before(async () => {
    rehearsals = await Promise.all(LIVES.map(rehearse));
  });

  const atEachWrite = (fault: ApiFault) =>
    LIVES.map((life, index) => {
      const places = rehearsals[index].map((stage) =>
        stage.filter(({ isWrite }) => isWrite || !isFatal(fault)).map(({ place }) => place),
      );
      return inScene((scene) => liveThrough(scene, life, places, fault), false);
    });

  it('converge when the operator dies just before, or just after, any write', () =>
    allSettled([...atEachWrite('hold-request'), ...atEachWrite('hold-reply')]));

  const isRead = ({ method }: ApiRequest) => method === 'GET';

  it('converge when any request is answered with a 500', () =>
    allSettled([...atEachWrite(500), inScene((scene) => failFirstTries(scene, 500, isRead), false)]));

  it('converge when any request loses its reply', () =>
    allSettled([...atEachWrite('drop-reply'), inScene((scene) => failFirstTries(scene, 'drop-reply', isRead), false)]));

  it('converge when every request is first answered with a 429', () =>
    inScene((scene) => failFirstTries(scene, 429, () => true), false));
});
