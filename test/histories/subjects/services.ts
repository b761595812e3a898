import type { Fields, Json, Manifest, Path } from '../fields.js';
import { commonHandEdits, type HandEdit, METADATA_OPTIONS, metadata, type Subject, templated } from './subject.js';

const PORTS: Record<string, Fields[]> = {
  'http-80': [{ name: 'http', port: 80 }],
  'http-8080': [{ name: 'http', port: 8080 }],
  'web-80': [{ name: 'web', port: 80, targetPort: 8000 }],
  'http-80,https-443': [
    { name: 'http', port: 80 },
    { name: 'https', port: 443 },
  ],
};

/** Of the two Services. A port changes hands between any two options, but no two swap, which no order of writes can do. */
const NODE_PORTS = { none: [], '1,2': ['PORT1', 'PORT2'], '3,1': ['PORT3', 'PORT1'], '2,3': ['PORT2', 'PORT3'] };

const service = (meta: Manifest['metadata'], [first, ...others]: Fields[], nodePort: string | undefined) => ({
  apiVersion: 'v1',
  kind: 'Service',
  metadata: meta,
  spec: { type: nodePort && 'NodePort', selector: { app: 'RELEASE' }, ports: [{ ...first, nodePort }, ...others] },
});

const port = (number: number): Path => ['spec', 'ports', { port: number }];

const edit = (near: string, path: Path, value?: Json, ...displaces: Path[]): HandEdit => ({
  role: 'service',
  near: `service.${near}`,
  action: { path, value, displaces },
});

export const services: Subject = {
  knobs: {
    'service.ports': Object.keys(PORTS),
    'service.nodePorts': Object.keys(NODE_PORTS),
    'service.name': ['front', 'renamed'],
    'service.metadata': METADATA_OPTIONS,
  },
  objects(choices) {
    const [front, back] = NODE_PORTS[choices['service.nodePorts']];
    const meta = metadata(choices['service.name'], choices['service.metadata']);
    return [
      templated('service', service(meta, PORTS[choices['service.ports']], front)),
      templated('back', service(metadata('back'), PORTS['http-80'], back)),
    ];
  },
  handEdits: {
    ...commonHandEdits('service', 'service.name'),
    'service: add port 9090': edit('ports', port(9090), { name: 'metrics', port: 9090 }),
    'service: move port to 81': edit('ports', port(81), { name: 'http', port: 81 }, port(80), port(8080)),
    'service: set targetPort': edit('ports', [...port(80), 'targetPort'], 9000),
    'service: set type NodePort': edit('nodePorts', ['spec', 'type'], 'NodePort'),
  },
};
