export type Stat = [label: string, value: string, about?: string];

/** What figures mean, in a way that a finger or a keyboard reaches too. */
export function Glossary({ terms }: { terms: [label: string, about: string | undefined][] }) {
  const explained = [...new Map(terms.filter(([, about]) => about))];
  if (explained.length === 0) return null;
  return (
    <details class="glossary">
      <summary>What these figures mean</summary>
      <ul>
        {explained.map(([label, about]) => (
          <li key={label}>
            <b>{label}:</b> {about}
          </li>
        ))}
      </ul>
    </details>
  );
}

export function Stats({ entries }: { entries: Stat[] }) {
  return (
    <div class="stack tight">
      <dl class="stats">
        {entries.map(([label, value, about]) => (
          <div key={label} title={about}>
            <dt>{label}</dt>
            <dd>{value}</dd>
          </div>
        ))}
      </dl>
      <Glossary terms={entries.map(([label, , about]) => [label, about])} />
    </div>
  );
}
