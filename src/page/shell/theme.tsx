import { Moon, Sun } from 'lucide-react';
import { type ReactNode, useEffect, useState } from 'react';

const KEY = 'theme';

/** The page follows the system until a person chooses. */
export function ThemeSwitch(): ReactNode {
  const [chosen, setChosen] = useState(() => localStorage.getItem(KEY));
  useEffect(() => {
    if (!chosen) return;
    document.documentElement.dataset.theme = chosen;
    localStorage.setItem(KEY, chosen);
  }, [chosen]);
  const isDark = chosen ? chosen === 'dark' : matchMedia('(prefers-color-scheme: dark)').matches;
  const other = isDark ? 'light' : 'dark';
  return (
    <button type="button" className="quiet" aria-label={`Use the ${other} theme`} onClick={() => setChosen(other)}>
      {isDark ? <Sun aria-hidden /> : <Moon aria-hidden />}
    </button>
  );
}
