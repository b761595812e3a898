import { existsSync, readdirSync } from 'node:fs';
import { dirname, join } from 'node:path';
import { expect } from 'chai';
import { ROOT, readPages, withoutCodeBlocks } from '../../support/markdown.js';

const captures = (text: string, pattern: RegExp) => [...text.matchAll(pattern)].map((match) => match[1]);

/** As GitHub makes them from headings. */
function anchorsOf(page = ''): string[] {
  return captures(withoutCodeBlocks(page), /^#+ (.*)$/gm).map((heading) =>
    heading
      .toLowerCase()
      .replace(/[^\w -]/g, '')
      .replaceAll(' ', '-'),
  );
}

/** The relative links of a page, each with the path in the project that it leads to. */
function linksOf(path: string, page: string) {
  return captures(withoutCodeBlocks(page), /\]\((?!https?:)([^)\s]+)\)/g).map((link) => {
    const [file, anchor] = link.split('#');
    return { from: path, link, to: file ? join(dirname(path), file) : path, anchor };
  });
}

describe('the manual', () => {
  let pages: Map<string, string>;
  let links: ReturnType<typeof linksOf>;

  before(async () => {
    pages = await readPages();
    links = [...pages].flatMap(([path, page]) => linksOf(path, page));
  });

  it('links only to files and headings that exist', () => {
    const broken = links.filter(
      ({ to, anchor }) => !existsSync(join(ROOT, to)) || (anchor && !anchorsOf(pages.get(to)).includes(anchor)),
    );
    expect(links).to.not.be.empty;
    expect(broken.map(({ from, link }) => `${from}: ${link}`)).to.eql([]);
  });

  it('names only files and folders of the project that exist', () => {
    const named = [...pages.values()].flatMap((page) =>
      captures(page, /(?<![\w/.-])((?:src|test|bench|scripts|examples|docs)\/[\w/.-]*[\w/])/g),
    );
    expect(named).to.include('src/release/decide/decide.ts');
    expect(named.filter((path) => !existsSync(join(ROOT, path)))).to.eql([]);
  });

  it('has each folder of the source in its architecture', () => {
    const folders = captures(pages.get('docs/internals/architecture.md') ?? '', /`src\/(\w+)\/`/g);
    expect([...new Set(folders)]).to.have.members(readdirSync(join(ROOT, 'src')));
  });

  it('has each page listed in the README', () => {
    const listed = links.filter(({ from }) => from === 'README.md').map(({ to }) => to);
    expect([...pages.keys()].filter((path) => path !== 'README.md' && !listed.includes(path))).to.eql([]);
  });
});
