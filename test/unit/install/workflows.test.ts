import { spawnSync } from 'node:child_process';
import { readdirSync } from 'node:fs';
import { dirname } from 'node:path';
import { expect } from 'chai';
import { ROOT } from '../../install/platform.js';
import { pinnedProgram } from '../../support/programs.js';

describe('the GitHub workflows', () => {
  it('pass actionlint, and their scripts shellcheck', async () => {
    const actionlint = await pinnedProgram('actionlint', 'actionlint=1.7.12', 'shellcheck=0.11.0');
    const files = readdirSync(`${ROOT}.github/workflows`).map((name) => `.github/workflows/${name}`);
    const env = { PATH: dirname(actionlint) };
    const { status, stdout, stderr } = spawnSync(actionlint, files, { cwd: ROOT, env, encoding: 'utf8' });
    expect(status, stdout + stderr).to.equal(0);
  });
});
