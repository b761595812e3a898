import { expect } from 'chai';
import { customResourceDefinitions } from '../../../src/api/crds.js';
import { parseDuration } from '../../../src/api/duration.js';
import { settingsOf } from '../../../src/api/release.js';

const settingsWith = (spec) => settingsOf({ metadata: { name: 'web', namespace: 'apps' }, spec });

describe('the defaults of a spec', () => {
  it('are those that kubectl explain states', () => {
    const { spec } = customResourceDefinitions()[0].spec.versions[0].schema.openAPIV3Schema.properties;
    const stated = (...path) =>
      /Default: (\w+)\.$/.exec(path.reduce((schema, key) => schema.properties[key], spec).description)[1];
    const settings = settingsWith({});
    for (const field of ['wait', 'hooks', 'crds', 'onFailure', 'approval', 'maxHistory', 'deletionPolicy'])
      expect(String(settings[field]), field).to.equal(stated(field));
    expect(settings).to.include({
      releaseName: 'web',
      targetNamespace: 'apps',
      intervalMs: parseDuration(stated('interval')),
      timeoutMs: parseDuration(stated('timeout')),
      initialDelayMs: parseDuration(stated('retry', 'initialDelay')),
      maxDelayMs: parseDuration(stated('retry', 'maxDelay')),
      driftMode: stated('drift', 'mode'),
    });
  });

  it('limit retries only under Rollback', () => {
    const specs = [{}, { onFailure: 'Rollback' }, { onFailure: 'Rollback', retry: { limit: 0 } }];
    expect(specs.map((spec) => settingsWith(spec).retryLimit)).to.eql([Number.POSITIVE_INFINITY, 3, 0]);
  });
});
