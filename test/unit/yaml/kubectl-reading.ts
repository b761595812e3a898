import { spawnSync } from 'node:child_process';
import { mkdirSync, mkdtempSync, rmSync, writeFileSync } from 'node:fs';
import { tmpdir } from 'node:os';
import { join } from 'node:path';
import { canonicalJson, dig, type Json } from '../../../src/api/json.js';
import { parseYamlDocuments, YamlError } from '../../../src/yaml/yaml.js';
import { kubectl } from '../../support/programs.js';

export const REFUSED = 'refused';

const manifest = (body: string, index: number) => `apiVersion: t.dev/v1\nkind: T\nmetadata: {name: c${index}}\n${body}`;

/** Equal for equal data. Kubernetes keeps every digit of a signed 64-bit integer, and rounds larger ones. */
export function comparable(value: Json | undefined): string {
  return canonicalJson(value).replace(/"(?:\\.|[^"\\])*"|-?\d[\d.e+-]*/g, (token) =>
    /^\d{19,}$/.test(token) && BigInt(token) >= 2n ** 63n ? String(Number(token)) : token,
  );
}

function parseExactly(json: string): Json {
  const marked = json.replace(/"(?:\\.|[^"\\])*"|-?\d[\d.e+-]*/g, (token) =>
    /^-?\d{16,21}$/.test(token) ? `{"$integer":"${token}"}` : token,
  );
  return JSON.parse(marked, (_, value) => (value?.$integer ? BigInt(value.$integer) : value));
}

/** What one offline run of kubectl makes of the key `v` in each text, as the end of a manifest of its own. */
export async function kubectlReadings(bodies: string[]): Promise<string[]> {
  const program = await kubectl();
  const directory = mkdtempSync(join(tmpdir(), 'windvane-yaml-'));
  try {
    const [KUBECONFIG, files] = [join(directory, 'kubeconfig'), join(directory, 'files')];
    writeFileSync(KUBECONFIG, '');
    mkdirSync(files);
    for (const [index, body] of bodies.entries()) writeFileSync(join(files, `${index}.yaml`), manifest(body, index));
    const { stdout } = spawnSync(program, ['patch', '--local', '--type=json', '-p', '[]', '-o', 'json', '-f', files], {
      env: { KUBECONFIG, HOME: directory },
      encoding: 'utf8',
      maxBuffer: 2 ** 28,
    });
    const objects = parseExactly(`[${stdout.replaceAll('\n}\n{', '\n},{')}]`) as Json[];
    const read = new Map(objects.map((object) => [dig(object, 'metadata', 'name'), comparable(dig(object, 'v'))]));
    return bodies.map((_, index) => read.get(`c${index}`) ?? REFUSED);
  } finally {
    rmSync(directory, { recursive: true });
  }
}

export function ourReading(body: string): string {
  try {
    return comparable(dig(parseYamlDocuments(manifest(body, 0)), 0, 'v'));
  } catch (error) {
    if (error instanceof YamlError) return REFUSED;
    throw error;
  }
}
