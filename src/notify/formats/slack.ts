import { digest, type Section, withoutMentions } from './digest.js';
import type { Format } from './format.js';

/** Slack splits a longer text, even within a code block. */
const MAX_LENGTH = 4000;
const SIGNS = { bad: '🔴', warning: '🟡', good: '🟢' };
const FENCE = '```';

/** Slack has no escape for a backtick, and Mattermost takes a bare `@channel` for a mention. */
function escaped(text: string): string {
  const entities = text.replaceAll('&', '&amp;').replaceAll('<', '&lt;').replaceAll('>', '&gt;');
  return withoutMentions(entities).replaceAll('`', "'");
}

function paragraph({ tone, title, text, commands }: Section): string {
  const next = commands.map((command) => `\`${escaped(command)}\``).join(' or ');
  return [`${SIGNS[tone]} ${escaped(title)}`, text && `${FENCE}\n${escaped(text)}\n${FENCE}`, next && `Next: ${next}`]
    .filter(Boolean)
    .join('\n');
}

/** An incoming webhook. It uses only `text` and code spans, which Slack and Mattermost read alike. */
export const slack: Format = {
  body: (events) =>
    digest(
      events,
      (sections) => ({ text: sections.map(paragraph).join('\n\n'), unfurl_links: false, unfurl_media: false }),
      ({ text }) => text.length <= MAX_LENGTH,
    ),
};
