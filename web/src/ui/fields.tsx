import { useId, useLayoutEffect, useRef } from "preact/hooks";

/** A field without a value gives `null`. */
interface Props<T> {
  label: string;
  value: T | null | undefined;
  onChange: (value: T | null) => void;
  /** What holds without a value. */
  usual?: string;
  about?: string;
}

/** Half a word or a number is no value yet, so what is typed is replaced only when the value changes. */
function useShown(value: string | number | null | undefined) {
  const input = useRef<HTMLInputElement>(null);
  useLayoutEffect(() => {
    const text = String(value ?? "");
    if (input.current && input.current.value !== text) input.current.value = text;
  }, [value]);
  return input;
}

export function TextField({
  label,
  value,
  onChange,
  usual,
  about,
  options,
  isEager,
}: Props<string> & { options?: string[]; isEager?: boolean }) {
  const list = useId();
  const take = ({ currentTarget }: { currentTarget: HTMLInputElement }) =>
    onChange(currentTarget.value || null);
  return (
    <>
      <label class="field" title={about}>
        {label}
        <input
          type="text"
          ref={useShown(value)}
          placeholder={usual}
          list={options ? list : undefined}
          autocomplete="off"
          onChange={take}
          onInput={isEager ? take : undefined}
        />
      </label>
      {options && (
        <datalist id={list}>
          {options.map((option) => (
            <option key={option} value={option} />
          ))}
        </datalist>
      )}
    </>
  );
}

export function NumberField({
  label,
  value,
  onChange,
  usual,
  about,
  ...range
}: Props<number> & { min?: number; max?: number; step?: number }) {
  return (
    <label class="field" title={about}>
      {label}
      <input
        type="number"
        step="any"
        {...range}
        ref={useShown(value)}
        placeholder={usual}
        onChange={({ currentTarget }) => {
          // One that is out of range is passed on, and refused with the reason.
          if (!currentTarget.validity.badInput)
            onChange(currentTarget.value === "" ? null : currentTarget.valueAsNumber);
        }}
      />
    </label>
  );
}

/** `options` lead from a value to its words. */
export function ChoiceField<T extends string>({
  label,
  value,
  onChange,
  usual,
  about,
  options,
}: Props<T> & { options: Partial<Record<T, string>> }) {
  const id = useId();
  return (
    <div class="field" title={about}>
      <label for={id}>{label}</label>
      <select
        id={id}
        value={value ?? ""}
        onChange={({ currentTarget }) => onChange((currentTarget.value || null) as T | null)}
      >
        {usual !== undefined && <option value="">{usual}</option>}
        {Object.entries<string | undefined>(options).map(([option, words]) => (
          <option key={option} value={option}>
            {words}
          </option>
        ))}
      </select>
    </div>
  );
}

export function FlagField({ label, value, onChange, about }: Props<boolean>) {
  return (
    <label class="flag" title={about}>
      <input
        type="checkbox"
        checked={value ?? false}
        onChange={({ currentTarget }) => onChange(currentTarget.checked || null)}
      />
      {label}
    </label>
  );
}

export const named = (names: string[]) => Object.fromEntries(names.map((name) => [name, name]));
