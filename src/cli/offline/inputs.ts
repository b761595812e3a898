/** A release's chart request and values, by the operator's own code, with the files in place of the cluster. */
import { Failure, isWaiting } from '../../api/failure.js';
import type { HelmRelease } from '../../api/release.js';
import type { Spec, ValuesSource } from '../../api/spec.js';
import { Cluster } from '../../health/cluster.js';
import { KubeClient } from '../../kube/client.js';
import { describe, isKind, type KubeObject, SECRETS } from '../../kube/objects.js';
import { chartRequestOf } from '../../release/inputs/chart-request.js';
import { learningLogins } from '../../release/inputs/logins.js';
import type { Identity, ReadReference } from '../../release/inputs/references.js';
import { type FileLayer, fileLayer, valuesFilesIn } from '../../release/inputs/values-files.js';
import { type ValuesContext, valueLayers } from '../../release/inputs/values-from.js';
import type { ChartRequest, OpenChart } from '../../source/types.js';
import type { Path } from '../../values/paths.js';
import type { Redactor } from '../../values/redactor.js';
import { asStored, type FindManifest, type Named } from '../manifests/find.js';
import type { OfflineTools } from './tools.js';

/** Something that the operator will have and the files don't, which makes an answer partial. */
export interface Gap {
  of: 'values' | 'login' | 'cluster';
  /** In the HelmRelease. */
  path: Path;
  text: string;
}

/** Marks the release of a target that is made up, in place of those that only the cluster has. */
export interface Guess {
  /** Whether a real target may get other values, so that a failed render proves nothing. */
  mayDiffer: boolean;
  /** The paths in `set` whose values could not be worked out, and are `STAND_IN`. */
  unknown: string[];
}

/** For a single value that only the cluster has, so that a chart which requires one still renders. */
export const STAND_IN = 'from-the-cluster';

/** Any request fails before it is sent. */
function nobody(): Identity {
  const credentials = (): Promise<never> => Promise.reject(new Error('this command has no cluster to ask'));
  const client = new KubeClient({ server: 'https://localhost', credentials });
  return { client, cluster: new Cluster(client, { namespaced: false, onWatchError() {} }), user: undefined };
}

const NOBODY = nobody();

function isGap(error: unknown): error is Failure {
  return error instanceof Failure && isWaiting(error.reason);
}

export class FileInputs {
  readonly gaps: Gap[] = [];
  /** Every object that was looked for, as the files have it. */
  readonly consulted: (KubeObject | undefined)[] = [];
  /** The sources of values that the release cannot do without, and of which there is no trace. */
  readonly absent: Named[] = [];
  readonly context: ValuesContext;

  constructor(
    private readonly tools: OfflineTools,
    private readonly find: FindManifest,
    private readonly resource: HelmRelease,
    redactor: Redactor,
  ) {
    const read: ReadReference = async (_as, type, namespace, name) => {
      const { object, encrypted, isForbidden, secrets } = find({ ...type, namespace, name }) ?? {};
      this.consulted.push(object);
      redactor.addValues(secrets);
      return object && !encrypted && !isForbidden ? asStored(object) : undefined;
    };
    this.context = { read, redactor, home: NOBODY, operator: NOBODY, decryptor: tools.newDecryptor(), lookAgain() {} };
  }

  /** Throws a `Failure` if the files don't say where the chart is. Without its login, the source is asked with none. */
  request(): Promise<ChartRequest> {
    const { spec, metadata } = this.resource;
    const readLogin = learningLogins(this.context.read, this.context.redactor);
    const read: ReadReference = async (as, type, namespace, name) => {
      const found = await readLogin(as, type, namespace, name);
      if (found || !isKind(type, 'Secret')) return found;
      this.#noteMissing('login', ['spec', 'chart'], { ...type, namespace, name }, 'so the chart is fetched without it');
      return { apiVersion: 'v1', kind: 'Secret', metadata: { name } };
    };
    const keys = spec.chart.verify?.secretRef && {
      ...SECRETS,
      ...spec.chart.verify.secretRef,
      namespace: metadata.namespace,
    };
    const lacksKeys = keys && !this.#has(keys);
    if (lacksKeys) this.#noteMissing('cluster', ['spec', 'chart', 'verify'], keys, 'so the signature is not checked');
    return chartRequestOf(this.#with({ chart: { ...spec.chart, ...(lacksKeys && { verify: undefined }) } }), {
      ...this.context,
      read,
      multiTenant: false,
      loginTo: (provider) =>
        this.tools.clouds.loginTo(provider, {
          mayUseOwn: true,
          account: () => Promise.reject(new Failure('ReferenceNotFound', `Waiting for a login to ${provider}`)),
        }),
    });
  }

  /** The resource with only those values that can be had here. */
  async readable(): Promise<HelmRelease> {
    const { valuesFrom = [], set = [], reuseValues, reusePaths = [] } = this.resource.spec;
    const [kept, standIns]: [ValuesSource[], string[]] = [[], [...reusePaths]];
    for (const [index, source] of valuesFrom.entries()) {
      const lack = await this.#lackOf(source);
      if (!lack) kept.push(source);
      else {
        const isPlaced = source.targetPath && !source.optional;
        if (isPlaced) standIns.push(source.targetPath ?? '');
        const instead = isPlaced ? `${STAND_IN} stands for ${source.targetPath}` : 'its values are left out';
        this.gaps.push({ of: 'values', path: ['spec', 'valuesFrom', index], text: `${lack}, so ${instead}` });
      }
    }
    if (reuseValues || reusePaths.length > 0) {
      const text = 'Only the cluster has the values that it reuses';
      this.gaps.push({ of: 'values', path: ['spec', reuseValues ? 'reuseValues' : 'reusePaths'], text });
    }
    const placed = standIns.map((path) => ({ path, value: STAND_IN }));
    return this.#with({ valuesFrom: kept, set: [...placed, ...set], reuseValues: undefined, reusePaths: undefined });
  }

  /** One for each entry of `chart.valuesFiles`. */
  async fileLayers(chart: OpenChart): Promise<FileLayer[]> {
    const layers: FileLayer[] = [];
    for (const [index, file] of (await valuesFilesIn(chart, this.resource.spec.chart.valuesFiles ?? [])).entries()) {
      try {
        layers.push(await fileLayer(file, this.resource, this.context));
      } catch (error) {
        if (!isGap(error)) throw error;
        const text = `${file.origin} is encrypted, and SOPS_AGE_KEY_FILE is not set, so its values are left out`;
        this.gaps.push({ of: 'values', path: ['spec', 'chart', 'valuesFiles', index], text });
        layers.push({ merge: {} });
      }
    }
    return layers;
  }

  /** Why a source of values can't be read here. Throws if it is there and at fault. */
  async #lackOf(source: ValuesSource): Promise<string | undefined> {
    const { apiVersion = 'v1', kind, name, namespace = this.resource.metadata.namespace } = source;
    const named = { apiVersion, kind, namespace, name };
    if (!isKind(named, 'Secret', 'ConfigMap'))
      return `Only the cluster can tell ${source.fieldPath} of ${describe(named)}`;
    if (!source.optional && !this.find(named)) this.absent.push(named);
    if (!this.#has(named)) return this.#whyMissing(named);
    try {
      await valueLayers(this.#with({ valuesFrom: [source], values: undefined, set: undefined }), this.context);
      return undefined;
    } catch (error) {
      if (!isGap(error)) throw error;
      if (error.reason !== 'ValuesNotFound')
        return `${describe(named)} holds an encrypted file, and SOPS_AGE_KEY_FILE is not set`;
      throw new Failure('InvalidValues', error.message.replace(/^Waiting for/, 'the release would wait for ever for'));
    }
  }

  #has(named: Named): boolean {
    const found = this.find(named);
    this.consulted.push(found?.object);
    return Boolean(found && !found.encrypted && !found.isForbidden);
  }

  #whyMissing(named: Named): string {
    const { encrypted: why, isForbidden } = this.find(named) ?? {};
    if (isForbidden) return `You may not read ${describe(named)}`;
    return `${describe(named)} is ${why ? `encrypted, and ${why}` : 'not in the files'}`;
  }

  #noteMissing(of: Gap['of'], path: Path, named: Named, effect: string): void {
    this.gaps.push({ of, path, text: `${this.#whyMissing(named)}, ${effect}` });
  }

  #with(spec: Partial<Spec>): HelmRelease {
    return { ...this.resource, spec: { ...this.resource.spec, ...spec } };
  }
}
