/** `entries` maps a `.key` class to what it stands for. */
export function Legend({ entries, hint }: { entries: Record<string, string>; hint?: string }) {
  return (
    <ul class="legend" aria-label="Legend">
      {Object.entries(entries).map(([key, meaning]) => (
        <li key={key}>
          <span class={`key ${key}`} />
          {meaning}
        </li>
      ))}
      {hint && <li class="hint">{hint}</li>}
    </ul>
  );
}
