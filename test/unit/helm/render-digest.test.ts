import { expect } from 'chai';
import { renderDigest } from '../../../src/helm/records/release.js';

const TEMPLATE =
  'apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: pinned\ndata:\n  text: {{ .Values.text | quote }}\n';

// The digest is stored in users' clusters. When this fails, change the code and not the value.
describe('the stored formats', () => {
  it('keep the digest of a render', () => {
    const hook = { name: 'h', kind: 'Job', path: 'h.yaml', manifest: 'kind: Job\n', events: ['pre-install'] };
    const release = {
      name: 'pinned',
      namespace: 'apps',
      manifest: TEMPLATE,
      config: { b: [1], a: 'é' },
      hooks: [hook, { ...hook, weight: -1, delete_policies: ['hook-succeeded'] }],
    };
    expect(renderDigest(release)).to.equal('3011b2ebf01a99234e5c3f750f49a22d7d950055');
  });
});
