import type { OutboxEvent } from '../../api/notifier.js';
import { API_VERSION, GROUP, HELM_RELEASES } from '../../api/release.js';
import { textOf, toneOf, withoutMentions } from './digest.js';
import type { Format } from './format.js';

function fluxEvent(event: OutboxEvent): object {
  const { kind, namespace, name, uid, commands } = event;
  const next = commands.length > 0 ? `\nNext: ${commands.join(' or ')}` : '';
  const title = kind === HELM_RELEASES.kind ? '' : `${kind} ${name}: `;
  return {
    // An Alert can name only Flux's own kinds, so a set goes as a HelmRelease.
    involvedObject: { apiVersion: API_VERSION, kind: HELM_RELEASES.kind, namespace, name, uid },
    severity: toneOf(event) === 'bad' ? 'error' : 'info',
    timestamp: event.time,
    reason: event.type,
    // Flux's providers pass text on as it is.
    message: title + withoutMentions(textOf(event)) + next,
    // Flux keeps only keys of the object's group. It drops a repeated message unless the token differs.
    metadata: { [`${GROUP}/revision`]: event.version, [`${GROUP}/token`]: event.id },
    reportingController: 'windvane',
  };
}

/** The event server of Flux's notification-controller. Its Alerts choose by the object, so there is no digest. */
export const flux: Format = {
  eventsPerRequest: 1,
  body: ([event]) => (event ? fluxEvent(event) : {}),
  isDuplicate: (status, headers) => status === 429 && headers['x-ratelimit-limit'] === '1',
};
