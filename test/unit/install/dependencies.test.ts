import { readFile } from 'node:fs/promises';
import { expect } from 'chai';
import semver from 'semver';
import { ROOT } from '../../install/platform.js';

describe('the locked dependencies', () => {
  it("allow the oldest Node that Windvane does, but for Sigstore's, whose use the suite covers there", async () => {
    const { packages } = JSON.parse(await readFile(`${ROOT}package-lock.json`, 'utf8'));
    const oldest = semver.minVersion(packages[''].engines.node);
    const refusing = Object.keys(packages).filter(
      (path) => !packages[path].optional && !semver.satisfies(oldest, packages[path].engines?.node ?? '*'),
    );
    expect(refusing.filter((path) => !/sigstore|tuf/.test(path))).to.eql([]);
  });
});
