import type { Fields, Json } from '../fields.js';
import {
  commonHandEdits,
  type HandEdit,
  HOOK_EVENTS,
  METADATA_OPTIONS,
  metadata,
  type Subject,
  templated,
} from './subject.js';

const VERSIONS: Record<string, { listed: string[]; served: string[]; storage: string }> = {
  v1: { listed: ['v1'], served: ['v1'], storage: 'v1' },
  'v2-served': { listed: ['v1', 'v2'], served: ['v1', 'v2'], storage: 'v1' },
  'v2-stored': { listed: ['v1', 'v2'], served: ['v1', 'v2'], storage: 'v2' },
  'v1-retired': { listed: ['v1', 'v2'], served: ['v2'], storage: 'v2' },
};

/** The versions whose schema has `colour`. */
const COLOURED: Record<string, string[]> = { nowhere: [], 'in-v2': ['v2'], everywhere: ['v1', 'v2'] };

const SPECS: Record<string, Fields | undefined> = {
  size: { size: 's' },
  'size,colour': { size: 's', colour: 'red' },
  'size,empty-bundle': { size: 'm', caBundle: '' },
  'size,tags': { size: 'm', tags: ['a', 'b'] },
  absent: undefined,
};

function schema(hasColour: boolean): Fields {
  const text = () => ({ type: 'string' });
  const properties = {
    size: text(),
    caBundle: text(),
    owner: text(),
    tags: { type: 'array', items: text() },
    colour: hasColour ? text() : undefined,
  };
  return { openAPIV3Schema: { type: 'object', properties: { spec: { type: 'object', properties } } } };
}

const edit = (field: string, value?: Json): HandEdit => ({
  role: 'widget',
  near: 'widget.spec',
  action: { path: ['spec', field], value },
});

export const widgets: Subject = {
  knobs: {
    'crd.place': ['crds', 'templates', 'hook'],
    'crd.versions': Object.keys(VERSIONS),
    'crd.colour': Object.keys(COLOURED),
    'widget.spec': Object.keys(SPECS),
    'widget.metadata': METADATA_OPTIONS,
  },
  objects(choices) {
    const { listed, served, storage } = VERSIONS[choices['crd.versions']];
    const versions = listed.map((name) => ({
      name,
      served: served.includes(name),
      storage: name === storage,
      schema: schema(COLOURED[choices['crd.colour']].includes(name)),
    }));
    const place = choices['crd.place'];
    const annotations = place === 'hook' ? { 'helm.sh/hook': HOOK_EVENTS['pre-hook'] } : undefined;
    const definition = {
      apiVersion: 'apiextensions.k8s.io/v1',
      kind: 'CustomResourceDefinition',
      metadata: { name: 'widgets.RELEASE.example.com', annotations },
      spec: {
        group: 'RELEASE.example.com',
        scope: 'Namespaced',
        names: { kind: 'Widget', plural: 'widgets' },
        versions,
      },
    };
    const spec = SPECS[choices['widget.spec']];
    const widget = {
      apiVersion: `RELEASE.example.com/${served.at(-1)}`,
      kind: 'Widget',
      metadata: metadata('widget', choices['widget.metadata']),
      spec,
    };
    return [
      { role: 'crd', file: `${place === 'crds' ? 'crds' : 'templates'}/widgets.yaml`, manifest: definition },
      // Helm cannot install a resource unless its CRD is in crds/.
      place === 'crds' && spec !== undefined && templated('widget', widget),
    ];
  },
  handEdits: {
    ...commonHandEdits('widget', 'widget.spec'),
    'widget: set size': edit('size', 'xl'),
    'widget: remove size': edit('size'),
    'widget: set caBundle': edit('caBundle', 'by-hand'),
    'widget: set tags': edit('tags', ['by-hand']),
    'widget: add owner': edit('owner', 'by-hand'),
  },
};
