import { autocompletion, closeBrackets } from "@codemirror/autocomplete";
import { defaultKeymap, history, historyKeymap } from "@codemirror/commands";
import { SQLDialect, sql } from "@codemirror/lang-sql";
import { HighlightStyle, syntaxHighlighting } from "@codemirror/language";
import { lintKeymap } from "@codemirror/lint";
import { Compartment, Transaction } from "@codemirror/state";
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

/** Replaces the text, which does not count as the user's edit. */
export function show(view: EditorView, text: string) {
  if (view.state.doc.toString() === text) return;
  const changes = { from: 0, to: view.state.doc.length, insert: text };
  view.dispatch({ changes, annotations: Transaction.remote.of(true) });
}

export function createEditor(host: HTMLElement, onEdit: (text: string) => void, onRun: () => void) {
  // In a shadow root CodeMirror adopts its style sheets, where otherwise it would need inline ones.
  const root = host.attachShadow({ mode: "open" });
  const run = () => {
    onRun();
    return true;
  };
  return new EditorView({
    root,
    parent: root,
    extensions: [
      keymap.of([{ key: "Mod-Enter", run }, ...defaultKeymap, ...historyKeymap, ...lintKeymap]),
      overtyping,
      history(),
      closeBrackets(),
      autocompletion(),
      language.of([]),
      syntaxHighlighting(colours),
      look,
      placeholder("SELECT … FROM stream WHERE … INTO sink"),
      EditorView.lineWrapping,
      EditorView.contentAttributes.of({ "aria-label": "SQL query" }),
      EditorView.updateListener.of((update) => {
        if (
          update.transactions.some(
            (change) => change.docChanged && !change.annotation(Transaction.remote),
          )
        )
          onEdit(update.state.doc.toString());
      }),
    ],
  });
}
