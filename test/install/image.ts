import { execFile, spawn } from 'node:child_process';
import { createHash } from 'node:crypto';
import { once } from 'node:events';
import { chmod, copyFile, mkdir, mkdtemp, readFile, rm } from 'node:fs/promises';
import { tmpdir } from 'node:os';
import { dirname, join } from 'node:path';
import { text } from 'node:stream/consumers';
import { promisify } from 'node:util';
import { expect } from 'chai';
import { create as pack } from 'tar';
import { pinnedPackages } from '../../src/sandbox/programs.js';
import { helm4, kustomize, sops } from '../support/programs.js';
import { startRepository } from '../support/servers/repository.js';
import { type Launcher, LISTEN } from './operator-pods.js';
import { ROOT } from './platform.js';
import { sandboxPlatform } from './sandbox-platform.js';
import { installScenarios } from './scenarios.js';

const BUILD_MS = 30 * 60_000;
const ARCH = process.arch === 'x64' ? 'amd64' : process.arch;
/** The sandbox's, which can be behind the Dockerfile's. */
const [, HELM_VERSION] = pinnedPackages(process.env).helm.split('=');

/** Mounts the image read-only in a private mount namespace, with `$1` as the pod's directory, and drops to `$2`. */
const ENTER = `set -eu
root=$0 pod=$1 user=$2; shift 2
mkdir -p "$root/var/cache/windvane"
mount --bind "$root" "$root"
mount -o remount,bind,ro "$root"
mount --rbind /proc "$root/proc"
mount --rbind /dev "$root/dev"
for volume in tmp run var/cache/windvane; do mount -t tmpfs volume "$root/$volume"; done
install -D -m 444 -t "$root/run/secrets/kubernetes.io/serviceaccount" "$pod/token" "$pod/ca.crt" "$pod/namespace"
exec setpriv --no-new-privs chroot --userspec="$user" "$root" "$@"`;

async function buildah(...args: string[]) {
  const running = promisify(execFile)('buildah', args, { cwd: ROOT, maxBuffer: 2 ** 26 });
  const { stdout } = await running.catch((error) => expect.fail(error.message + error.stdout));
  return stdout.trim();
}

/** Needs root, buildah and BASE_IMAGE, but no container engine. helm, kustomize and sops are conda-forge's, from loopback. */
describe('the image', () => {
  const image = `localhost/windvane-test:${process.pid}`;
  const cleanUps: (() => Promise<unknown>)[] = [];
  let build: (...args: string[]) => Promise<string>;
  let checksums: string[];
  let root: string;
  let config: { User: string; Env: string[]; Entrypoint: string[] };

  function enter(directory: string, command: string[], variables = {}) {
    const env = { ...Object.fromEntries(config.Env.map((entry) => entry.split(/=(.*)/, 2))), ...variables };
    return spawn('unshare', ['--mount', 'sh', '-c', ENTER, root, directory, config.User, ...command], { env });
  }

  const fromImage: Launcher = async (pod, directory, sandbox) => {
    const [{ args, env }] = pod.spec.containers;
    const { runAsUser, runAsGroup } = pod.spec.securityContext;
    expect(config.User).to.equal(`${runAsUser}:${runAsGroup}`);
    const { hostname, port } = new URL(sandbox.server);
    return enter(directory, [...config.Entrypoint, ...args], {
      ...Object.fromEntries(env.map(({ name, value }) => [name, value])),
      KUBERNETES_SERVICE_HOST: hostname,
      KUBERNETES_SERVICE_PORT: port,
      WINDVANE_LISTEN: LISTEN,
    });
  };

  async function temporaryDirectory() {
    const directory = await mkdtemp(join(tmpdir(), 'windvane-image-'));
    cleanUps.push(() => rm(directory, { recursive: true, force: true }));
    return directory;
  }

  /** An archive as the program's makers lay it out. */
  async function archive(program: string, member: string) {
    const cwd = await temporaryDirectory();
    await mkdir(dirname(join(cwd, member)), { recursive: true });
    await copyFile(program, join(cwd, member));
    await chmod(join(cwd, member), 0o755);
    await pack({ cwd, file: join(cwd, 'archive'), gzip: { level: 1 } }, [member]);
    return readFile(join(cwd, 'archive'));
  }

  before(async function () {
    this.timeout(BUILD_MS);
    const base = process.env.BASE_IMAGE;
    if (!base) throw new Error('Set BASE_IMAGE to a Debian image with Node.js 24; see docs/guides/install.md');
    const downloads = await startRepository();
    cleanUps.push(() => downloads.close());
    const archives = {
      HELM: [`helm-v${HELM_VERSION}-linux-${ARCH}.tar.gz`, await archive(await helm4(), `linux-${ARCH}/helm`)],
      KUSTOMIZE: [
        `kustomize/v5.8.1/kustomize_v5.8.1_linux_${ARCH}.tar.gz`,
        await archive(await kustomize(), 'kustomize'),
      ],
      SOPS: [`v3.13.1/sops-v3.13.1.linux.${ARCH}`, await readFile(await sops())],
    };
    checksums = Object.entries(archives).map(([name, [path, content]]) => {
      downloads.put(path, content);
      return `--build-arg=${name}_SHA256_${ARCH.toUpperCase()}=${createHash('sha256').update(content).digest('hex')}`;
    });
    const places = {
      BUILD_IMAGE: base,
      RUNTIME_IMAGE: base,
      HELM_URL: downloads.url,
      HELM_VERSION,
      KUSTOMIZE_URL: downloads.url,
      SOPS_URL: downloads.url,
    };
    const flags = Object.entries(places).map(([name, value]) => `--build-arg=${name}=${value}`);
    build = (...args) =>
      buildah('build', '--isolation=chroot', '--pull-never', `--platform=linux/${ARCH}`, ...flags, ...args, '.');

    await build(...checksums, `--tag=${image}`);
    cleanUps.push(() => buildah('rmi', image));
    config = JSON.parse(await buildah('inspect', '--type=image', image)).OCIv1.config;
    const container = await buildah('from', '--pull-never', image);
    cleanUps.push(() => buildah('rm', container));
    root = await buildah('mount', container);
  });

  after(async () => {
    for (const cleanUp of cleanUps.reverse()) await cleanUp();
  });

  it('is not built from a download that fails its checksum', async () => {
    const [rightForHelm] = checksums;
    const complaint = await build(rightForHelm, '--target=tools').catch((error) => error.message);
    expect(complaint).to.include('helm.tar.gz: OK').and.include('kustomize.tar.gz: FAILED');
  });

  it('has its programs, for a user who is not root and cannot write to it', async () => {
    const directory = await temporaryDirectory();
    for (const name of ['token', 'ca.crt', 'namespace']) await copyFile('/dev/null', join(directory, name));
    const script = `id -un; node --version; windvane --version; helm version --short; kustomize version; git --version
      sops --disable-version-check --version; ssh -G localhost | head -n 1; touch /var/tmp/file`;
    const child = enter(directory, ['sh', '-c', `exec 2>&1; ${script}`]);
    const [output] = await Promise.all([text(child.stdout), once(child, 'close')]);
    for (const line of [/^windvane$/m, /^v24\./m, /^\d+\.\d+\.\d+/m, /5\.8\.1/, /^sops 3\.13\.1/m, /^git version/m])
      expect(output).to.match(line);
    expect(output).to.include(`\nv${HELM_VERSION}`).and.include('host localhost').and.include('Read-only file system');
  });

  describe('as the pods of the sandbox', () => installScenarios(() => sandboxPlatform(fromImage)));
});
