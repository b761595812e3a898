import type { JsonObject } from '../../api/json.js';
import type { RepositorySpec } from '../../api/repository.js';
import type { Spec } from '../../api/spec.js';
import type { Release } from '../../helm/records/release.js';
import type { SecretData } from '../../source/types.js';
import type { Path } from '../../values/paths.js';

/** A Secret that a source needs, made from a login that the cluster does not hold. */
export interface SourceSecret {
  namespace: string;
  name: string;
  data: SecretData;
}

/** What an import is about to print for one release. */
export interface Draft {
  name: string;
  namespace: string;
  labels?: Record<string, string> | undefined;
  /** Where the records are, if not in the target namespace. */
  recordsIn: string | undefined;
  spec: Spec;
  values: JsonObject;
  /** The paths in `values` that are left to `reusePaths`. */
  withheld: Path[];
  /** The revision at which it is held, since its spec is one that was rolled back from. */
  heldAt?: number;
  /** A HelmRepository that `spec.chart` names. Other releases may share it. */
  repository?: { namespace: string; name: string; spec: RepositorySpec } | undefined;
  sourceSecrets: SourceSecret[];
}

/** What is said about one release, on standard error. */
export class Findings {
  /** What would not stay as it is. With any, the release is printed only under `--allow-changes`. */
  readonly changes: string[] = [];
  /** What to act on. */
  readonly warnings: string[] = [];
  /** What is worth knowing and needs no action. */
  readonly notes: string[] = [];
}

/** What Helm's records hold of a release. */
export interface StoredRelease {
  /** The last deployed revision, or else the newest. */
  release: Release;
  isDeployed: boolean;
  /** The failed revision before `release`, if that is a rollback from it. */
  undone: Release | undefined;
}

/** A draft that is yet to be proved. */
export interface Candidate {
  draft: Draft;
  /** Undefined if it was never installed. */
  stored: StoredRelease | undefined;
  /** Whether a program that the draft knows nothing of has changed the rendered objects. A record does not say. */
  postRenderer: 'none' | 'possible' | 'known';
  /** Whether a text that post-rendering has brought into the objects is secret by its origin. */
  isSecretInPatch?: ((text: string) => boolean) | undefined;
}

/** Leaves out a release that is not to be moved, which is no error unless it was asked for by name. */
export class NotToMove extends Error {}

/** One tool's releases. */
export interface WayIn {
  releases: {
    /** `namespace/name`. */
    subject: string;
    /** Throws to leave the release out. */
    convert(findings: Findings): Promise<Candidate>;
  }[];
  /** What to do, in order, to move the releases with these subjects. Each step is a sentence and its commands. */
  steps(subjects: readonly string[]): string[][];
}
