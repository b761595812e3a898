/** What a name on the command line stands for: `web`, `set/shop`, or either kind as kubectl spells it. */

export interface Name {
  kind: 'release' | 'set';
  name: string;
}

const SET = /^(sets?|wvsets?|helmreleasesets?)(\.(v1\.)?windvane\.dev)?$/i;
const RELEASE = /^(releases?|wvr|helmreleases?)(\.(v1\.)?windvane\.dev)?$/i;

export function parseName(text: string): Name {
  if (!text.includes('/')) return { kind: 'release', name: text };
  const [prefix = '', name, ...more] = text.split('/');
  const kind = SET.test(prefix) ? 'set' : RELEASE.test(prefix) ? 'release' : undefined;
  if (kind && name && more.length === 0) return { kind, name };
  throw new Error(
    `${JSON.stringify(text)} names nothing; write NAME for a HelmRelease or set/NAME for a HelmReleaseSet, and give the namespace with -n`,
  );
}

/** The commands that a set lacks, and why. */
const INSTEAD = {
  rollback:
    'a set is not rolled back by hand: revert its spec, which goes through the stages, or give it onFailure: Rollback',
  redeploy:
    'a set is redeployed through its stages: give windvane.dev/redeploy a new value in template.metadata.annotations',
  values: 'a set has no values of its own, since each target may get others',
};

export type ReleaseVerb = keyof typeof INSTEAD;

/** The error for a command that takes only a HelmRelease. */
export function refusalOfSet(name: string, verb?: ReleaseVerb): Error {
  const why = verb ? INSTEAD[verb] : 'this command takes a HelmRelease, not a set';
  const command = verb ? `run windvane ${verb}` : 'name';
  return new Error(`${why}. For one target, ${command} ${name}-TARGET; windvane status set/${name} lists them`);
}
