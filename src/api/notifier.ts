import { z } from 'zod';
import { choice, count, flag, rules, secretRef } from './fields.js';
import { labelSelector } from './label-selector.js';
import type { Metadata } from './metadata.js';
import { API_VERSION } from './release.js';
import { conditionList, conditionSchema, note, observedGeneration } from './status.js';

export const NOTIFIERS = { apiVersion: API_VERSION, kind: 'Notifier', plural: 'notifiers', namespaced: true };

const EVENT_TYPES = ['Deployed', 'Failed', 'Stalled', 'AwaitingApproval', 'Unhealthy', 'Drifted', 'Recovered'] as const;

export type EventType = (typeof EVENT_TYPES)[number];

export const DEFAULT_EVENTS = EVENT_TYPES.filter((type): boolean => type !== 'Deployed' && type !== 'Drifted');

const scope = z.object({
  selector: labelSelector('The releases and sets to tell of. Default: all.'),
  namespaceSelector: labelSelector(
    "Tell of releases and sets in these namespaces too. Honoured only in the operator's namespace. Default: none.",
  ),
  events: z
    .array(z.enum(EVENT_TYPES))
    .min(1)
    .max(EVENT_TYPES.length)
    .meta({
      description: 'What to tell of. Default: all but Deployed and Drifted.',
      ...rules([
        "!('Recovered' in self) || 'Failed' in self || 'Stalled' in self || 'Unhealthy' in self",
        'Recovered is sent only after Failed, Stalled or Unhealthy; add one of those',
      ]),
    })
    .optional(),
});

export const notifierSpecSchema = z
  .object({
    type: choice(
      ['Slack', 'Teams', 'Webhook', 'Flux'],
      "The receiver. Slack is also for Mattermost, and Flux is the event server of Flux's notification-controller.",
    ),
    secretRef: secretRef('Where to send. Keys: url, and optionally hmacKey, token and ca.crt.'),
    ...scope.shape,
    suspend: flag('Send nothing. What has changed meanwhile is told afterwards. Default: false.'),
  })
  .meta({ description: 'Whom to tell of what.' });

const event = z.object({
  id: note('The same each time that the event is sent.'),
  type: choice(EVENT_TYPES, 'What happened.'),
  time: note('When it was noticed.'),
  key: note('The entry that it belongs to.'),
  kind: note("The resource's kind."),
  namespace: note('Its namespace.'),
  name: note('Its name.'),
  uid: note('Its UID.'),
  reason: note('The cause, in one word.'),
  message: note('The cause, down to the pod.'),
  revision: count('The newest revision.').optional(),
  chart: note("That revision's chart.").optional(),
  version: note("The chart's version.").optional(),
  change: note('What changed.').optional(),
  commands: z.array(z.string()).meta({ description: 'What to type next.' }),
});

const entry = z.object({
  key: note("The start of a resource's UID, and a topic."),
  mark: note('The state that needs no further message.'),
  told: z.boolean().meta({ description: 'Whether the receiver has heard of this trouble.' }).optional(),
  oldAt: count("The resource's generation, if the trouble is older than the Notifier.").optional(),
  progress: count("How far a set's rollout had come at this trouble.").optional(),
  missed: z.string().meta({ description: 'The id of its event, which was given up.' }).optional(),
});

const ledger = z.object({
  scope: z
    .unknown()
    .meta({
      description: 'The selectors and events that the entries are for.',
      type: 'object',
      'x-kubernetes-preserve-unknown-fields': true,
    })
    .optional() as z.ZodOptional<z.ZodType<Scope>>,
  entries: z.array(entry).meta({ description: 'What needs no further message.' }).optional(),
  outbox: z.array(event).meta({ description: 'The events that are still to be delivered.' }).optional(),
  failure: z
    .object({
      receiver: note('The versions of the spec and the Secret that it was tried with.'),
      message: note('Why it failed.'),
      attempts: count('Failed attempts with the present outbox.'),
      retryAt: note('When the next attempt starts.').optional(),
    })
    .meta({ description: 'The last delivery, if it failed.' })
    .optional(),
});

export const notifierStatusSchema = z
  .object({
    observedGeneration,
    lastDeliveredAt: note('When the receiver last took a message.').optional(),
    conditions: conditionList(
      conditionSchema.extend({
        type: note('Ready.'),
        message: note("The cause, such as the last delivery's error. Never the URL."),
      }),
    ),
    ledger: ledger.meta({ description: "The operator's own notes. Not for use by others." }).optional(),
  })
  .meta({ description: 'Whether messages arrive.', default: { observedGeneration: -1 } });

export type Scope = z.infer<typeof scope>;
export type NotifierSpec = z.infer<typeof notifierSpecSchema>;
export type NotifierStatus = z.infer<typeof notifierStatusSchema>;
export type NotifierLedger = z.infer<typeof ledger>;
export type LedgerEntry = z.infer<typeof entry>;
export type OutboxEvent = z.infer<typeof event>;

export type Notifier = {
  apiVersion: string;
  kind: string;
  metadata: Metadata & { namespace: string };
  spec: NotifierSpec;
  status?: NotifierStatus;
};
