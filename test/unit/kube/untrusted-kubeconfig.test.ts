import { expect } from 'chai';
import { KubeconfigError, untrustedConnection } from '../../../src/kube/kubeconfig.js';
import { kubeconfigFor } from '../../support/fixtures/accounts.js';

describe('a kubeconfig that someone else wrote', () => {
  const place = { server: 'https://127.0.0.1:1', caCertificate: '' };
  for (const [user, cluster, message] of [
    [{ exec: { command: 'true' } }, {}, /uses "exec"/],
    [{ 'auth-provider': { name: 'oidc' } }, {}, /uses "auth-provider"/],
    ...['tokenFile', 'token-file', 'client-certificate', 'client-key'].map((key) => [
      { [key]: 'file' },
      {},
      new RegExp(`uses "${key}"`),
    ]),
    [{}, { 'certificate-authority': 'file' }, /uses "certificate-authority"/],
    [{ token: 'unused', exec: { command: 'true' } }, { server: 'http://127.0.0.1:1' }, /uses "exec"/],
    [{ token: 5 }, {}, /"token" in the kubeconfig must be a string/],
    [{}, { server: [place.server] }, /"server" in the kubeconfig must be a string/],
    [{}, { server: 'file:///x' }, /"server" .* must be an https/],
    [{}, { 'proxy-url': 'proxy' }, /"proxy-url" .* must be an https/],
  ]) {
    it(`is refused with ${JSON.stringify({ ...user, ...cluster })}`, () => {
      expect(() => untrustedConnection(kubeconfigFor(place, user, cluster))).to.throw(KubeconfigError, message);
    });
  }

  it('cannot bring in a plugin through a merge key', () => {
    const text = kubeconfigFor(place, 'USER').replace('"USER"', '{<<: {exec: {command: "true"}}}');
    expect(() => untrustedConnection(text)).to.throw(KubeconfigError, /uses "exec"/);
  });

  it('takes no proxy from the environment', () => {
    const text = kubeconfigFor(place, {}, { server: 'https://edge.example.com' });
    expect(untrustedConnection(text, { HTTPS_PROXY: 'http://127.0.0.1:2' }).proxyUrl).to.equal(undefined);
  });

  it('is not quoted when it cannot be parsed', () => {
    expect(() => untrustedConnection('token: "hunter2')).to.throw(/^the kubeconfig is not valid YAML \(line \d\)$/);
  });

  it('gives helm the address that was checked, however it was spelled', () => {
    const server = 'https://127.0.0.1:1\\@127.0.0.2/../a/?b';
    expect(untrustedConnection(kubeconfigFor(place, {}, { server })).server).to.equal('https://127.0.0.1:1/a');
  });
});
