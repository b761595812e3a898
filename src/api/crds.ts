import { z } from 'zod';
import { rules } from './fields.js';
import type { JsonObject } from './json.js';
import { NOTIFIERS, notifierSpecSchema, notifierStatusSchema } from './notifier.js';
import { policySpecSchema, policyStatusSchema, RELEASE_POLICIES } from './policy.js';
import { GROUP, HELM_RELEASES, HELM_REPOSITORIES } from './release.js';
import { repositorySpecSchema } from './repository.js';
import { HELM_RELEASE_SETS, setSpecSchema } from './set.js';
import { setStatusSchema } from './set-status.js';
import { specSchema } from './spec.js';
import { statusSchema } from './status.js';

function openApi(schema: z.ZodType): JsonObject {
  return z.toJSONSchema(schema, { target: 'openapi-3.0', io: 'input' }) as JsonObject;
}

function column(name: string, jsonPath: string, type = 'string'): JsonObject {
  return { name, type, jsonPath };
}

const AGE = column('Age', '.metadata.creationTimestamp', 'date');

function definition(
  type: { kind: string; plural: string; namespaced: boolean },
  shortName: string,
  version: JsonObject,
): JsonObject {
  const { kind, plural } = type;
  return {
    apiVersion: 'apiextensions.k8s.io/v1',
    kind: 'CustomResourceDefinition',
    metadata: { name: `${plural}.${GROUP}` },
    spec: {
      group: GROUP,
      scope: type.namespaced ? 'Namespaced' : 'Cluster',
      names: { kind, listKind: `${kind}List`, plural, singular: kind.toLowerCase(), shortNames: [shortName] },
      versions: [{ name: 'v1', served: true, storage: true, ...version }],
    },
  };
}

function rootSchema(description: string, properties: JsonObject, extra: JsonObject = {}): JsonObject {
  const standard = { apiVersion: { type: 'string' }, kind: { type: 'string' }, metadata: { type: 'object' } };
  return {
    openAPIV3Schema: {
      type: 'object',
      description,
      required: ['spec'],
      properties: { ...standard, ...properties },
      ...extra,
    },
  };
}

const releaseRules = rules(
  [
    'self.metadata.name.size() <= 63',
    'the name must be at most 63 characters, since release records carry it in a label',
  ],
  [
    'has(self.spec.releaseName) || self.metadata.name.size() <= 53',
    'Helm allows 53 characters in a release name; shorten the name or set spec.releaseName',
  ],
  [
    `has(self.spec.releaseName)
      ? self.spec.releaseName == (has(oldSelf.spec.releaseName) ? oldSelf.spec.releaseName : self.metadata.name)
      : !has(oldSelf.spec.releaseName) || oldSelf.spec.releaseName == self.metadata.name`,
    'spec.releaseName is immutable; create another HelmRelease, and set deletionPolicy: Orphan on this one to keep its release',
  ],
) as JsonObject;

const setRules = rules([
  'self.metadata.name.size() <= 53',
  "the name must be at most 53 characters, since it starts the name of each HelmRelease and is the release's",
]) as JsonObject;

/** The kinds that a cluster must serve before the operator starts. */
export const OWN_KINDS = [HELM_RELEASES, HELM_RELEASE_SETS, HELM_REPOSITORIES, NOTIFIERS, RELEASE_POLICIES];

/** The CustomResourceDefinitions, as `crds/` holds them. */
export function customResourceDefinitions(): JsonObject[] {
  return [
    definition(HELM_RELEASES, 'wvr', {
      subresources: { status: {} },
      additionalPrinterColumns: [
        column('Chart', '.status.release.chart'),
        column('Version', '.status.release.version'),
        column('Revision', '.status.release.revision', 'integer'),
        column('Phase', '.status.phase'),
        column('Healthy', '.status.conditions[?(@.type=="Healthy")].status'),
        column('Message', '.status.conditions[?(@.type=="Ready")].message'),
        AGE,
      ],
      schema: rootSchema(
        'A Helm release that Windvane drives to DEPLOYED and keeps there.',
        { spec: openApi(specSchema), status: openApi(statusSchema) },
        releaseRules,
      ),
    }),
    definition(HELM_RELEASE_SETS, 'wvset', {
      subresources: { status: {} },
      additionalPrinterColumns: [
        column('Chart', '.status.chart'),
        column('Version', '.status.version'),
        column('Revision', '.status.revision', 'integer'),
        column('Phase', '.status.phase'),
        column('Message', '.status.conditions[?(@.type=="Ready")].message'),
        AGE,
      ],
      schema: rootSchema(
        'One chart on many clusters or namespaces, rolled out in stages.',
        { spec: openApi(setSpecSchema), status: openApi(setStatusSchema) },
        setRules,
      ),
    }),
    definition(HELM_REPOSITORIES, 'wvrepo', {
      additionalPrinterColumns: [column('URL', '.spec.url'), AGE],
      schema: rootSchema('A name for a chart repository and its credentials.', { spec: openApi(repositorySpecSchema) }),
    }),
    definition(NOTIFIERS, 'wvnotify', {
      subresources: { status: {} },
      additionalPrinterColumns: [
        column('Type', '.spec.type'),
        column('Ready', '.status.conditions[?(@.type=="Ready")].status'),
        column('Message', '.status.conditions[?(@.type=="Ready")].message'),
        AGE,
      ],
      schema: rootSchema('Tells a chat or a webhook when releases fail, recover or wait for approval.', {
        spec: openApi(notifierSpecSchema),
        status: openApi(notifierStatusSchema),
      }),
    }),
    definition(RELEASE_POLICIES, 'wvpolicy', {
      subresources: { status: {} },
      additionalPrinterColumns: [
        column('Ready', '.status.conditions[?(@.type=="Ready")].status'),
        column('Approval', '.spec.approval'),
        column('Reason', '.spec.reason'),
        AGE,
      ],
      schema: rootSchema('Windows, approval and protection for many releases at once.', {
        spec: openApi(policySpecSchema),
        status: openApi(policyStatusSchema),
      }),
    }),
  ];
}
