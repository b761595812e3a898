import { readdir, readFile } from 'node:fs/promises';
import { expect } from 'chai';
import { GENERATED_DIRECTORIES, generatedFiles } from '../../../scripts/generated-files.js';
import { ROOT } from '../../install/platform.js';

describe('the generated files', () => {
  let files: Map<string, string>;
  before(async () => {
    files = await generatedFiles();
  });

  it('are current', async () => {
    const outdated = [];
    for (const [path, content] of files) if ((await readFile(ROOT + path, 'utf8')) !== content) outdated.push(path);
    expect(outdated, `run npm run generate for ${outdated}`).to.eql([]);
  });

  it('are all that their directories hold', async () => {
    for (const directory of GENERATED_DIRECTORIES)
      expect([...files.keys()]).to.include.members(
        (await readdir(ROOT + directory)).map((name) => `${directory}/${name}`),
      );
  });
});
