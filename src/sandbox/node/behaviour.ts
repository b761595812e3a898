/** What a simulated container does. */
export type Behaviour =
  | { kind: 'ready' }
  | { kind: 'never-ready' }
  | { kind: 'bad-probe' }
  | { kind: 'bad-pull' }
  | { kind: 'bad-name' }
  | { kind: 'no-command' }
  | { kind: 'slow'; seconds: number }
  | { kind: 'hung'; seconds: number }
  | { kind: 'oom'; seconds: number }
  | { kind: 'crash'; exitCode: number };

export interface PodSelector {
  namespace: string;
  namePrefix?: string | undefined;
}

const SIMULATED_IMAGE = /(?:^|\/)sim\/([^/@]+)(?:@.*)?$/;

function parse(text: string): Behaviour | undefined {
  const [kind, tag = ''] = text.split(':');
  if (
    kind === 'ready' ||
    kind === 'never-ready' ||
    kind === 'bad-probe' ||
    kind === 'bad-pull' ||
    kind === 'no-command'
  )
    return { kind };
  if ((kind === 'slow' || kind === 'hung' || kind === 'oom') && /^\d{1,6}(\.\d+)?$/.test(tag))
    return { kind, seconds: Number(tag) };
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
      throw new Error(
        `"${text}" is no behaviour; use ready, never-ready, bad-probe, bad-pull, no-command, slow:<seconds>, hung:<seconds>, oom:<seconds> or crash:<exit code>`,
      );
    }
    this.#byPrefix.set(prefix, behaviour);
  }

  find(namespace: string, name: string): Behaviour | undefined {
    const matches = [...this.#byPrefix].filter(([prefix]) => `${namespace}/${name}`.startsWith(prefix));
    return matches.sort(([a], [b]) => b.length - a.length)[0]?.[1];
  }
}
