import type { ChartRequest } from '../../../src/source/types.js';
import type { Files } from './fixtures.js';

export const LOGIN = { username: 'team', password: 'hunter2' };

/** A `notBefore` that no earlier answer meets. */
export const now = () => Date.now() + 1;

export const inline = (archive: Buffer): ChartRequest => ({
  location: { kind: 'inline', archive, origin: 'the archive' },
});
export const local = (path: string): ChartRequest => ({ location: { kind: 'local', path } });

export function fromRepository(url: string, name = 'web', version?: string): ChartRequest {
  return { location: { kind: 'repository', url, name, version } };
}

export function secret(data: Files | object): Record<string, Buffer> {
  return Object.fromEntries(Object.entries(data).map(([key, value]) => [key, Buffer.from(value)]));
}
