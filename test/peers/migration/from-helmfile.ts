import { execFile } from 'node:child_process';
import { dirname, join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { pinnedEnvironment } from '../../support/programs.js';
import { inScene } from '../../support/scene.js';
import { startRegistry } from '../../support/servers/registry.js';
import { peer } from '../support/programs.js';
import { adoptAndRedeploy, imported, publicChart, TIMEOUT_MS, writeFiles } from './move.js';

const helmfile = (namespace, repository, registry) => `
environments:
  default:
    values: [{zone: example.org}]
    secrets: [secrets/environment.yaml]
---
helmDefaults: {wait: true, timeout: 200, historyMax: 7}
repositories:
  - {name: charts, url: "${repository}"}
  - {name: registry, url: "${registry}/charts", oci: true, plainHttp: true}
releases:
  - name: db
    namespace: ${namespace}
    chart: charts/postgresql
    values: [{auth: {username: shop}}]
    secrets: [secrets/db.yaml]
  - name: nats
    namespace: ${namespace}
    chart: registry/nats
    values: [nats.yaml.gotmpl]
    secrets: [secrets/nats.yaml]
  - name: dns
    namespace: ${namespace}
    chart: charts/coredns
    values: [{isClusterService: false}]
    secrets: [secrets/dns.yaml]
    strategicMergePatches:
      - apiVersion: apps/v1
        kind: Deployment
        metadata: {name: dns-coredns, namespace: ${namespace}}
        spec: {template: {spec: {priorityClassName: system-cluster-critical}}}
  - name: jenkins
    namespace: ${namespace}
    chart: charts/jenkins
    needs: [db]
    atomic: true
    set: [{name: controller.numExecutors, value: 2}]
    secrets: [secrets/jenkins.yaml]
  - {name: retired, namespace: ${namespace}, chart: charts/jenkins, installed: false}
`;

const SECRETS = {
  'secrets/environment.yaml': 'site: marker-site',
  'secrets/db.yaml': 'auth: {password: marker-shop, postgresPassword: marker-admin}',
  'secrets/nats.yaml': 'config: {merge: {server_tags: [marker-tag]}}',
  'secrets/dns.yaml': 'podAnnotations: {account: marker-account}',
  'secrets/jenkins.yaml': 'controller: {admin: {password: marker-jenkins}}',
};

describe("Helmfile's releases, with values from SOPS", function () {
  this.timeout(TIMEOUT_MS);

  it('move in with nothing changed', () =>
    inScene(async (scene) => {
      const [repository, registry] = [await scene.repository(), await startRegistry()];
      scene.onClose(() => registry.close());
      for (const name of ['bitnami-postgresql', 'coredns', 'jenkins']) await repository.publish(publicChart(name));
      await registry.push(publicChart('nats'), 'charts');
      const cwd = join(scene.directory, 'helmfile');
      await writeFiles(cwd, {
        ...SECRETS,
        'helmfile.yaml.gotmpl': helmfile(scene.namespace, repository.url, registry.host),
        'nats.yaml.gotmpl': 'container: {env: {ZONE: {{ .Values.zone }}, SITE: "https://{{ .Values.site }}/" }}',
      });
      const env = {
        PATH: `${dirname(peer('sops'))}:${(await pinnedEnvironment()).PATH}`,
        HOME: cwd,
        KUBECONFIG: scene.server.kubeconfig,
        HELM_PLUGINS: peer('helm-plugins'),
        SOPS_AGE_KEY_FILE: join(cwd, 'key'),
        SOPS_DISABLE_VERSION_CHECK: '1',
        HELMFILE_UPGRADE_NOTICE_DISABLED: '1',
      };
      const run = async (name, ...args) => (await promisify(execFile)(peer(name), args, { cwd, env })).stdout;
      await run('age-keygen', '-o', 'key');
      const recipient = (await run('age-keygen', '-y', 'key')).trim();
      for (const file of Object.keys(SECRETS)) await run('sops', 'encrypt', '--in-place', '--age', recipient, file);
      await run('helmfile', 'sync');

      const result = await imported(scene, 0, ['--from-helmfile', '-'], await run('helmfile', 'build'));
      const embedded = await imported(
        scene,
        0,
        ['--from-helmfile', '-'],
        await run('helmfile', 'build', '--embed-values'),
      );
      expect(embedded.stdout).to.equal(result.stdout);
      const { db, nats, dns, jenkins } = result.specs;
      expect(result.specs).to.have.keys('db', 'nats', 'dns', 'jenkins');
      expect(db).to.deep.include({ timeout: '200s', maxHistory: 7 });
      expect(nats.values).to.eql({ container: { env: { ZONE: 'example.org' } } });
      expect(dns.postRenderers[0].kustomize.patches[0].patch).to.include('priorityClassName');
      expect(jenkins).to.deep.include({ dependsOn: [{ name: 'db' }], retry: { limit: 0 } });
      // Helmfile patches a chart by making another, so the record has other templates than the source.
      await adoptAndRedeploy(scene, result, { upgraded: ['dns'] });
    }, false));
});
