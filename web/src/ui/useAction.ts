import { useState } from "preact/hooks";

/** Something that a button does on the server: whether it is under way, and how it failed. */
export function useAction() {
  const [state, setState] = useState<{ busy: boolean; error?: Error }>({ busy: false });
  const run = (work: () => Promise<unknown>) => {
    if (state.busy) return;
    setState({ busy: true });
    work().then(
      () => setState({ busy: false }),
      (error: unknown) => setState({ busy: false, error: error as Error }),
    );
  };
  return { ...state, run, forget: () => setState(({ busy }) => ({ busy })) };
}
