import { execFile } from 'node:child_process';
import { cp, mkdir, readdir, symlink, writeFile } from 'node:fs/promises';
import { dirname, join, sep } from 'node:path';
import { fileURLToPath } from 'node:url';
import { config, expect } from 'chai';
import { cliIn } from '../support/cli.js';
import { claim, configMap, deployment, when } from '../support/fixtures/templates.js';
import { scenario } from '../support/scene.js';
import { peer } from './support/programs.js';

// A failure must show all that Terraform said.
config.truncateThreshold = 0;

const EXAMPLE = fileURLToPath(new URL('../../examples/terraform', import.meta.url));
const LOGIN = { username: 'team', password: 'login-7Hq2xVb9' };
const [PASSWORD, NEXT_PASSWORD, REFUSED_PASSWORD, TOKEN] = ['pw-Zr81kQw0', 'pw-Lm55tYe3', 'no-Xc09pAs4', 'tk-Bn37uJd6'];
const SECRETS = [LOGIN.password, PASSWORD, NEXT_PASSWORD, REFUSED_PASSWORD, TOKEN];

const TEMPLATES = {
  app: deployment('{{ .Release.Name }}'),
  values: configMap('{{ .Release.Name }}', 'values: {{ toJson .Values | quote }}\n  kind: {{ kindOf .Values.count }}'),
  check: when('hasPrefix "no-" (.Values.password | default "")', '{{ fail "the password is refused" }}'),
  data: when('.Values.persistent', claim('data')),
};

/** An expression, as Terraform's JSON syntax has it. */
const hcl = (expression: string) => `\${${expression}}`;
const set = (values) => Object.entries(values).map(([name, value]) => ({ name, value }));
const valuesOf = async (view, name) => JSON.parse((await view.get('ConfigMap', name)).data.values);

/** Terraform and OpenTofu look for one provider under two hosts. Neither follows a link above a provider's own directory. */
async function mirrorProviders(mirror: string) {
  const source = join(peer('plugins'), 'registry.terraform.io');
  const platforms = (await readdir(source, { recursive: true })).filter((path) => path.split(sep).length === 4);
  for (const host of ['registry.terraform.io', 'registry.opentofu.org'])
    for (const platform of platforms) {
      await mkdir(dirname(join(mirror, host, platform)), { recursive: true });
      await symlink(join(source, platform), join(mirror, host, platform));
    }
}

/** A root module in the scene's directory, with a chart repository. Its configuration is written as JSON. */
async function project(scene, program: string) {
  const repository = await scene.repository({ auth: LOGIN });
  for (const version of ['1.0.0', '1.1.0'])
    await repository.publish(await scene.chart('app', TEMPLATES, { version, files: { 'values.yaml': 'drop: me\n' } }));
  const [root, mirror] = [join(scene.directory, 'root'), join(scene.directory, 'mirror')];
  await cp(EXAMPLE, join(root, 'example'), { recursive: true });
  await mirrorProviders(mirror);
  const settings = join(scene.directory, 'settings.tfrc');
  await writeFile(settings, `provider_installation {\n  filesystem_mirror {\n    path = "${mirror}"\n  }\n}\n`);
  const env = {
    PATH: process.env.PATH,
    HOME: scene.directory,
    CHECKPOINT_DISABLE: '1',
    TF_CLI_CONFIG_FILE: settings,
    TF_INPUT: '0',
    TF_VAR_login: LOGIN.password,
    TF_VAR_token: TOKEN,
    KUBE_CONFIG_PATH: scene.server.kubeconfig,
  };

  /** Gives the output as one line, once it has been searched for secrets. */
  async function run(code: number, args: string[], cwd = root) {
    const result = await new Promise((resolve) => {
      execFile(peer(program), [...args, '-no-color'], { cwd, env }, (error, stdout, stderr) =>
        resolve({ code: error?.code ?? 0, output: stdout + stderr }),
      );
    });
    expect(result.code, `${program} ${args.join(' ')}\n${result.output}`).to.equal(code);
    const visible = JSON.stringify([result.output, await scene.list('HelmRelease')]);
    const copies = (await scene.list('ConfigMap')).filter(({ metadata }) => metadata.generateName);
    for (const secret of SECRETS) expect(visible + JSON.stringify(copies)).to.not.include(secret);
    return result.output.replace(/\s+/g, ' ');
  }

  const common = {
    namespace: scene.namespace,
    repository: repository.url,
    repository_username: LOGIN.username,
    repository_password: hcl('var.login'),
    chart: 'app',
  };
  const variable = { login: { sensitive: true }, token: { sensitive: true } };
  let known = '';
  return {
    run,
    common,
    example: join(root, 'example'),
    /** Replaces the configuration. `releases` are the module's inputs by name. */
    async write(releases, rest = {}) {
      const base = { source: './example/helm-release', chart_version: '1.0.0', ...common };
      const module = Object.entries(releases).map(([name, inputs]) => ({ [name]: { ...base, name, ...inputs } }));
      await writeFile(
        join(root, 'main.tf.json'),
        JSON.stringify({ variable, ...(module.length > 0 && { module }), ...rest }),
      );
      const parts = JSON.stringify([Object.keys(releases), Object.keys(rest)]);
      if (parts !== known) await run(0, ['init']);
      known = parts;
    },
    apply: (code = 0) => run(code, ['apply', '-auto-approve']),
    destroy: () => run(0, ['destroy', '-auto-approve']),
    hasNoChanges: () => run(0, ['plan', '-detailed-exitcode']),
    changes: () => run(2, ['plan', '-detailed-exitcode']),
  };
}

for (const program of ['terraform', 'tofu'])
  describe(`the Terraform module, with ${program}`, function () {
    this.timeout(900_000);

    scenario('has a valid and well-formatted example', async (scene) => {
      const { run, example } = await project(scene, program);
      await run(0, ['fmt', '-check', '-recursive'], example);
      await run(0, ['init'], example);
      expect(await run(0, ['validate'], example)).to.include('is valid.');
    });

    scenario('fails on a bad install without a replacement, holds its dependents, and destroys', async (scene) => {
      const tf = await project(scene, program);
      const releases = (image) => ({
        db: { timeout: 8, set: set({ image }) },
        web: { depends_on: ['module.db'], set: set({ database: hcl('module.db.metadata.revision') }) },
      });
      await tf.write(releases('sim/bad-pull'));
      expect(await tf.apply(1)).to.match(/db is FAILED \(NotReady\): .*sim\/bad-pull/);
      expect(await scene.get('HelmRelease', 'web')).to.equal(undefined);
      const uids = async () => [await scene.uid('HelmRelease', 'db'), await scene.uid('Deployment', 'db')];
      const before = await uids();
      expect(await tf.changes())
        .to.match(/FAILED \(NotReady\)/)
        .and.include('0 to destroy');

      await tf.write(releases('sim/ready'));
      await tf.apply();
      expect(await uids()).to.deep.equal(before);
      expect(await scene.history('web')).to.deep.equal({ 1: 'deployed' });
      expect(await valuesOf(scene, 'web')).to.include({ database: 2 });
      await tf.hasNoChanges();

      await tf.destroy();
      for (const kind of ['HelmRelease', 'Deployment', 'Secret']) expect(await scene.list(kind), kind).to.be.empty;
    });

    scenario('judges each update by its own outcome, also that of a sensitive value', async (scene) => {
      const tf = await project(scene, program);
      const write = (password, more = {}) =>
        tf.write(
          {
            web: {
              values: ['plain: one', hcl('yamlencode({ token = var.token })')],
              // One that is sensitive, and not known before the apply.
              set: set({ late: hcl('sensitive(terraform_data.late.output)') }),
              set_sensitive: set({ password }),
              ...more,
            },
          },
          { resource: { terraform_data: { late: { input: 'late-value' } } } },
        );
      await write(PASSWORD);
      await tf.apply();
      expect(await valuesOf(scene, 'web')).to.include({ password: PASSWORD, token: TOKEN, late: 'late-value' });
      const kinds = (await scene.get('HelmRelease', 'web')).spec.valuesFrom.map(({ kind }) => kind);
      expect(kinds).to.deep.equal(['ConfigMap', 'Secret', 'Secret', 'Secret']);
      await tf.hasNoChanges();

      await write(REFUSED_PASSWORD);
      expect(await tf.apply(1)).to.match(/is FAILED \(RenderFailed\): .*the password is refused/);
      expect(await tf.changes()).to.include('the password is refused');
      await tf.apply(1);

      await write(NEXT_PASSWORD, { chart_version: '1.1.0' });
      await tf.apply();
      expect(await valuesOf(scene, 'web')).to.include({ password: NEXT_PASSWORD });
      expect(await scene.history('web'), 'values and version go out together').to.have.keys('1', '2');
      await cliIn(scene).ok('wait', 'web');
      await tf.hasNoChanges();

      await scene.edit('web', { chart: { version: '1.0.0' } });
      await scene.ready('web', 3);
      await tf.apply();
      expect((await scene.get('HelmRelease', 'web')).status.release).to.include({ version: '1.1.0', revision: 4 });
      await tf.hasNoChanges();

      await scene.remove('web');
      await tf.apply();
      expect(await scene.history('web')).to.deep.equal({ 1: 'deployed' });
      await tf.destroy();
      expect(await scene.history('web')).to.be.empty;
    });

    scenario('takes inputs that only the apply knows, and lists that are sensitive as a whole', async (scene) => {
      const tf = await project(scene, program);
      const late = (name) => hcl(`terraform_data.${name}.output`);
      const web = {
        chart_version: late('version'),
        repository_username: late('user'),
        values: late('values'),
        set: hcl('sensitive([{ name = "token", value = nonsensitive(var.token) }])'),
        spec: {
          commonMetadata: { labels: hcl('tomap({ region = terraform_data.region.output })') },
          chart: { plainHTTP: false },
        },
      };
      for (const [version, region] of Object.entries({ '1.0.0': 'north', '1.1.0': 'south' })) {
        const inputs = { version, region, user: LOGIN.username, values: [`region: ${region}`] };
        const terraform_data = Object.fromEntries(Object.entries(inputs).map(([name, input]) => [name, { input }]));
        await tf.write({ web }, { resource: { terraform_data } });
        await tf.apply();
        expect(await valuesOf(scene, 'web')).to.include({ region, token: TOKEN });
        expect((await scene.get('Deployment', 'web')).metadata.labels).to.include({ region });
      }
      expect(await scene.history('web')).to.deep.equal({ 1: 'superseded', 2: 'deployed' });
      await tf.hasNoChanges();

      await tf.write(
        { web: { chart: './charts/web', spec: { values: {} } } },
        { resource: { terraform_data: { a: {} } } },
      );
      expect(await tf.apply(1))
        .to.include("cannot read this machine's files")
        .and.include('as the inputs name');
    });

    scenario('with atomic, rolls a bad image out once, and lets inputs be removed', async (scene) => {
      const tf = await project(scene, program);
      const write = (image) => tf.write({ web: { atomic: true, timeout: 8, set: set({ image }) } });
      await write('sim/ready');
      await tf.apply();
      await write('sim/bad-pull');
      expect(await tf.apply(1)).to.match(/RetryLimitReached.* 1 attempt.* a rollback to revision 1.*sim\/bad-pull/);
      expect(await tf.changes()).to.include('RetryLimitReached');
      const history = { 1: 'superseded', 2: 'failed', 3: 'deployed' };
      expect(await scene.history('web')).to.deep.equal(history);
      expect((await scene.get('Deployment', 'web')).spec.template.spec.containers[0].image).to.equal('sim/ready');
      await write('sim/ready');
      await tf.apply();
      expect(await scene.history('web')).to.deep.equal(history);
      await tf.hasNoChanges();

      await tf.write({ web: { chart_version: null } });
      await tf.apply();
      const { spec, status } = await scene.get('HelmRelease', 'web');
      expect([spec.retry, spec.valuesFrom ?? [], status.release.version]).to.deep.equal([undefined, [], '1.1.0']);
      await tf.hasNoChanges();
    });

    scenario('fails at once on a plan that needs an approval, and passes after it', async (scene) => {
      const tf = await project(scene, program);
      const spec = { chart: { path: 'app' }, commonMetadata: { labels: { team: 'shop' } }, drift: { mode: 'Correct' } };
      const db = { spec, repository: null, chart: null, chart_version: null };
      await tf.write({ db: { ...db, set: set({ persistent: true }) } });
      await tf.apply();
      expect((await scene.get('Deployment', 'db')).metadata.labels).to.include({ team: 'shop' });
      await tf.write({ db: { ...db, labels: { shard: 'a' } } });
      expect(await tf.apply(1)).to.match(/WAITING \(AwaitingApproval\)/);
      await cliIn(scene).ok('approve', 'db');
      await tf.apply();
      await scene.gone('PersistentVolumeClaim', 'data');
      await tf.hasNoChanges();
    });

    scenario("adopts a helm_release's release as it is, and only when told to", async (scene) => {
      const tf = await project(scene, program);
      const inputs = {
        values: ['a: {b: 1, c: yes}\nmode: 0644\ndrop: null', '', '\ufeffa: {b: 2}\r\n# note\r\n'],
        set: [
          ...set({ count: 123456789012, zero: '007', on: 'TRUE', real: '1.10', none: 'null', empty: '', minus: '-5' }),
          ...set({ huge: '9223372036854775808', 'dotted\\.key.list[1]': 'a\\,b', both: '{1,x\\,y,}', nothing: '{}' }),
          { name: 'text', value: '12', type: 'string' },
          { name: 'as.yaml', value: '[a, {b: c}]', type: 'literal' },
          { name: 'quoted', value: '"<é>" & \'😀\'\n#: x' },
        ],
        set_list: [{ name: 'hosts', value: ['a', '2'] }],
        set_sensitive: set({ password: PASSWORD }),
      };
      const helm_release = { web: { ...tf.common, ...inputs, name: 'web', version: '1.0.0' } };
      await tf.write({}, { resource: { helm_release } });
      await tf.apply();
      const live = async () => [await scene.uid('Deployment', 'web'), (await scene.get('ConfigMap', 'web')).data];
      const before = await live();

      const removed = [{ from: 'helm_release.web', lifecycle: { destroy: false } }];
      await tf.write({ web: inputs }, { removed });
      expect(await tf.apply(1)).to.match(/FAILED \(ReleaseExists\)/);
      await tf.destroy();
      await tf.write({ web: { ...inputs, adopt: true } });
      await tf.apply();
      expect(await scene.history('web')).to.deep.equal({ 1: 'deployed' });
      await cliIn(scene).ok('redeploy', 'web');
      expect(await live()).to.deep.equal(before);
      expect(scene.startedPods('web')).to.have.length(1);
      await tf.hasNoChanges();
      await tf.destroy();
      expect(await scene.history('web')).to.be.empty;
    });

    scenario(
      'uninstalls nothing when it replaces a resource whose first apply ran out of time',
      async (scene) => {
        const tf = await project(scene, program);
        await scene.helm4('install', 'web', join(scene.chartRoot, 'app'), '--wait');
        const uid = await scene.uid('Deployment', 'web');
        await tf.write({ web: { adopt: true, chart_version: '1.1.0', timeout: 1 } });
        expect(await tf.apply(1)).to.include('timed out');
        await scene.start();
        await scene.ready('web', 1);
        expect(await tf.apply()).to.match(/release is tainted, so (it )?must be replaced/);
        expect(await scene.uid('Deployment', 'web')).to.equal(uid);
        expect(await scene.history('web')).to.deep.equal({ 1: 'deployed' });
        await tf.hasNoChanges();
      },
      false,
    );

    scenario(
      'creates a namespace that it never deletes, and does not move when create_namespace changes',
      async (scene) => {
        const [home, target] = [scene.in('windvane-system'), scene.in(`${scene.namespace}-new`)];
        await scene.create({ apiVersion: 'v1', kind: 'Namespace', metadata: { name: home.namespace } });
        await scene.start({ watchNamespaces: [] });
        const tf = await project(scene, program);
        await tf.write({ web: { namespace: target.namespace, create_namespace: true } });
        await tf.apply();
        const uids = async () => [
          await home.uid('HelmRelease', `${target.namespace}.web`),
          await target.uid('Deployment', 'web'),
        ];
        const before = await uids();
        await tf.write({ web: { namespace: target.namespace } });
        await tf.apply();
        expect(await uids()).to.deep.equal(before);
        await tf.destroy();
        expect(await target.list('Deployment')).to.be.empty;
        expect((await scene.get('Namespace', target.namespace)).status.phase).to.equal('Active');
      },
      false,
    );
  });
