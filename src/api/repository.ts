import { z } from 'zod';
import { flag, list, rules, secretRef, text } from './fields.js';
import { CREDENTIAL_KEYS, registryProvider } from './spec.js';

export const repositorySpecSchema = z
  .object({
    url: text('An http(s):// or oci:// URL.').meta(
      rules(["self.matches('^(https?|oci)://')", 'url must start with https://, http:// or oci://']),
    ),
    secretRef: secretRef(`Credentials, which a release cannot override. Keys: ${CREDENTIAL_KEYS}.`).optional(),
    provider: registryProvider,
    plainHTTP: flag('Reach an OCI registry without TLS. Default: false.'),
    passCredentials: flag(
      "Send the credentials also to other hosts that the repository's index names. Default: false.",
    ),
    allowedNamespaces: list(
      text('A namespace, or * for all.', 63),
      'Other namespaces whose releases may use it. Default: none.',
      1024,
    ),
  })
  .meta({ description: 'A chart repository and its credentials.' });

export type RepositorySpec = z.infer<typeof repositorySpecSchema>;
