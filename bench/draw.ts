/** Draws the results of `npm run bench -- --json FILE` as one SVG. Several files are drawn together. */
import { readFile, writeFile } from 'node:fs/promises';
import { Command } from 'commander';
import { type ContenderName, formatNumber, median, type Results } from './results.js';

const WIDTH = 840;
const MARGIN = 20;
const PANEL_WIDTH = (WIDTH - 2 * MARGIN) / 2;
const LABEL_WIDTH = 76;
const PLOT_WIDTH = 260;
const ROW_HEIGHT = 22;
const TITLE_HEIGHT = 44;
const LINE_HEIGHT = 64;
const COLOURS: Record<ContenderName, string> = {
  Windvane: '#0969da',
  baseline: '#54aeff',
  'helm CLI': '#8c959f',
  Flux: '#8c959f',
  floor: '#d0d7de',
};

interface Panel {
  title: string;
  note: string;
  height: number;
  body: string;
}

type Bar = { contender: ContenderName; value: number };

function text(x: number, y: number, content: string, attributes = ''): string {
  return `<text x="${x}" y="${y}" ${attributes}>${content.replaceAll('&', '&amp;').replaceAll('<', '&lt;')}</text>`;
}

function barPanel(title: string, note: string, bars: Bar[]): Panel {
  const longest = Math.max(...bars.map(({ value }) => value));
  const rows = bars.flatMap(({ contender, value }, index) => {
    const [y, width] = [index * ROW_HEIGHT, Math.max(1, Math.round((PLOT_WIDTH * value) / longest))];
    return [
      text(0, y + 12, contender),
      `<rect x="${LABEL_WIDTH}" y="${y}" width="${width}" height="16" fill="${COLOURS[contender]}"/>`,
      text(LABEL_WIDTH + width + 6, y + 12, `${formatNumber(value)} s`),
    ];
  });
  return { title, note, height: bars.length * ROW_HEIGHT, body: rows.join('\n') };
}

/** One panel for each piece of work that more than one contender did. */
function comparisons(rows: (Bar & { title: string })[], note: string): Panel[] {
  return [...new Set(rows.map(({ title }) => title))].flatMap((title) => {
    const bars = rows.filter((row) => row.title === title);
    return new Set(bars.map(({ contender }) => contender)).size > 1 ? barPanel(title, note, bars) : [];
  });
}

function churnPanels({ churn }: Results): Panel[] {
  const minutes = churn.at(-1)?.minute;
  if (!minutes) return [];
  const titles = { memoryMiB: 'memory, MiB', sockets: 'sockets', files: 'other open files', diskKiB: 'disk, KiB' };
  return (Object.keys(titles) as (keyof typeof titles)[]).map((field) => {
    const top = Math.max(1, ...churn.map((sample) => sample[field]));
    const points = churn.map((sample) => {
      const [x, y] = [LABEL_WIDTH + (PLOT_WIDTH * sample.minute) / minutes, LINE_HEIGHT * (1 - sample[field] / top)];
      return `${x.toFixed(1)},${y.toFixed(1)}`;
    });
    const body = [
      text(LABEL_WIDTH - 8, 8, top.toFixed(0), 'text-anchor="end"'),
      text(LABEL_WIDTH - 8, LINE_HEIGHT, '0', 'text-anchor="end"'),
      `<path d="M${LABEL_WIDTH} 0V${LINE_HEIGHT}h${PLOT_WIDTH}" fill="none" stroke="${COLOURS.floor}"/>`,
      `<polyline points="${points.join(' ')}" fill="none" stroke="${COLOURS.Windvane}" stroke-width="1.5"/>`,
    ].join('\n');
    const note = `${minutes.toFixed(0)} min, with an API server restart halfway`;
    return { title: `churn: ${titles[field]}`, note, height: LINE_HEIGHT, body };
  });
}

function panelsOf(results: Results): Panel[] {
  const batches = results.measurements.map(({ work, releases, contender, seconds }) => ({
    title: `${work}: ${releases} releases`,
    contender,
    value: seconds,
  }));
  const latencies = results.latencies.map((row) => ({ ...row, title: row.work, value: median(row.seconds) }));
  return [
    ...comparisons(batches, 'Shorter is better; the floor waits for no pod'),
    ...comparisons(latencies, 'Both on their defaults; shorter is better'),
    ...churnPanels(results),
  ];
}

function draw(panels: Panel[]): string {
  let y = MARGIN;
  const groups = panels.map(({ title, note, height, body }, index) => {
    const group = [
      `<g transform="translate(${MARGIN + (index % 2) * PANEL_WIDTH} ${y})">`,
      text(0, 12, title.charAt(0).toUpperCase() + title.slice(1), 'font-size="14" font-weight="bold"'),
      text(0, 30, note, 'fill="#59636e"'),
      `<g transform="translate(0 ${TITLE_HEIGHT})">\n${body}\n</g></g>`,
    ];
    const left = index % 2 === 1 ? panels[index - 1] : undefined;
    if (left || index === panels.length - 1) y += TITLE_HEIGHT + Math.max(height, left?.height ?? 0) + MARGIN;
    return group.join('\n');
  });
  return [
    `<svg xmlns="http://www.w3.org/2000/svg" width="${WIDTH}" height="${y}" viewBox="0 0 ${WIDTH} ${y}" role="img">`,
    '<title>Benchmark results</title>',
    `<rect width="${WIDTH}" height="${y}" fill="#ffffff"/>`,
    '<g font-family="Helvetica, Arial, sans-serif" font-size="12" fill="#1f2328">',
    ...groups,
    '</g></svg>\n',
  ].join('\n');
}

const command = new Command('npm run bench:chart --')
  .argument('<results.json...>')
  .requiredOption('--out <file.svg>', 'the file to write')
  .parse();
const all = await Promise.all(command.args.map(async (file) => JSON.parse(await readFile(file, 'utf8')) as Results));
const panels = all.flatMap(panelsOf);
if (panels.length === 0) command.error('These results hold no comparison and no churn to draw.');
await writeFile(command.opts<{ out: string }>().out, draw(panels));
