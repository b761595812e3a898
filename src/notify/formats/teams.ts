import { digest, type Section, withoutMentions } from './digest.js';
import type { Format } from './format.js';

/** Teams takes 28 KB. */
const MAX_BYTES = 26_000;
const COLORS = { bad: 'Attention', warning: 'Warning', good: 'Good' };

/** A TextRun, unlike a TextBlock, is not read as Markdown. It does expand `{{DATE()}}`. */
function line(text: string, style: object, block: object = {}): object {
  const plain = withoutMentions(text).replaceAll('{{', '{\u200b{');
  return { type: 'RichTextBlock', inlines: [{ type: 'TextRun', text: plain, ...style }], ...block };
}

function elements({ tone, title, text, commands }: Section, index: number): object[] {
  const lines = text?.split('\n').filter(Boolean) ?? [];
  return [
    line(title, { weight: 'Bolder', color: COLORS[tone] }, { separator: index > 0 }),
    ...lines.map((each) => line(each, {}, { spacing: 'None' })),
    ...commands.map((command) => line(command, { fontType: 'Monospace' }, { spacing: 'Small' })),
  ];
}

function card(sections: Section[]): object {
  const content = {
    $schema: 'http://adaptivecards.io/schemas/adaptive-card.json',
    type: 'AdaptiveCard',
    version: '1.2',
    msteams: { width: 'Full' },
    body: sections.flatMap(elements),
  };
  return {
    type: 'message',
    attachments: [{ contentType: 'application/vnd.microsoft.card.adaptive', contentUrl: null, content }],
  };
}

/** An Adaptive Card, for the Workflows trigger "When a Teams webhook request is received". */
export const teams: Format = {
  body: (events) => digest(events, card, (body) => Buffer.byteLength(JSON.stringify(body)) <= MAX_BYTES),
};
