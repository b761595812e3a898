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

const base64 = (text: string) => Buffer.from(text).toString('base64');

const dataEdit = (role: string, near: string, key: string, value?: string): HandEdit => ({
  role,
  near,
  action: { path: ['data', key], value },
});

const CONFIG_DATA: Record<string, Fields | undefined> = {
  'a,level': { a: 'x', level: 'info' },
  'a,other-level': { a: 'x', level: 'warn' },
  a: { a: 'x' },
  'a,b': { a: 'y', b: 'z' },
  none: undefined,
};

export const config: Subject = {
  knobs: {
    'config.data': Object.keys(CONFIG_DATA),
    'config.place': ['own-file', 'shared-file', 'renamed', 'absent', ...Object.keys(HOOK_EVENTS)],
    'config.metadata': METADATA_OPTIONS,
  },
  objects(choices) {
    const place = choices['config.place'];
    const meta = metadata(place === 'renamed' ? 'renamed' : 'config', choices['config.metadata']);
    if (HOOK_EVENTS[place]) meta.annotations = { ...(meta.annotations as Fields), 'helm.sh/hook': HOOK_EVENTS[place] };
    const manifest = { apiVersion: 'v1', kind: 'ConfigMap', metadata: meta, data: CONFIG_DATA[choices['config.data']] };
    return [place !== 'absent' && templated('config', manifest, place === 'shared-file' ? 'anchor' : 'config')];
  },
  handEdits: {
    ...commonHandEdits('config', 'config.place'),
    'config: set level': dataEdit('config', 'config.data', 'level', 'debug'),
    'config: set b': dataEdit('config', 'config.data', 'b', 'by-hand'),
    'config: add key': dataEdit('config', 'config.data', 'outside', 'by-hand'),
    'config: remove a': dataEdit('config', 'config.data', 'a'),
  },
};

const SECRET_KEYS: Record<string, Fields> = {
  data: { data: { user: base64('admin'), token: base64('first') } },
  'data-without-token': { data: { user: base64('admin') } },
  stringData: { stringData: { user: 'admin', token: 'second' } },
  'stringData-without-token': { stringData: { user: 'admin' } },
  mixed: { data: { user: base64('root') }, stringData: { token: 'first' } },
  'empty-token': { data: { user: base64('admin'), token: '' } },
};

export const secret: Subject = {
  knobs: { 'secret.keys': Object.keys(SECRET_KEYS), 'secret.metadata': METADATA_OPTIONS },
  objects: (choices) => [
    templated('secret', {
      apiVersion: 'v1',
      kind: 'Secret',
      metadata: metadata('secret', choices['secret.metadata']),
      ...SECRET_KEYS[choices['secret.keys']],
    }),
  ],
  handEdits: {
    ...commonHandEdits('secret', 'secret.keys'),
    'secret: set token': dataEdit('secret', 'secret.keys', 'token', base64('by-hand')),
    'secret: add key': dataEdit('secret', 'secret.keys', 'outside', base64('by-hand')),
    'secret: remove user': dataEdit('secret', 'secret.keys', 'user'),
  },
};

const rule = (resource: string, verbs: string[], group: string | null = '') => ({
  apiGroups: [group],
  resources: [resource],
  verbs,
});

const RULES: Record<string, Json | undefined> = {
  one: [rule('pods', ['get'])],
  two: [rule('pods', ['get', 'list']), rule('deployments', ['get'], 'apps')],
  'null-group': [rule('services', ['get'], null)],
  empty: [],
  none: undefined,
};

export const role: Subject = {
  knobs: { 'role.rules': Object.keys(RULES), 'role.metadata': METADATA_OPTIONS },
  objects: (choices) => [
    templated('role', {
      apiVersion: 'rbac.authorization.k8s.io/v1',
      kind: 'Role',
      metadata: metadata('role', choices['role.metadata']),
      rules: RULES[choices['role.rules']],
    }),
  ],
  handEdits: {
    ...commonHandEdits('role', 'role.rules'),
    'role: set rules': {
      role: 'role',
      near: 'role.rules',
      action: { path: ['rules'], value: [rule('events', ['get'])], byController: true },
    },
    'role: remove rules': { role: 'role', near: 'role.rules', action: { path: ['rules'] } },
  },
};
