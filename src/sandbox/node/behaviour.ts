const PLAIN = ['ready', 'never-ready', 'bad-probe', 'bad-pull', 'bad-hook', 'no-command', 'evicted'] as const;
const TIMED = ['slow', 'hung', 'oom'] as const;

/** What a simulated container does. */
export type Behaviour =
  | { kind: (typeof PLAIN)[number] | 'bad-name' }
  | { kind: (typeof TIMED)[number]; seconds: number }
  | { kind: 'crash'; exitCode: number };

export interface PodSelector {
  namespace: string;
  namePrefix?: string | undefined;
}

const SIMULATED_IMAGE = /(?:^|\/)sim\/([^/@]+)(?:@.*)?$/;

function parse(text: string): Behaviour | undefined {
  const [kind, tag = ''] = text.split(':');
  const plain = PLAIN.find((each) => each === kind);
  if (plain) return { kind: plain };
  const timed = TIMED.find((each) => each === kind);
  if (timed && /^\d{1,6}(\.\d+)?$/.test(tag)) return { kind: timed, seconds: Number(tag) };
  if (kind === 'crash' && /^\d+$/.test(tag) && Number(tag) <= 255) return { kind, exitCode: Number(tag) };
  return undefined;
}

/** Any ordinary image works. A misspelt `sim/` image does not exist, so that a typo cannot pass for a healthy pod. */
export function behaviourOfImage(image: string): Behaviour {
  const name = SIMULATED_IMAGE.exec(image)?.[1];
  if (name === undefined) return { kind: 'ready' };
  return parse(name) ?? { kind: /^[^:]*[A-Z]/.test(name) ? 'bad-name' : 'bad-pull' };
}

/** Behaviours that replace what the images say. The longest matching prefix wins. */
export class Overrides {
  /** By `namespace/prefix`. */
  readonly #byPrefix = new Map<string, Behaviour>();

  set({ namespace, namePrefix = '' }: PodSelector, text: string | undefined): void {
    const prefix = `${namespace}/${namePrefix}`;
    if (text === undefined) {
      this.#byPrefix.delete(prefix);
      return;
    }
    const behaviour = parse(text);
    if (!behaviour) {
      const known = [...PLAIN, ...TIMED.map((kind) => `${kind}:<seconds>`)].join(', ');
      throw new Error(`"${text}" is no behaviour; use ${known} or crash:<exit code>`);
    }
    this.#byPrefix.set(prefix, behaviour);
  }

  find(namespace: string, name: string): Behaviour | undefined {
    const matches = [...this.#byPrefix].filter(([prefix]) => `${namespace}/${name}`.startsWith(prefix));
    return matches.sort(([a], [b]) => b.length - a.length)[0]?.[1];
  }
}
