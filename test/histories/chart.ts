import { dump } from 'js-yaml';
import { type Manifest, valueAt } from './fields.js';
import { services } from './subjects/services.js';
import { config, role, secret } from './subjects/settings.js';
import {
  type ChartObject,
  type Choices,
  type HandEdit,
  metadata,
  type Subject,
  templated,
} from './subjects/subject.js';
import { widgets } from './subjects/widgets.js';
import { workload } from './subjects/workload.js';

export const SUBJECTS: Record<string, Subject> = { config, secret, role, workload, services, widgets };

export const HAND_EDITS: Record<string, HandEdit> = Object.assign(
  {},
  ...Object.values(SUBJECTS).map(({ handEdits }) => handEdits),
);

const failingJob = (name: string, hook?: string): Manifest => ({
  apiVersion: 'batch/v1',
  kind: 'Job',
  metadata: { ...metadata(name), annotations: hook && { 'helm.sh/hook': hook } },
  spec: {
    backoffLimit: 0,
    template: { spec: { restartPolicy: 'Never', containers: [{ name: 'main', image: 'sim/crash:1' }] } },
  },
});

/** Objects that fail an upgrade, each at another stage. */
export const FLAWS = {
  job: failingJob('job'),
  'pre-hook': failingJob('pre-hook', 'pre-upgrade'),
  'post-hook': failingJob('post-hook', 'post-upgrade'),
  'invalid-object': { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('invalid'), data: { 'no key': '' } },
};
export type Flaw = keyof typeof FLAWS;

/** Helm refuses a release with no objects. */
const ANCHOR = templated('anchor', { apiVersion: 'v1', kind: 'ConfigMap', metadata: metadata('anchor') });

export const isHook = ({ manifest }: ChartObject) =>
  valueAt(manifest, ['metadata', 'annotations', 'helm.sh/hook']) !== undefined;

export const isInCrds = ({ file }: ChartObject) => file.startsWith('crds/');

const isCrdKnob = (knob: string) => knob.startsWith('crd.');

export const withoutCrdEdits = (edits: Choices): Choices =>
  Object.fromEntries(Object.entries(edits).filter(([knob]) => !isCrdKnob(knob)));

/** One version of a generated chart. */
export class Chart {
  readonly objects: ChartObject[];

  private constructor(
    readonly subjects: string[],
    readonly choices: Choices,
    flaw?: Flaw,
  ) {
    const objects = subjects.flatMap((name) => SUBJECTS[name].objects(choices));
    const all = [ANCHOR, ...objects, flaw && templated('flaw', FLAWS[flaw])].filter(Boolean);
    this.objects = JSON.parse(JSON.stringify(all));
  }

  static of(subjects: string[], choices: Choices) {
    const knobs = subjects.flatMap((name) => Object.entries(SUBJECTS[name].knobs));
    return new Chart(subjects, { ...Object.fromEntries(knobs.map(([knob, [plain]]) => [knob, plain])), ...choices });
  }

  edited(edits: Choices, flaw?: Flaw) {
    const choices = { ...this.choices, ...edits };
    // Kubernetes refuses a CRD that no longer lists a version in which resources were stored.
    if (edits['crd.versions'] === 'v1') choices['crd.versions'] = this.choices['crd.versions'];
    return new Chart(this.subjects, choices, flaw);
  }

  find(role: string) {
    return this.objects.find((object) => object.role === role);
  }

  hasCrdOf(other: Chart) {
    return Object.keys(this.choices).every((knob) => !isCrdKnob(knob) || this.choices[knob] === other.choices[knob]);
  }

  /** The text of each file but Chart.yaml, by path. */
  files(localize: (manifest: Manifest) => Manifest) {
    const files: Record<string, string> = {};
    for (const { file, manifest } of this.objects) files[file] = `${files[file] ?? ''}---\n${dump(localize(manifest))}`;
    return files;
  }
}
