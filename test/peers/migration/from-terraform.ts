import { execFile } from 'node:child_process';
import { join } from 'node:path';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { inScene } from '../../support/scene.js';
import { peer } from '../support/programs.js';
import { adoptAndRedeploy, imported, publicChart, TIMEOUT_MS, writeFiles } from './move.js';

const LOGIN = { username: 'team', password: 'marker-repository' };

const configuration = (namespace, open, closed) => `
terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}
variable "license" {
  default   = "marker-license"
  sensitive = true
}
resource "helm_release" "redis" {
  name                = "redis"
  namespace           = "${namespace}"
  repository          = "${closed}"
  repository_username = "${LOGIN.username}"
  repository_password = "${LOGIN.password}"
  chart               = "redis"
  atomic              = true
  timeout             = 120
  set                 = [{ name = "replica.replicaCount", value = "2" }]
  set_sensitive       = [{ name = "auth.password", value = "marker-redis" }]
}
resource "helm_release" "ingress" {
  name       = "ingress"
  namespace  = "${namespace}"
  repository = "${open}"
  chart      = "ingress-nginx"
  values     = [yamlencode({ controller = { replicaCount = 2, service = { type = "ClusterIP" }, admissionWebhooks = { enabled = false } } })]
  set        = [{ name = "controller.config.max-worker-open-files", value = "12345678" }]
  set_wo     = [{ name = "controller.config.location-code", value = "marker-write-only" }]

  set_wo_revision = 1
}
resource "helm_release" "podinfo" {
  name       = "podinfo"
  namespace  = "${namespace}"
  repository = "${open}"
  chart      = "podinfo"
  postrender = { binary_path = "./mirror.sh" }
  set        = [{ name = "ui.message", value = var.license }]
}
module "dashboards" {
  source     = "./dashboards"
  depends_on = [helm_release.redis]
}
`;

const module = (namespace, repository) => `
terraform {
  required_providers {
    helm = { source = "registry.terraform.io/hashicorp/helm" }
  }
}
resource "helm_release" "this" {
  for_each   = toset(["grafana"])
  name       = each.key
  namespace  = "${namespace}"
  repository = "${repository}"
  chart      = "grafana"
  values     = ["replicas: 1", sensitive("adminPassword: marker-grafana\\nenv: {SITE: marker-site}")]
}
`;

describe("releases of Terraform's helm provider", function () {
  this.timeout(TIMEOUT_MS);

  it('move in with nothing changed', () =>
    inScene(async (scene) => {
      const [open, closed] = [await scene.repository(), await scene.repository({ auth: LOGIN })];
      await closed.publish(publicChart('bitnami-redis'));
      for (const name of ['ingress-nginx', 'podinfo', 'grafana']) await open.publish(publicChart(name));
      const cwd = join(scene.directory, 'terraform');
      await writeFiles(cwd, {
        'main.tf': configuration(scene.namespace, open.url, closed.url),
        'dashboards/main.tf': module(scene.namespace, open.url),
        'mirror.sh': `#!/bin/sh\nsed 's|ghcr.io/|mirror.example.com/|; s|--level=info|--level=warn|'\n`,
        terraformrc: `provider_installation {\n  filesystem_mirror { path = "${peer('plugins')}" }\n}\n`,
      });
      const env = {
        PATH: process.env.PATH,
        HOME: cwd,
        TF_CLI_CONFIG_FILE: join(cwd, 'terraformrc'),
        KUBE_CONFIG_PATH: scene.server.kubeconfig,
        CHECKPOINT_DISABLE: '1',
      };
      const terraform = async (...args) => (await promisify(execFile)(peer('terraform'), args, { cwd, env })).stdout;
      await terraform('init');
      await terraform('apply', '-auto-approve');

      const result = await imported(scene, 0, ['--from-terraform', '-'], await terraform('show', '-json'));
      const { redis, ingress, podinfo, grafana } = result.specs;
      expect(redis).to.deep.include({ reusePaths: ['auth.password'], onFailure: 'Rollback', retry: { limit: 0 } });
      expect(ingress.reusePaths).to.eql(['controller.config.location-code']);
      expect(podinfo.reusePaths).to.eql(['ui.message']);
      expect(podinfo.postRenderers[0].kustomize.images).to.eql([
        { name: 'ghcr.io/stefanprodan/podinfo', newName: 'mirror.example.com/stefanprodan/podinfo' },
      ]);
      expect(grafana).to.deep.include({ dependsOn: [{ name: 'redis' }], values: { replicas: 1 } });

      await promisify(execFile)(
        'sh',
        ['-c', /terraform (state rm .*)/.exec(result.stderr)[0].replace('terraform', '"$0"'), peer('terraform')],
        { cwd, env },
      );
      expect(await terraform('state', 'list')).to.equal('');
      await scene.create({ apiVersion: 'v1', kind: 'Secret', metadata: redis.chart.secretRef, stringData: LOGIN });
      await adoptAndRedeploy(scene, result);
    }, false));
});
