import { homedir } from 'node:os';
import { isAbsolute, join } from 'node:path';

export type Environment = Record<string, string | undefined>;

export function cacheDirectory(env: Environment): string {
  const { XDG_CACHE_HOME: cacheHome, HOME: home } = env;
  return join(cacheHome && isAbsolute(cacheHome) ? cacheHome : join(home || homedir(), '.cache'), 'windvane');
}
