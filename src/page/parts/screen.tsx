import { type ReactNode, useId } from 'react';
import { Link, useSearchParams } from 'react-router';

interface HeaderProps {
  title: string;
  /** The screens above this one. */
  trail?: [label: string, path: string][];
  beside?: ReactNode;
  children?: ReactNode;
}

export function ScreenHeader({ title, trail, beside, children }: HeaderProps): ReactNode {
  return (
    <header className="screen-header">
      <title>{`${title} · Windvane`}</title>
      <div>
        {trail && (
          <nav className="trail" aria-label="Breadcrumb">
            {trail.map(([label, path]) => (
              <Link key={path} to={path}>
                {label}
              </Link>
            ))}
          </nav>
        )}
        <div className="title">
          <h1>{title}</h1>
          {beside}
        </div>
      </div>
      {children}
    </header>
  );
}

export function Card({
  title,
  beside,
  children,
}: {
  title: string;
  beside?: ReactNode;
  children: ReactNode;
}): ReactNode {
  const id = useId();
  return (
    <section className="card" aria-labelledby={id}>
      <header>
        <h2 id={id}>{title}</h2>
        {beside}
      </header>
      {children}
    </section>
  );
}

/** A choice that lives in the URL. `replace` is for one that changes with every key, and makes no step in the history. */
export function useParameter(name: string, { replace = false } = {}): [string, (value: string) => void] {
  const [parameters, setParameters] = useSearchParams();
  const set = (value: string): void => {
    // The router's copy may be a render behind.
    const next = new URLSearchParams(location.hash.split('?')[1]);
    if (value) next.set(name, value);
    else next.delete(name);
    setParameters(next, { replace });
  };
  return [parameters.get(name) ?? '', set];
}

export function Choice({
  parameter,
  label,
  options,
}: {
  parameter: string;
  label: string;
  options: readonly string[];
}): ReactNode {
  const [value, setValue] = useParameter(parameter);
  return (
    <select aria-label={label} value={value} onChange={(event) => setValue(event.target.value)}>
      <option value="">All {label.toLowerCase()}s</option>
      {[...new Set([...options, value])]
        .filter(Boolean)
        .sort()
        .map((option) => (
          <option key={option}>{option}</option>
        ))}
    </select>
  );
}

export function counted(count: number, noun: string): string {
  return `${count.toLocaleString('en')} ${noun}${count === 1 ? '' : 's'}`;
}
