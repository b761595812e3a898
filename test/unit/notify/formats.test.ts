import { expect } from 'chai';
import { flux } from '../../../src/notify/formats/flux.js';
import { slack } from '../../../src/notify/formats/slack.js';
import { teams } from '../../../src/notify/formats/teams.js';

const event = (more = {}) => ({
  ...{ id: '1', key: 'k', time: '2026-01-01T00:00:00.000Z', uid: 'u', kind: 'HelmRelease', namespace: 'apps' },
  ...{ name: 'web', type: 'Failed', reason: 'NotReady', message: 'the cause', change: 'Revision 2' },
  commands: ['windvane status web -n apps'],
  ...more,
});
const many = (count: number, more) =>
  Array.from({ length: count }, (_, index) => event({ uid: `${index}`, name: `web-${index}`, ...more }));
const NOISY = '<!channel> <@U123> @here <at>Ann</at> ``` [a](https://example.com) {{DATE(2017-02-14T06:00:00Z)}} a&b';
const elementsOf = (body) => body.attachments[0].content.body;

describe('the formats of messages', () => {
  it('put the cause, the change and the command in a Slack message', () => {
    expect(slack.body([event()]).text).to.equal(
      '🔴 HelmRelease apps/web failed\n```\nNotReady: the cause\nRevision 2\n```\nNext: `windvane status web -n apps`',
    );
  });

  it("keep a log within Slack's code block, where it mentions nobody", () => {
    const { text } = slack.body([event({ message: `${NOISY} web@sha256:0a`, reason: NOISY, change: NOISY })]);
    expect(text)
      .to.include('&lt;!channel&gt;')
      .and.include('a&amp;b')
      .and.include('web@sha256:0a')
      .and.not.match(/[<>]|@here|@U123/);
    expect(text.match(/```/g)).to.have.length(2);
  });

  it('give Teams only runs of plain text, with no mention or date function', () => {
    const elements = elementsOf(teams.body([event({ message: NOISY })]));
    expect([...new Set(elements.map(({ type, inlines }) => `${type} ${inlines[0].type}`))]).to.eql([
      'RichTextBlock TextRun',
    ]);
    expect(JSON.stringify(elements))
      .to.include('a&b')
      .and.not.match(/<at>|\{\{DATE/);
  });

  it("defuse mentions for Flux's providers, and take only Flux's own 429 for a duplicate", () => {
    expect(flux.body([event({ message: NOISY })]).message).to.not.match(/<!channel|<@|@here/);
    expect([{ 'x-ratelimit-limit': '1' }, {}].map((headers) => flux.isDuplicate(429, headers))).to.eql([true, false]);
  });

  it("send a set's event to Flux as a HelmRelease's, since an Alert can name no other kind of ours", () => {
    const { involvedObject, message } = flux.body([event({ kind: 'HelmReleaseSet', name: 'shop' })]);
    expect(involvedObject).to.include({ kind: 'HelmRelease', name: 'shop' });
    expect(message).to.match(/^HelmReleaseSet shop: /);
  });

  it("stay within each service's limit, whatever the text and however many events", () => {
    const [name, namespace] = ['n'.repeat(63), 's'.repeat(63)];
    for (const count of [1, 5, 6, 2000]) {
      for (const piece of ['&', 'a\n', '界', '"']) {
        const text = piece.repeat(1800);
        const commands = Array(2).fill(`windvane rollback ${name} -n ${namespace}`);
        const events = many(count, { name, namespace, commands, message: text, reason: text, change: text });
        expect(slack.body(events).text.length).to.be.at.most(4000);
        expect(Buffer.byteLength(JSON.stringify(teams.body(events)))).to.be.below(28_000);
      }
    }
  });

  it("count all in a digest, put failures first, and keep one release's events in order", () => {
    const brief = [event({ name: 'brief' }), event({ name: 'brief', type: 'Recovered' })];
    const { text } = slack.body([...brief, ...many(10, {})]);
    expect(text).to.match(/^🔴 Releases: 11 failed, 1 recovered\n\n🔴 HelmRelease apps\/web-0 failed/);
    expect(text).to.match(
      /7 more.*brief failed: NotReady\napps\/brief recovered\n```\nNext: `windvane status --problems -n apps`$/s,
    );
  });
});
