import { spawn } from 'node:child_process';
import { once } from 'node:events';
import { writeFile } from 'node:fs/promises';
import { join } from 'node:path';
import { pinnedProgram } from './programs.js';
import { startServer } from './servers/repository.js';
import { eventually } from './wait.js';

/** A real Prometheus on loopback that scrapes one port as `job`, and evaluates `rules`, every second. */
export async function startPrometheus(directory: string, job: string, port: number, rules: object) {
  const program = await pinnedProgram('prometheus', 'prometheus=2.34.0');
  const config = {
    global: { scrape_interval: '1s', evaluation_interval: '1s' },
    rule_files: ['rules.yml'],
    scrape_configs: [{ job_name: job, honor_labels: true, static_configs: [{ targets: [`127.0.0.1:${port}`] }] }],
  };
  await writeFile(join(directory, 'prometheus.yml'), JSON.stringify(config));
  await writeFile(join(directory, 'rules.yml'), JSON.stringify(rules));
  const vacated = await startServer(() => {});
  await vacated.close();
  const child = spawn(program, [`--web.listen-address=${new URL(vacated.url).host}`], {
    cwd: directory,
    env: {},
    stdio: ['ignore', 'ignore', 'pipe'],
  });
  const ended = once(child, 'close');
  let log = '';
  child.stderr.on('data', (chunk) => (log += chunk));

  async function query(expression: string) {
    const response = await fetch(`${vacated.url}/api/v1/query?${new URLSearchParams({ query: expression })}`);
    const { error, data } = await response.json();
    if (error) throw new Error(`${expression}: ${error}`);
    return data.result;
  }

  return {
    query,
    scraped: () =>
      eventually(
        async () => (await query('up == 1')).length > 0,
        () => `Prometheus to scrape:\n${log}`,
      ),
    async close() {
      child.kill('SIGKILL');
      await ended;
    },
  };
}
