import { autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap, isolateHistory } from "@codemirror/commands";
import { SQLDialect, sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { Compartment, EditorState, Transaction } from "@codemirror/state";
import { EditorView, keymap, placeholder } from "@codemirror/view";
import { tags } from "@lezer/highlight";

const dialect = SQLDialect.define({
  keywords:
    "select from where group by having union all inner join on as into window tumbling sliding " +
    "size advance and or not null is in between case when then else end cast true false",
  builtin: "count sum avg min max ms sec hour day",
  types: "",
});

const colours = HighlightStyle.define([
  { tag: tags.keyword, color: "var(--keyword)" },
  { tag: tags.standard(tags.name), color: "var(--accent)" },
  { tag: [tags.number, tags.string, tags.bool], color: "var(--good)" },
  { tag: tags.comment, color: "var(--muted)" },
]);

const look = EditorView.theme({
  "&": { maxHeight: "280px" },
  "&.cm-focused": { outline: "none" },
  ".cm-scroller": { fontFamily: "var(--mono)", lineHeight: "1.6" },
  ".cm-content": { minHeight: "140px", padding: "8px 4px", caretColor: "var(--text)" },
  ".cm-placeholder": { color: "var(--muted)" },
  ".cm-tooltip, .cm-panels": {
    background: "var(--card)",
    color: "var(--text)",
    border: "1px solid var(--line-strong)",
  },
  ".cm-lintRange-error": {
    backgroundImage: "none",
    backgroundColor: "var(--bad-soft)",
    textDecoration: "underline wavy var(--bad)",
    textUnderlineOffset: "3px",
  },
});

/** Left to type over coloured text, Chromium copies the colour as an inline style, which is forbidden. */
const overtyping = EditorView.domEventHandlers({
  beforeinput(event, view) {
    if (event.inputType !== "insertText" || !event.data || view.state.selection.main.empty)
      return false;
    view.dispatch(view.state.replaceSelection(event.data), {
      userEvent: "input.type",
      scrollIntoView: true,
    });
    return true;
  },
});

const language = new Compartment();

/** Offers the names of streams, columns and sinks for completion. */
export function completeFrom(view: EditorView, names: string[]) {
  const support = sql({ dialect, upperCaseKeywords: true });
  const completion = support.language.data.of({ autocomplete: [...new Set(names)] });
  view.dispatch({ effects: language.reconfigure([support, completion]) });
}

/** Replaces the text. That can be undone, and does not count as the user's edit. */
export function show(view: EditorView, text: string) {
  if (view.state.doc.toString() === text) return;
  const changes = { from: 0, to: view.state.doc.length, insert: text };
  view.dispatch({ changes, annotations: [Transaction.remote.of(true), isolateHistory.of("full")] });
}

export interface Handlers {
  /** `isNew` if nothing is left of the text before. */
  onEdit: (text: string, isNew: boolean) => void;
  onRun: () => void;
}

/** With the text and its undo history, which outlast the page that shows them. */
let kept: EditorState | undefined;

function createState(doc: string, { onEdit, onRun }: Handlers) {
  const run = () => {
    onRun();
    return true;
  };
  return EditorState.create({
    doc,
    extensions: [
      keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
      overtyping,
      history(),
      closeBrackets(),
      // Enter starts a line, unless an arrow key has picked a completion.
      autocompletion({ selectOnOpen: false }),
      language.of([]),
      syntaxHighlighting(colours),
      look,
      placeholder("SELECT … FROM stream WHERE … INTO sink"),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "SQL query", tabindex: "0" }),
      EditorView.updateListener.of(({ state, startState, transactions, changes }) => {
        kept = state;
        if (!transactions.some((it) => it.docChanged && !it.annotation(Transaction.remote))) return;
        let replaced = 0;
        changes.iterChangedRanges((from, to) => (replaced += to - from));
        onEdit(state.doc.toString(), replaced === startState.doc.length);
      }),
    ],
  });
}

export function createEditor(host: HTMLElement, text: string, handlers: Handlers) {
  // In a shadow root CodeMirror adopts its style sheets, where otherwise it would need inline ones.
  const root = host.attachShadow({ mode: "open" });
  return new EditorView({ root, parent: root, state: (kept ??= createState(text, handlers)) });
}
