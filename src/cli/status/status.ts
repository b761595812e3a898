import type { Filter } from '../../views/list.js';
import type { Environment } from '../environment.js';
import type { ClusterFlags, DataFormat } from '../flags.js';
import { inSession } from '../session.js';
import { showAll } from './list.js';
import { showOne } from './one.js';

interface StatusFlags extends ClusterFlags, Filter {
  selector?: string;
  watch?: boolean;
  output?: DataFormat;
}

export function status(name: string | undefined, flags: StatusFlags, environment: Environment): Promise<void> {
  if (name !== undefined && flags.selector) throw new Error('give a name or --selector, not both');
  if (name !== undefined && (flags.problems || flags.chart !== undefined))
    throw new Error('--problems and --chart filter the list; give them without a name');
  return inSession(flags, environment, (session) =>
    name === undefined ? showAll(session, flags) : showOne(session, name, flags),
  );
}
