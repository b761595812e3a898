import { expect } from 'chai';
import fc from 'fast-check';
import { nearestVersions, parseRange, parseVersion, satisfies, selectVersion } from '../../../src/helm/versions.js';
import { chartFiles } from '../../support/source/fixtures.js';
import { workbench } from '../../support/source/workbench.js';
import { rangeText, versionText } from '../source/version-samples.js';

describe("Helm's versions and ranges", () => {
  const bench = workbench();

  /** What helm prints for a template over `.Values`, or undefined if it refuses. */
  async function helmSays(template: string, values: object): Promise<string | undefined> {
    const files = { 'values.yaml': JSON.stringify(values), 'templates/config.yaml': `answer: "<${template}>"` };
    const output = await bench.helm('template', bench.directory(chartFiles('a', '1.0.0', files))).catch(() => '');
    return /<(.*)>/.exec(output)?.[1];
  }

  it('match as they do in helm, for seeded samples', async () => {
    const versions = [...new Set(fc.sample(versionText, { seed: 1, numRuns: 100 }))];
    const ranges = fc.sample(rangeText, { seed: 2, numRuns: 600 }).filter((range) => parseRange(range));
    const template =
      '{{ range $r := .Values.ranges }}{{ range $.Values.versions }}{{ semverCompare $r . | ternary 1 0 }}{{ end }} {{ end }}';
    const rows = (await helmSays(template, { versions, ranges }))?.split(' ') ?? [];
    for (const [row, range] of ranges.entries()) {
      const inHelm = versions.filter((_, column) => rows[row]?.[column] === '1');
      expect(
        versions.filter((version) => satisfies(version, range)),
        range,
      ).to.deep.equal(inHelm);
    }
    expect(rows.filter((row) => row.includes('1'))).to.have.length.above(200);
  });

  it('sort as they do in helm', async () => {
    const versions = fc.sample(versionText, { seed: 3, numRuns: 60 });
    const template =
      '{{ range $a := .Values.versions }}{{ range $.Values.versions }}{{ (semver $a).Compare (semver .) }},{{ end }}{{ end }}';
    const ours = versions.flatMap((a) => versions.map((b) => `${parseVersion(a).compare(parseVersion(b))},`));
    expect(ours.join('')).to.equal(await helmSays(template, { versions }));
  });

  it('are well-formed exactly where helm finds them so', async () => {
    const ranges = [
      ' ',
      '1,',
      ',1',
      '1 ||',
      '>=1<2',
      '>= 1 , < 2',
      '==1',
      '1.2.3.4',
      'V1',
      '1.x1',
      '1|2',
      '1.x.|',
      '1.0.0-01',
      '1 -2',
      '1||2 - 3',
      'latest',
    ];
    const refused = fc.sample(rangeText, { seed: 2, numRuns: 600 }).filter((range) => !parseRange(range));
    for (const range of [...ranges, ...refused.slice(0, 10)]) {
      expect(parseRange(range) !== undefined, range).to.equal(
        (await helmSays('{{ semverCompare .Values.range "1.0.0" }}', { range })) !== undefined,
      );
    }
    for (const version of ['v1', '01.02.03', '1.2.3-01', '1.2.3+01', '1.2.', ' 1.2.3', '18446744073709551616.0.0']) {
      expect(parseVersion(version) !== undefined, version).to.equal(
        (await helmSays('{{ semver .Values.version }}', { version })) !== undefined,
      );
    }
  });

  it('prefer the exact spelling, and else the newest in range', () => {
    const available = ['1.2.9', '1.2', '1.3.0-rc.1', 'nonsense'];
    expect(['1.2', '~1.2', '', '>1.2.9-0', '2'].map((wanted) => selectVersion(available, wanted))).to.deep.equal([
      '1.2',
      '1.2.9',
      '1.2.9',
      '1.3.0-rc.1',
      undefined,
    ]);
  });

  it('list the versions around a missing one', () => {
    const available = Array.from({ length: 20 }, (_, minor) => `1.${minor}.0`).reverse();
    expect(nearestVersions(available, '~1.9.5')).to.deep.equal(['1.7.0', '1.8.0', '1.9.0', '1.10.0', '1.11.0']);
    expect(nearestVersions(available, undefined)).to.deep.equal(['1.15.0', '1.16.0', '1.17.0', '1.18.0', '1.19.0']);
  });
});
