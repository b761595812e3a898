import { spawnSync } from 'node:child_process';
import { readdirSync, readFileSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'chai';
import { ROOT } from '../../install/platform.js';
import { pinnedProgram } from '../../support/programs.js';

describe('the GitHub workflows', () => {
  const own = readdirSync(`${ROOT}.github/workflows`).map((name) => `.github/workflows/${name}`);
  const files = [...own, 'examples/pull-request/review.yaml'];
  const read = (path: string) => readFileSync(ROOT + path, 'utf8');
  const found = (pattern: RegExp) => files.flatMap((path) => [...read(path).matchAll(pattern)].map(([, text]) => text));

  it('pin each action by commit, and name its tag', () => {
    const actions = found(/uses: (?!\.\/)(.+)/g);
    expect(actions).not.to.be.empty;
    for (const action of actions) expect(action).to.match(/@[0-9a-f]{40} # v\d+\.\d+\.\d+$/);
  });

  it("use the image's version of Helm", () => {
    const [, version] = /^ARG HELM_VERSION=(.+)/m.exec(read('Dockerfile')) ?? [];
    expect(new Set(found(/setup-helm@.+\s+with:\s+version: v(.+)/g))).to.deep.equal(new Set([version]));
  });

  it('pass actionlint, and their scripts shellcheck', async () => {
    const actionlint = await pinnedProgram('actionlint', 'actionlint=1.7.12', 'shellcheck=0.11.0');
    const env = { PATH: dirname(actionlint) };
    const { status, stdout, stderr } = spawnSync(actionlint, files, { cwd: ROOT, env, encoding: 'utf8' });
    expect(status, stdout + stderr).to.equal(0);
  });
});
