import { useEffect } from "preact/hooks";
import { problemOf } from "../../api/client.ts";
import type { Query } from "../../api/types.ts";
import { Editor } from "../../editor/Editor.tsx";
import { open } from "../../state/address.ts";
import { policies, submitted, topology } from "../../state/catalog.ts";
import { draft, edit, hasQuery, isSame, queryPlan, rewrite } from "../../state/draft.ts";
import { showResults } from "../../state/figures.ts";
import { isEdited, preview, requestOf, submit, update, watched } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { ifConfirmed } from "../../ui/confirm.tsx";
import { ChoiceField, NumberField, TextField } from "../../ui/fields.tsx";
import { Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { RuleFields, rulesInWords } from "../rules.tsx";
import { Examples } from "./Examples.tsx";

const ON_MISSING = { wait: "wait for it", revise: "go on, and revise later" };

// A submitted query keeps its settings while it is edited, and loses them when it is typed over.
const onEdit = (query: string, isNew: boolean) =>
  rewrite(query, isNew ? watched.value?.request : watched.value && {});
const place = () => {
  if (hasQuery.value) preview();
};

function PolicyMenu() {
  const catalog = policies.state.value.data;
  const options = (entries: { name: string }[] = []) =>
    entries.map(({ name }) => (
      <option key={name} value={name}>
        {name}
      </option>
    ));
  const { strategy } = draft.value;
  const about =
    catalog?.policies.find(({ name }) => name === strategy)?.description ??
    catalog?.strategies.find(({ name }) => name === strategy)?.description;
  return (
    <div class="stack tight">
      <div class="inline">
        <label for="policy">Policy</label>
        <select
          id="policy"
          value={strategy ?? ""}
          onChange={({ currentTarget }) => {
            edit({ strategy: currentTarget.value });
            if (!watched.value) place();
          }}
        >
          <optgroup label="Policies">{options(catalog?.policies)}</optgroup>
          <optgroup label="Strategies">
            {options(catalog?.strategies.filter((each) => each.places_queries))}
          </optgroup>
        </select>
      </div>
      <small>{about}</small>
    </div>
  );
}

function Settings() {
  const { name, selectivity, pins, sink, on_missing } = draft.value;
  const pinned = Object.entries(pins ?? {}).map(([step, where]) => `${step} on ${where}`);
  const given = [
    ...rulesInWords(draft.value),
    sink && `into ${sink}`,
    on_missing !== "proceed" && on_missing,
  ].filter(Boolean);
  return (
    <>
      <div class="form">
        <TextField
          label="Name"
          usual="optional"
          isEager
          value={name}
          onChange={(text) => edit({ name: text })}
        />
        <NumberField
          label="Selectivity"
          usual="auto"
          min={0}
          max={1}
          about="The share of rows that each filter passes, from 0 to 1"
          value={selectivity}
          onChange={(share) => edit({ selectivity: share })}
        />
      </div>
      <PolicyMenu />
      <details>
        <summary>
          Objective, rules and missing sources{given.length > 0 && `: ${given.join(", ")}`}
        </summary>
        <div class="form">
          <RuleFields rules={draft.value} onChange={edit} />
          <ChoiceField
            label="Without a source, windows"
            usual="go on, and say so"
            options={ON_MISSING}
            value={on_missing === "proceed" ? null : on_missing}
            onChange={(what) => edit({ on_missing: what ?? "proceed" })}
          />
          <TextField
            label="Sink or node"
            usual="as INTO says"
            options={topology.state.value.data?.sinks.map((it) => it.name)}
            value={sink}
            onChange={(text) => edit({ sink: text })}
          />
        </div>
      </details>
      {pinned.length > 0 && (
        <div class="row">
          <small>Pinned: {pinned.join(", ")}</small>
          <button class="small" onClick={() => edit({ pins: null })}>
            Unpin
          </button>
        </div>
      )}
    </>
  );
}

/** A second query that is like one in all is more often a slip than meant. */
function submitOnce() {
  const isTwin = (it: Query) =>
    it.execution.state !== "finished" &&
    isSame(requestOf(it), { ...draft.value, name: draft.value.name ?? it.name });
  const twin = submitted.value.find(isTwin);
  if (!twin) return submit();
  const text = `The same query is submitted as ${twin.name}. A second one writes the same rows again.`;
  return ifConfirmed({ title: "Submit it twice?", text, action: "Submit again" }, submit);
}

function updateConfirmed({ id, name }: Query) {
  const text =
    "It gets the editor's text and settings, and keeps what its sink has written. Rules that it has stay. If its columns change, the Results page starts anew, so download what you need first.";
  return ifConfirmed({ title: `Update ${name}?`, text, action: "Update the query" }, () =>
    update(id),
  );
}

export function QueryCard() {
  const submission = useAction();
  useEffect(submission.forget, [draft.value]);
  const [text, parsed, shown] = [draft.value.query ?? "", queryPlan.state.value, watched.value];
  const error = parsed.key?.body.query === text ? parsed.error : undefined;
  const { streams = [], tables = [], sinks = [] } = topology.state.value.data ?? {};
  const names = [...streams, ...tables].flatMap((it) => [it, ...it.schema]).map(({ name }) => name);
  const disabled = !hasQuery.value;
  return (
    <Card title="Query">
      <Examples />
      <Editor
        text={text}
        problem={problemOf(error)}
        names={[...names, ...sinks.map(({ name }) => name)]}
        onEdit={onEdit}
        onRun={place}
      />
      <Failure error={error ?? submission.error} />
      <Settings />
      <div class="buttons">
        <button
          class="primary"
          disabled={disabled}
          title="Plan it, and reserve nothing (Ctrl+Enter)"
          onClick={place}
        >
          Show plan
        </button>
        <button disabled={disabled} onClick={() => open("compare")}>
          Compare
        </button>
        <button
          disabled={disabled}
          aria-disabled={submission.busy}
          title="Place it, reserve what it needs, and run it"
          onClick={() => submission.run(submitOnce)}
        >
          Submit
        </button>
      </div>
      {shown &&
        (isEdited.value ? (
          <button disabled={disabled} onClick={() => submission.run(() => updateConfirmed(shown))}>
            Update {shown.name}
          </button>
        ) : (
          <button onClick={() => showResults(shown)}>See its results</button>
        ))}
    </Card>
  );
}
