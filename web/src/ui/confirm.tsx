import { signal } from "@preact/signals";
import type { ComponentChildren } from "preact";
import { useEffect, useRef, useState } from "preact/hooks";

/** The second tap of a double tap comes within this time, and must not answer. */
const GUARD_MS = 500;

interface Question {
  title: string;
  /** What would be lost. */
  text: ComponentChildren;
  /** The label of the button that goes ahead. */
  action: string;
}

const asked = signal<Question & { answer: (isSure: boolean) => void }>();

/** Does something that destroys, once the user has said so. */
export async function ifConfirmed(question: Question, work: () => Promise<unknown>) {
  const isSure = await new Promise<boolean>((answer) => (asked.value = { ...question, answer }));
  asked.value = undefined;
  if (isSure) await work();
}

function Dialog({ title, text, action, answer }: NonNullable<typeof asked.value>) {
  const dialog = useRef<HTMLDialogElement>(null);
  const [isReady, setReady] = useState(false);
  useEffect(() => {
    dialog.current?.showModal();
    const timer = setTimeout(() => setReady(true), GUARD_MS);
    return () => clearTimeout(timer);
  }, []);
  return (
    <dialog
      ref={dialog}
      aria-labelledby="question"
      onClose={({ currentTarget }) => answer(currentTarget.returnValue === "yes")}
      onKeyDown={(event) => event.stopPropagation()}
    >
      <div class="stack">
        <h2 id="question">{title}</h2>
        <p>{text}</p>
        <div class="buttons">
          <button onClick={() => dialog.current?.close()}>Cancel</button>
          <button class="danger" disabled={!isReady} onClick={() => dialog.current?.close("yes")}>
            {action}
          </button>
        </div>
      </div>
    </dialog>
  );
}

export const Confirmation = () => (asked.value ? <Dialog {...asked.value} /> : null);
