import { useRef, useState } from "preact/hooks";

/** Something that a button does on the server: whether it is under way, and how it failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const isBusy = useRef(false);
  const end = (error?: Error) => {
    isBusy.current = false;
    setState({ busy: false, error });
  };
  const run = (work: () => Promise<unknown>) => {
    if (isBusy.current) return;
    isBusy.current = true;
    setState({ busy: true });
    work().then(
      () => end(),
      (error: unknown) => end(error as Error),
    );
  };
  return { ...state, run, forget: () => setState(({ busy }) => ({ busy })) };
}

// The second half of a double click would act again, or on whatever has moved under the pointer.
addEventListener(
  "click",
  (event) => {
    const button = event.target instanceof Element ? event.target.closest("button") : null;
    if (event.detail < 2 || !button || button.matches(".repeats")) return;
    event.stopPropagation();
    event.preventDefault();
  },
  { capture: true },
);
