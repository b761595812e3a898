/** The page's actions. Each is the command of that name, with its checks. */
import { z } from 'zod';
import { ACTIONS } from '../../views/actions.js';
import { endFreeze, startFreeze } from '../freeze.js';
import { send } from '../requests/requests.js';
import { asCommandLine, objectName, type PageContext, Refusal, subject } from './context.js';
import type { Command, Reply } from './protocol.js';

const TAKE_UP_MS = 10_000;

const commandSchema: z.ZodType<Command> = z.union([
  subject
    .extend({ action: z.enum(ACTIONS), argument: z.string().min(1).optional() })
    .refine(({ action, argument }) => action !== 'approve' || argument, 'an approval names the id that was shown'),
  z.object({
    action: z.literal('freeze'),
    reason: z.string().min(1),
    until: z.string().optional(),
    namespace: objectName.optional(),
  }),
  z.object({ action: z.literal('unfreeze'), name: objectName }),
]);

function run({ session }: PageContext, command: Command): Promise<string> {
  if (command.action === 'unfreeze') return endFreeze(session, { name: command.name });
  if (command.action === 'freeze') {
    const { reason, until, namespace } = command;
    // A freeze of one namespace must not replace a wider one, nor that of another namespace.
    const name = namespace ? `freeze-${namespace}` : 'freeze';
    return startFreeze(session, { name, reason, namespace, timeout: TAKE_UP_MS, ...(until && { until }) });
  }
  const { action, argument } = command;
  const [scoped, name] = asCommandLine(session, command);
  const flags = { wait: false, yes: true, timeout: TAKE_UP_MS, clear: action === 'endHold' };
  return send(action === 'endHold' ? 'rollback' : action, name, { session: scoped, argument, flags });
}

export async function perform(context: PageContext, body: unknown): Promise<Reply> {
  if (context.flags.readOnly) throw new Refusal(403, 'This page was started with --read-only');
  return { message: await run(context, commandSchema.parse(body)) };
}
