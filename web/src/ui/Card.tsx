import type { ComponentChildren } from "preact";

interface Props {
  title: string;
  class?: string;
  /** Stands beside the title. */
  note?: ComponentChildren;
  actions?: ComponentChildren;
  children: ComponentChildren;
}

export function Card({ title, note, actions, children, class: place = "" }: Props) {
  return (
    <section class={`card ${place}`} aria-label={title}>
      <header>
        <h2>{title}</h2>
        <div class="note">{note}</div>
        {actions}
      </header>
      {children}
    </section>
  );
}
