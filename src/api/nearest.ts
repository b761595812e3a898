import leven from 'leven';

const MIN_SHARED_START = 6;

function folded(word: string): string {
  return word.toLowerCase().replace(/[-_]/g, '');
}

function sortedLetters(word: string): string {
  return [...word].sort().join('');
}

/** The candidate of which `word` is probably a misspelling. */
export function misspeltFrom(word: string, candidates: readonly string[]): string | undefined {
  const given = folded(word);
  const most = given.length < 8 ? 1 : 2;
  return candidates
    .map((candidate) => {
      const isShuffled = sortedLetters(given) === sortedLetters(folded(candidate));
      const distance = leven(given, folded(candidate), { maxDistance: most + 1 });
      return { candidate, distance: isShuffled ? Math.min(distance, most) : distance };
    })
    .filter(({ distance }) => distance <= most)
    .sort((a, b) => a.distance - b.distance)[0]?.candidate;
}

/** The same, or else one that starts alike, as `replicaCount` does for `replicas`. */
export function nearest(word: string, candidates: readonly string[]): string | undefined {
  const start = folded(word).slice(0, MIN_SHARED_START);
  const startsAlike = (candidate: string): boolean =>
    start.length > 2 && candidate.length > 2 && folded(candidate).startsWith(start.slice(0, candidate.length));
  return misspeltFrom(word, candidates) ?? candidates.find(startsAlike);
}
