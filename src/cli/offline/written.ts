import { Failure } from '../../api/failure.js';
import { secretFree } from '../../api/masked.js';
import type { HelmRelease } from '../../api/release.js';
import type { Spec } from '../../api/spec.js';
import { describe, type KubeObject } from '../../kube/objects.js';
import { checkResource } from '../../release/observe/check-resource.js';
import type { Path } from '../../values/paths.js';
import { type Manifest, placeOf } from '../manifests/manifest.js';
import { type Finding, finding, type Remark, type Severity } from './findings.js';
import type { Guess } from './inputs.js';

/** One of Windvane's resources, as the API server would store it. */
export class Written<T extends { kind: string; metadata: KubeObject['metadata'] } = KubeObject> {
  readonly errors: Finding[] = [];
  /** Whether some apply would store it, errors or not. Only then is its spec of the right form. */
  isStorable = true;

  constructor(
    readonly manifest: Manifest,
    readonly resource: T,
    readonly guess?: Guess,
  ) {}

  get name(): string {
    return describe({ ...this.resource.metadata, kind: this.resource.kind });
  }

  /** `message` may quote the spec, and nothing that was read or rendered. */
  async finding(severity: Severity, path: Path, message: string): Promise<Finding> {
    return finding(severity, await placeOf(this.manifest, path), this.name, secretFree(message));
  }

  placed(remarks: readonly Remark[]): Promise<Finding[]> {
    return Promise.all(remarks.map(({ severity, path, message }) => this.finding(severity, path, message)));
  }

  async refuse(path: Path, message: string): Promise<void> {
    this.errors.push(await this.finding('error', path, message));
  }
}

/** Each field is checked alone, to find every fault and its line. `written` has the release's spec at this path. */
export async function checkFields(written: Pick<Written, 'refuse'>, release: HelmRelease, at: Path): Promise<void> {
  for (const [field, value] of Object.entries(release.spec)) {
    try {
      await checkResource({ ...release, spec: { chart: release.spec.chart, [field]: value } as Spec });
    } catch (error) {
      if (!(error instanceof Failure)) throw error;
      await written.refuse([...at, field], error.message);
    }
  }
}
