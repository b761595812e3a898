/** What a release's chart and pods have printed. Either may print a secret. */
import { toJson } from '../../api/json.js';
import { type Masked, secretFree, words } from '../../api/masked.js';
import { readLog } from '../../health/diagnosis/log-tails.js';
import type { Log } from '../../health/diagnosis/pod-problems.js';
import { learnSecretsOf } from '../../health/diagnosis/pod-secrets.js';
import { readableObjects } from '../../helm/manifest.js';
import { hasCode } from '../../kube/errors.js';
import { PODS, pathOf } from '../../kube/objects.js';
import { storedSourcesOf } from '../../values/masking/revisions.js';
import { unexplainedIn } from '../../values/masking/traces.js';
import { recordedValues } from '../../values/recorded.js';
import { pickRevision, type Stored } from './read.js';

export interface LogTail {
  text: Masked;
  /** Why there is no text. */
  withheld?: Masked;
}

const LOG_LINES = 100;

/** The newest revision's `NOTES.txt`. A word that neither the chart nor the plain values have is hidden, as one from a `lookup` is. */
export async function releaseNotes(stored: Stored): Promise<Masked> {
  const { release } = pickRevision(stored);
  const { secrets } = stored;
  const notes = release.info.notes ?? '';
  const names = readableObjects(release.manifest ?? '').map(({ metadata }) => String(metadata.name));
  const plain = toJson(secrets.values(recordedValues(release), release));
  const given = await unexplainedIn([notes], [...storedSourcesOf(release), ...names, plain, String(release.version)]);
  secrets.redactor.addTraces({ keys: [], given });
  return secrets.redactor.redactOutput(notes);
}

/** The end of the log of one of the release's pods. It is withheld unless every Secret that the pod was given is known. */
export async function podLog(
  { access, secrets }: Stored,
  { namespace, name }: { namespace: string; name: string },
  log: Log,
): Promise<LogTail> {
  const { client } = access;
  const { redactor } = secrets;
  const without = (withheld: Masked): LogTail => ({ text: words``, withheld });
  const pod = await client.get(pathOf(PODS, namespace, name));
  if (!pod) return without(words`The pod has gone.`);
  const obstacle = await learnSecretsOf({ client, redactor }, pod, { log });
  if (obstacle) {
    const command = secretFree(`kubectl logs ${name} -c ${log.container} -n ${namespace}`);
    return without(words`Its secrets cannot be masked, since ${secretFree(obstacle)}. To read it as it is: ${command}`);
  }
  try {
    return { text: redactor.redactOutput(await readLog(client, pod, log, LOG_LINES)) };
  } catch (error) {
    if (!hasCode(error, 400, 403)) throw error;
    return without(error.code === 403 ? words`You may not get pods/log here.` : redactor.redact(error.message));
  }
}
