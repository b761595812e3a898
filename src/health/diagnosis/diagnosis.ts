import type { Problem } from '../../api/failure.js';
import { sameJson } from '../../api/json.js';
import { describe, EVENTS, isKind, PODS, type Resource } from '../../kube/objects.js';
import { timerDelay } from '../../kube/timing.js';
import { problemWith } from '../../objects/problems.js';
import type { DiagnosisAccess, ReleaseAccess } from '../access.js';
import { isWorkload, type UnreadyObject } from '../readiness/verdicts.js';
import { type Causes, diagnose, NO_CAUSES } from './causes.js';
import { withoutPodName } from './events.js';
import { LogTails } from './log-tails.js';
import { neverStarted } from './pod-problems.js';
import { isSymptom } from './pod-waits.js';

/** Most objects are ready sooner than this, and then cost no read and no watch of pods. */
const DELAY_MS = 1000;
/** In a crowd of rollouts even sound objects take longer, and reading their pods would slow them further. */
const CROWDED_DELAY_MS = 10_000;
const MAX_DIAGNOSED = 10;
/** Generated names keep at least this much of their owner's. */
const SHARED_PREFIX = 45;

function isSet({ ref }: UnreadyObject): boolean {
  return isKind(ref, 'StatefulSet.apps');
}

/** What blocks comes first, then what may only be waiting for it, and last a mere count of pods. */
function rankOf(problem: Problem): number {
  return problem.reason === 'NotReady' ? 2 : Number(isSymptom(problem));
}

/** Keeps the causes behind a set of blockers current, by watching the pods and warnings that bear their names. */
export class Diagnosis {
  readonly #causes = new Map<string, Causes>();
  readonly #subscriptions = new Map<string, { close(): void }>();
  readonly #tails = new LogTails();
  /** Nothing tells of a log that grows. */
  #rereading: NodeJS.Timeout | undefined;
  #focus: { access: DiagnosisAccess; blockers: readonly UnreadyObject[] } | undefined;
  #due: { timer: NodeJS.Timeout; among: Set<object> } | undefined;
  #running: Promise<void> = Promise.resolve();

  constructor(
    private readonly onChange: () => void,
    private readonly isCrowded?: () => boolean,
  ) {}

  /** The best that is known now, the likeliest cause first. It calls `onChange` when it knows better. */
  explain(access: DiagnosisAccess, blockers: readonly UnreadyObject[]): Problem[] {
    const changed = !sameJson(blockers, this.#focus?.blockers);
    this.#focus = { access, blockers };
    if (changed) this.#schedule();
    const foundFor = ({ id }: UnreadyObject): Problem[] => this.#causes.get(id)?.problems ?? [];
    const plain = blockers.flatMap((blocker) => {
      const own = problemWith(blocker.ref, { ...blocker.verdict, message: withoutPodName(blocker.verdict.message) });
      // That some of its pods are starting does not explain why others cannot be created.
      const isExplained = foundFor(blocker).some((found) => !isSymptom(found) || !neverStarted(own));
      return isExplained ? [] : [own];
    });
    const all = [...blockers.flatMap(foundFor), ...plain].sort((a, b) => rankOf(a) - rankOf(b));
    // A claim blocks by itself and again through the pods that wait for it.
    return [...new Map(all.map((problem) => [`${describe(problem)} ${problem.reason}`, problem])).values()];
  }

  /** Whether all that is known of a blocker is that its pods are starting, as after a scale-up or a restart. */
  isStarting({ id, ref, verdict }: UnreadyObject): boolean {
    const isCounting = verdict.state === 'waiting' && verdict.reason === 'NotReady';
    return isWorkload(ref) && isCounting && !this.#causes.get(id)?.isFault;
  }

  /** Looks now. It never throws: without a diagnosis, the blocker's own message stands. */
  diagnose(): Promise<void> {
    this.#running = this.#running.then(() => this.#diagnose()).catch(() => {});
    return this.#running;
  }

  stop(): void {
    this.#unschedule();
    clearTimeout(this.#rereading);
    for (const subscription of this.#subscriptions.values()) subscription.close();
    this.#focus = undefined;
    this.#subscriptions.clear();
    this.#causes.clear();
    this.#tails.clear();
  }

  #schedule(waitedMs = DELAY_MS): void {
    if (this.#due || !this.#focus) return;
    const { cluster } = this.#focus.access;
    const timer = setTimeout(() => {
      const isCrowded = cluster.isCrowded || this.isCrowded?.();
      this.#unschedule();
      if (isCrowded && waitedMs < CROWDED_DELAY_MS) this.#schedule(waitedMs + DELAY_MS);
      else void this.diagnose();
    }, DELAY_MS);
    this.#due = { timer, among: cluster.dueDiagnoses.add(this) };
  }

  #unschedule(): void {
    clearTimeout(this.#due?.timer);
    this.#due?.among.delete(this);
    this.#due = undefined;
  }

  async #diagnose(): Promise<void> {
    if (!this.#focus) return;
    const { access, blockers } = this.#focus;
    // A set's stuck pod is replaced only once it is found, and what waits for that set may fill the first places.
    const asked = blockers.filter((blocker, index) => index < MAX_DIAGNOSED || isSet(blocker));
    for (const blocker of asked) {
      // A new template leaves a set's pod stuck without any change to the pod or to the set's verdict.
      for (const resource of isSet(blocker) ? [PODS, EVENTS, blocker.resource] : [PODS, EVENTS])
        this.#watch(access, resource, blocker.ref.namespace);
    }
    this.#tails.trim();
    const start = Date.now();
    const found = await Promise.all(
      asked.map((blocker) => diagnose(access, blocker, this.#tails).catch(() => this.#causes.get(blocker.id))),
    );
    if (!this.#focus) return;
    const staleAt = this.#tails.nextStaleAfter(start);
    clearTimeout(this.#rereading);
    if (staleAt) this.#rereading = setTimeout(() => this.#schedule(), timerDelay(staleAt - Date.now()));
    const before = [...this.#causes];
    this.#causes.clear();
    for (const [index, { id }] of asked.entries()) this.#causes.set(id, found[index] ?? NO_CAUSES);
    if (!sameJson(before, [...this.#causes])) this.onChange();
  }

  #watch({ cluster }: ReleaseAccess, resource: Resource, namespace: string | undefined): void {
    const key = `${namespace}/${resource.kind}`;
    if (!namespace || this.#subscriptions.has(key)) return;
    const onEvent = (name?: string): void => {
      const concerns = ({ ref }: UnreadyObject): boolean => name?.includes(ref.name.slice(0, SHARED_PREFIX)) ?? true;
      if (this.#focus?.blockers.some(concerns)) this.#schedule();
    };
    this.#subscriptions.set(key, cluster.watches.subscribe(resource, namespace, { all: true }, onEvent));
  }
}
