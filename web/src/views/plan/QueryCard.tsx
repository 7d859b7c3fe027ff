import { useEffect, useRef } from "preact/hooks";
import { problemOf } from "../../api/client.ts";
import type { Topology } from "../../api/types.ts";
import { Editor } from "../../editor/Editor.tsx";
import { policies, topology } from "../../state/catalog.ts";
import { draft, edit, hasQuery, queryPlan } from "../../state/draft.ts";
import { open } from "../../state/page.ts";
import { preview, submit } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { requirementsOf } from "./requirements.ts";

// An example's pins name steps of its own text.
const onEdit = (query: string) => edit({ query, pins: undefined });
const place = () => {
  if (hasQuery.value) preview();
};

export function tryExample(example: Topology["examples"][number]) {
  preview({
    ...example,
    query: example.query.trim(),
    strategy: example.strategy ?? "hierarchical",
  });
}

export function Examples() {
  const examples = topology.state.value.data?.examples ?? [];
  if (examples.length === 0) return null;
  return (
    <div class="examples" role="group" aria-label="Example queries">
      {examples.map((example) => (
        <button
          key={example.name}
          class="small"
          aria-pressed={example.query.trim() === draft.value.query}
          onClick={() => tryExample(example)}
        >
          {example.name}
        </button>
      ))}
    </div>
  );
}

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
            place();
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
  const { name, selectivity, pins } = draft.value;
  // Half a number is no value yet, so the field is only set when the draft's value changes.
  const share = useRef<HTMLInputElement>(null);
  useEffect(() => {
    if (share.current) share.current.value = String(selectivity ?? "");
  }, [selectivity]);
  const pinned = Object.entries(pins ?? {}).map(([step, where]) => `${step} on ${where}`);
  const required = requirementsOf(draft.value);
  return (
    <>
      <div class="pair">
        <label class="inline">
          Name
          <input
            value={name ?? ""}
            placeholder="optional"
            onInput={({ currentTarget }) => edit({ name: currentTarget.value || null })}
          />
        </label>
        <label class="inline" title="The share of rows that each filter passes, from 0 to 1">
          Selectivity
          <input
            type="number"
            min={0}
            max={1}
            step="any"
            placeholder="auto"
            ref={share}
            onChange={({ currentTarget: { value } }) =>
              edit({ selectivity: value === "" ? null : Number(value) })
            }
          />
        </label>
      </div>
      {pinned.length > 0 && <small>Pinned: {pinned.join(", ")}</small>}
      {required.length > 0 && <small>Required: {required.join(", ")}</small>}
    </>
  );
}

export function QueryCard() {
  const submission = useAction();
  useEffect(submission.forget, [draft.value]);
  const text = draft.value.query ?? "";
  const parsed = queryPlan.state.value;
  const error = parsed.key?.body.query === text ? parsed.error : undefined;
  const { streams = [], sinks = [] } = topology.state.value.data ?? {};
  const names = [...streams, ...streams.flatMap(({ schema }) => schema), ...sinks].map(
    ({ name }) => name,
  );
  const disabled = !hasQuery.value;
  return (
    <Card title="Query">
      <Examples />
      <Editor text={text} problem={problemOf(error)} names={names} onEdit={onEdit} onRun={place} />
      <Failure error={error ?? submission.error} />
      <Settings />
      <PolicyMenu />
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
          title="Place it, and reserve what it needs"
          onClick={() => submission.run(submit)}
        >
          Submit
        </button>
      </div>
    </Card>
  );
}
