import { signal } from "@preact/signals";

function read() {
  const style = getComputedStyle(document.documentElement);
  return (name: string) => style.getPropertyValue(`--${name}`).trim();
}

/** Looks up a variable of `theme.css`, for what is drawn on a canvas. */
export const theme = signal<Theme>((name) => read()(name));
export type Theme = ReturnType<typeof read>;

matchMedia("(prefers-color-scheme: dark)").addEventListener("change", () => {
  theme.value = read();
});
