import { dig, digestOf } from '../../../api/json.js';
import { matchesLabels } from '../../../api/label-selector.js';
import { secretFree } from '../../../api/masked.js';
import type { HelmRelease } from '../../../api/release.js';
import type { HelmReleaseSet } from '../../../api/set.js';
import type { DiscoveredKind, Target } from '../../../fleet/targets.js';
import type { Path } from '../../../values/paths.js';
import { type Member, memberOf } from '../../diff/sets/alike.js';
import type { Remark } from '../findings.js';
import type { Guess } from '../inputs.js';
import { Written } from '../written.js';

/** An object that a set would discover if the cluster had it. */
export interface Example {
  kind: DiscoveredKind;
  labels: Record<string, string>;
  /** It is only there to try an override that no other target gets. */
  isForOverride: boolean;
}

const TEMPLATE: Path = ['spec', 'template', 'spec'];

/** The HelmRelease that a set of the files gives one target. */
export class Child extends Written<HelmRelease> {
  /** They are told as the set's, so `errors` stays empty. */
  readonly refusals: Remark[] = [];
  /** Set for a stand-in. */
  readonly example: Example | undefined;

  constructor(
    private readonly set: Written<HelmReleaseSet>,
    readonly target: Target,
    release: HelmRelease,
    standIn?: { example: Example; guess: Guess },
  ) {
    super(set.manifest, release, standIn?.guess);
    this.example = standIn?.example;
  }

  override get name(): string {
    return this.example ? `${this.set.name}, target ${this.member.label}` : super.name;
  }

  get member(): Member {
    const member = memberOf(this.target.name, this.resource);
    if (!this.example) return member;
    const labels = Object.entries(this.example.labels).map(([key, value]) => `${key}=${value}`);
    return { ...member, label: `<a ${this.example.kind}${labels.length > 0 ? ` with ${labels.sort()}` : ''}>` };
  }

  /** Equal for two children of one set that render alike. Without a cluster, it makes no difference which is meant. */
  get renderKey(): string {
    return digestOf([{ ...this.resource.spec, kubeConfig: undefined }, this.guess]);
  }

  override async refuse(path: Path, message: string): Promise<void> {
    this.refusals.push({ severity: 'error', path, message: secretFree(message) });
  }

  /** Where the set has what the HelmRelease has at this path. */
  pathInSet([top, field, ...rest]: Path): Path {
    if (top !== 'spec' || field === undefined) return ['spec', 'targets', this.target.entry];
    const { template, overrides = [], setFromTarget = [] } = this.set.resource.spec;
    const own = [...overrides.entries()].filter(([, { selector }]) => matchesLabels(selector, this.target.labels));
    if (field === 'values' && rest.length > 0) {
      const last = own.findLast(([, { values }]) => dig(values, ...rest) !== undefined);
      if (last) return ['spec', 'overrides', last[0], 'values', ...rest];
    }
    if (field !== 'set') return [...TEMPLATE, field, ...rest];
    const settings = [
      ...setFromTarget.map((_, index) => ['spec', 'setFromTarget', index]),
      ...(template.spec.set ?? []).map((_, index) => [...TEMPLATE, 'set', index]),
      ...own.flatMap(([at, { set = [] }]) => set.map((_, index) => ['spec', 'overrides', at, 'set', index])),
    ];
    return settings[Number(rest[0])] ?? TEMPLATE;
  }
}

/** For the children of one set: those that render alike share one run of `work`. */
export function oncePerRender<T>(work: (child: Child) => Promise<T>): (child: Child) => Promise<T> {
  const results = new Map<string, Promise<T>>();
  return (child) => {
    const key = child.renderKey;
    const result = results.get(key) ?? work(child);
    results.set(key, result);
    return result;
  };
}
