import type { Fields, Json, Manifest, Path } from '../fields.js';

/** The option that a chart has for each knob. */
export type Choices = Record<string, string>;

export interface ChartObject {
  /** What the object is for. It stays the same when the object is renamed or moved. */
  role: string;
  /** Below the chart's root. */
  file: string;
  /** With the placeholders that `Site` fills in. */
  manifest: Manifest;
}

export interface FieldEdit {
  path: Path;
  /** Undefined removes the field. */
  value?: Json;
  /** What is removed with it, since the server takes only one of them. */
  displaces?: Path[];
  /** Written under a controller's name, and not kubectl's. */
  byController?: boolean;
}

export interface HandEdit {
  /** Of the object that is edited. */
  role: string;
  /** The knob that sets the same fields, or their neighbours. */
  near: string;
  action: FieldEdit | { scaleTo: number } | 'replace' | 'delete';
}

/** A few related objects, with the ways in which a chart's author and a person with kubectl change them. */
export interface Subject {
  /** The options of each knob, the plainest first. Helm must be able to install every combination. */
  knobs: Record<string, string[]>;
  objects(choices: Choices): (ChartObject | false)[];
  handEdits: Record<string, HandEdit>;
}

export const HOOK_EVENTS = {
  'pre-hook': 'pre-install,pre-upgrade,pre-rollback',
  'post-hook': 'post-install,post-upgrade,post-rollback',
};

const METADATA: Record<string, Fields> = {
  none: {},
  label: { labels: { tier: 'front' } },
  annotation: { annotations: { 'example.com/note': 'one' } },
  both: { labels: { tier: 'back', track: 'stable' }, annotations: { 'example.com/note': 'two' } },
};

export const METADATA_OPTIONS = Object.keys(METADATA);

export const metadata = (name: string, option = 'none'): Manifest['metadata'] => ({
  name: `RELEASE-${name}`,
  ...structuredClone(METADATA[option]),
});

export const templated = (role: string, manifest: Manifest, file = role): ChartObject => ({
  role,
  file: `templates/${file}.yaml`,
  manifest,
});

/** What can be done to an object of any kind. The subject must have the knob `ROLE.metadata`. */
export function commonHandEdits(role: string, near: string): Record<string, HandEdit> {
  const inMetadata = (path: Path, value?: string): HandEdit => ({
    role,
    near: `${role}.metadata`,
    action: { path: ['metadata', ...path], value },
  });
  return {
    [`${role}: set label tier`]: inMetadata(['labels', 'tier'], 'by-hand'),
    [`${role}: remove label tier`]: inMetadata(['labels', 'tier']),
    [`${role}: set annotation note`]: inMetadata(['annotations', 'example.com/note'], 'by-hand'),
    [`${role}: add annotation owner`]: inMetadata(['annotations', 'example.com/owner'], 'by-hand'),
    [`${role}: replace`]: { role, near, action: 'replace' },
    [`${role}: delete`]: { role, near, action: 'delete' },
  };
}
