import { setDiagnostics } from "@codemirror/lint";
import type { EditorView } from "@codemirror/view";
import { useEffect, useLayoutEffect, useRef, useState } from "preact/hooks";
import type { Problem } from "../api/types.ts";
import { completeFrom, createEditor, type Handlers, show } from "./view.ts";

/** The handlers of the first editor hold for all. */
interface Props extends Handlers {
  text: string;
  /** What is wrong with exactly this text. */
  problem: Problem | undefined;
  names: string[];
}

function underline({ span, message }: Problem, text: string) {
  if (!span) return [];
  let [from, to] = [Math.min(span.start, text.length), Math.min(span.end, text.length)];
  // What is missing has no extent, so the last thing written before it is marked.
  if (from === to)
    [from, to] = [
      Math.max(text.slice(0, to).search(/\S+\s*$/), 0),
      text.slice(0, to).trimEnd().length,
    ];
  return [{ from, to, message, severity: "error" as const }];
}

export function Editor({ text, problem, names, onEdit, onRun }: Props) {
  const host = useRef<HTMLDivElement>(null);
  const [view, setView] = useState<EditorView>();

  useLayoutEffect(() => {
    if (!host.current) return;
    const created = createEditor(host.current, text, { onEdit, onRun });
    setView(created);
    return () => created.destroy();
  }, []);
  useLayoutEffect(() => view && show(view, text), [view, text]);
  useEffect(() => {
    view?.dispatch(
      setDiagnostics(view.state, problem ? underline(problem, view.state.doc.toString()) : []),
    );
  }, [view, problem]);
  useEffect(() => view && completeFrom(view, names), [view, JSON.stringify(names)]);

  return <div class="editor" ref={host} />;
}
