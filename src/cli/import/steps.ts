/** One command for each namespace of these `namespace/name` keys, given the names in it. */
export function perNamespace(keys: readonly string[], command: (namespace: string, names: string) => string): string[] {
  const names = new Map<string, string[]>();
  for (const [namespace = '', name = ''] of keys.map((key) => key.split('/')))
    if (!names.get(namespace)?.push(name)) names.set(namespace, [name]);
  return [...names].map(([namespace, here]) => command(namespace, here.join(' ')));
}

export const CHECK = ['Check the manifests that this command printed:', 'windvane diff -f FILE'];

/** The steps that every move has, once the old tool has let go. */
export function adoptionSteps(subjects: readonly string[]): string[][] {
  return [
    ['Apply the manifests:', 'kubectl apply --server-side -f FILE'],
    [
      'Wait until each release is DEPLOYED:',
      ...perNamespace(subjects, (namespace) => `windvane status -n ${namespace}`),
    ],
  ];
}

export function numbered(steps: readonly string[][]): string[] {
  const lines = steps.flatMap(([sentence, ...commands], index) => [
    `${index + 1}. ${sentence}`,
    ...commands.map((command) => `     ${command}`),
  ]);
  return lines.length > 0 ? ['', 'Move over in this order:', ...lines] : [];
}
