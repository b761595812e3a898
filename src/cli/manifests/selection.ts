import type { Metadata } from '../../api/metadata.js';
import { API_VERSION } from '../../api/release.js';
import { SET_LABEL } from '../../api/set.js';

type Resource = { metadata: Metadata };

/** What a command's argument picks from the files: all, `set/NAME`, or one HelmRelease, which a set may make. */
export class Selection {
  readonly setName: string | undefined;
  readonly #releaseName: string | undefined;
  readonly #isWrittenOut: boolean;

  /** A name that one of `releases` has is not looked for in the sets. */
  constructor(argument: string | undefined, releases: readonly Resource[]) {
    this.setName = /^set\/(.*)/.exec(argument ?? '')?.[1];
    this.#releaseName = this.setName === undefined ? argument : undefined;
    this.#isWrittenOut = releases.some(({ metadata }) => metadata.name === argument);
  }

  get isOneRelease(): boolean {
    return this.#releaseName !== undefined;
  }

  get description(): string {
    if (this.setName !== undefined) return `HelmReleaseSet ${this.setName}`;
    return this.isOneRelease ? `HelmRelease ${this.#releaseName}` : 'HelmRelease';
  }

  hasRelease({ metadata }: Resource): boolean {
    return this.setName === undefined && (this.#releaseName ?? metadata.name) === metadata.name;
  }

  /** Whether the set must be expanded to tell. */
  mayHaveChildOf({ metadata: { name } }: Resource): boolean {
    if (this.#releaseName === undefined) return (this.setName ?? name) === name;
    return !this.#isWrittenOut && this.#releaseName.startsWith(`${name}-`);
  }

  /** For a HelmRelease that a set makes. */
  hasChild(child: Resource): boolean {
    return this.setName === undefined ? this.hasRelease(child) : child.metadata.labels?.[SET_LABEL] === this.setName;
  }

  notInFiles(): Error {
    const hint = this.isOneRelease ? '; for a set, write set/NAME' : '';
    return new Error(`the files hold no ${this.description} of ${API_VERSION}${hint}`);
  }
}
