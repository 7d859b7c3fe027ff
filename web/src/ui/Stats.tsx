export function Stats({ entries }: { entries: [label: string, value: string][] }) {
  return (
    <dl class="stats">
      {entries.map(([label, value]) => (
        <div key={label}>
          <dt>{label}</dt>
          <dd>{value}</dd>
        </div>
      ))}
    </dl>
  );
}
