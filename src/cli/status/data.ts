import { words } from '../../api/masked.js';
import type { DataFormat } from '../flags.js';
import { serializeResource } from '../output.js';
import type { Session } from '../session.js';
import { type Choice, Live } from './live.js';

/** Prints each resource as it is, and again after every change. */
export function watchData(session: Session, choice: Choice, format: DataFormat): Promise<void> {
  const live = new Live(session);
  const news = live.news(choice);
  const separator = format === 'yaml' ? words`---\n` : words``;
  return live.run(() => {
    for (const resource of news().changed)
      session.terminal.data(words`${separator}${serializeResource(resource, format)}`);
  });
}
