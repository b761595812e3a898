import { execFile } from 'node:child_process';
import { readFileSync } from 'node:fs';
import { promisify } from 'node:util';
import { parseYamlDocuments } from '../../src/yaml/yaml.js';
import { pinnedProgram } from './programs.js';

const [{ data }] = parseYamlDocuments(
  readFileSync(new URL('../../examples/gitops/argocd/argocd-cm.yaml', import.meta.url), 'utf8'),
);
const [actions] = parseYamlDocuments(data['resource.customizations.actions.windvane.dev_HelmRelease']);

export const HEALTH: string = data['resource.customizations.health.windvane.dev_HelmRelease'];
/** The scripts that Argo CD has for a kind. */
export const scriptsOf = (kind: string): string[] =>
  ['health', 'actions'].map((part) => data[`resource.customizations.${part}.windvane.dev_${kind}`]);
export const DISCOVERY: string = actions['discovery.lua'];
export const ACTIONS: Record<string, string> = Object.fromEntries(
  actions.definitions.map((action) => [action.name, action['action.lua']]),
);

function toLua(value): string {
  if (typeof value === 'string') return `"${[...Buffer.from(value)].map((byte) => `\\${byte}`).join('')}"`;
  if (value === null || value === undefined) return 'nil';
  if (Array.isArray(value)) return `{${value.map(toLua)}}`;
  if (typeof value !== 'object') return String(value);
  return `{${Object.entries(value).map(([key, item]) => `[${toLua(key)}]=${toLua(item)}`)}}`;
}

/** Prints each result as JSON. As in Argo CD, a script has no string library, not even as methods. */
const RUNNER = String.raw`
local function json(value)
  if type(value) == "string" then
    return '"' .. string.gsub(value, '[%c"\\]', function(c) return string.format("\\u%04x", string.byte(c)) end) .. '"'
  end
  if type(value) ~= "table" then return tostring(value) end
  local parts, isList = {}, #value > 0
  for key, item in pairs(value) do parts[#parts + 1] = (isList and "" or json(key) .. ":") .. json(item) end
  return (isList and "[" or "{") .. table.concat(parts, ",") .. (isList and "]" or "}")
end
getmetatable("").__index = nil
for _, obj in ipairs(objects) do
  local globals = { obj = obj, actionParams = params, error = error, table = table, ipairs = ipairs, pairs = pairs, tostring = tostring, type = type }
  print(json(setfenv(assert(loadstring(script)), globals)()))
end`;

/** What a script returns for each object, under a real Lua 5.1. */
export async function runLua(script: string, objects: object[], actionParams?: Record<string, string>) {
  const running = promisify(execFile)(await pinnedProgram('lua', 'lua=5.1.5'), ['-'], { maxBuffer: 2 ** 26 });
  running.child.stdin.end(`local script, objects, params = ${[script, objects, actionParams].map(toLua)}\n${RUNNER}`);
  const { stdout } = await running;
  return stdout
    .trim()
    .split('\n')
    .map((line) => JSON.parse(line));
}
