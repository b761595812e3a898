import { dig, isObject, type JsonObject, sameJson } from '../../../api/json.js';
import type { Spec } from '../../../api/spec.js';
import type { Release } from '../../../helm/records/release.js';
import { asDoubles } from '../../../values/integers.js';
import { type Layer, mergeLayers, parseValuesFile } from '../../../values/merge.js';
import { formatPath, type Path, parsePath } from '../../../values/paths.js';
import type { Session } from '../../session.js';
import type { Tools } from '../../tools.js';
import type { Draft, StoredRelease } from '../draft.js';
import { probedPaths } from '../secrets/probe.js';
import {
  HOW_TO_PRINT,
  printsSecrets,
  refuseSecretPatches,
  type SecretFlags,
  withheldPaths,
  without,
} from '../secrets/withhold.js';
import { readKey } from './references.js';

/** The values files of `valuesFrom`, which lie under `values`. */
async function filesOf({ client }: Session, namespace: string, { valuesFrom = [] }: Spec): Promise<Layer[]> {
  const layers: Layer[] = [];
  for (const { kind, name, valuesKey = 'values.yaml' } of valuesFrom.filter(({ targetPath }) => !targetPath)) {
    const text = await readKey(client, namespace, { kind, name }, valuesKey);
    try {
      layers.push({ merge: parseValuesFile(text ?? '', name) });
    } catch {
      // The parser's own message may quote a secret.
      throw new Error(`key ${valuesKey} of its ${kind} ${name} is no valid file of values`);
    }
  }
  return layers;
}

/** Throws unless leaving `path` to `reusePaths` gives the value that Flux's HelmRelease asks for. */
function checkKept(path: Path, values: JsonObject, given: JsonObject, deployed: Release | undefined): void {
  const [wanted, under] = [dig(values, ...path), dig(given, ...path)];
  const subject = `its secret value ${formatPath(path)}`;
  if (under !== undefined && !sameJson(under, wanted))
    throw new Error(`${subject} overrides one in valuesFrom; remove one of the two, ${HOW_TO_PRINT}`);
  const recorded = dig(deployed?.config, ...path);
  // A recorded map also has what valuesFrom put there.
  const expected =
    isObject(recorded) && isObject(wanted) ? mergeLayers([{ merge: recorded }, { merge: wanted }]) : wanted;
  if (deployed && !sameJson(recorded, asDoubles(expected ?? null)))
    throw new Error(`${subject} is not the deployed one; let Flux deploy it first, ${HOW_TO_PRINT}`);
}

/** The paths in a Flux HelmRelease's `values` to leave to `reusePaths`. Throws if that would change a value. */
export async function fluxSecrets(
  tools: Tools,
  { namespace, spec, values }: Pick<Draft, 'namespace' | 'spec' | 'values'>,
  stored: StoredRelease | undefined,
  flags: SecretFlags,
): Promise<Path[]> {
  if (printsSecrets(flags) || (Object.keys(values).length === 0 && !spec.postRenderers?.length)) return [];
  const release = stored?.release;
  refuseSecretPatches(spec, release, flags);
  const withheld = withheldPaths(values, release, flags, await probedPaths(tools, release, flags));
  const files = withheld.length > 0 ? await filesOf(tools.session, namespace, spec) : [];
  const given = mergeLayers([...files, { merge: without(values, withheld) }]);
  const targets = (spec.valuesFrom ?? []).flatMap(({ targetPath }) => (targetPath ? [parsePath(targetPath)] : []));
  for (const path of withheld) {
    const startsAlike = (target: Path): boolean => target.every((step, depth) => step === (path[depth] ?? step));
    const overlapping = targets.filter(startsAlike);
    if (overlapping.some(({ length }) => length > path.length))
      throw new Error(
        `valuesFrom writes into its secret value ${formatPath(path)}; move all of it there, ${HOW_TO_PRINT}`,
      );
    if (overlapping.length === 0) checkKept(path, values, given, stored?.isDeployed ? release : undefined);
  }
  return withheld;
}
