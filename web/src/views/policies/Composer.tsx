import { signal } from "@preact/signals";
import { useState } from "preact/hooks";
import { answer, api } from "../../api/client.ts";
import type { NewPolicy, Policies, Policy } from "../../api/types.ts";
import { Card } from "../../ui/Card.tsx";
import { TextField } from "../../ui/fields.tsx";
import { Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { RuleFields } from "../rules.tsx";

type Rule = Policies["rules"][number];

const BLANK: NewPolicy = { name: "", paths: [], assignment: [] };

/** What the form holds, and the name of the policy that it replaces. It outlasts the page. */
const form = signal<{ policy: NewPolicy; replaces?: string }>({ policy: BLANK });

/** A built-in policy is only the start of a new one. */
export function compose({ built_in, ...policy }: Policy) {
  form.value = built_in
    ? { policy: { ...policy, name: "", description: "" } }
    : { policy, replaces: policy.name };
  scrollTo(0, 0);
}

export function forget(name: string) {
  if (form.value.replaces === name) form.value = { policy: BLANK };
}

function Choice({
  rule,
  type,
  checked,
  against,
  onToggle,
}: {
  rule: Rule;
  type: "radio" | "checkbox";
  checked: boolean;
  against?: string;
  onToggle: () => void;
}) {
  const input = {
    name: rule.phase,
    checked,
    "aria-label": rule.name,
    "aria-describedby": `about-${rule.name}`,
    onChange: onToggle,
  };
  return (
    <label class="choice">
      {type === "radio" ? <input type="radio" {...input} /> : <input type="checkbox" {...input} />}
      <span>{rule.name}</span>
      <small id={`about-${rule.name}`}>
        {rule.description}{" "}
        {checked && against && <span class="badge warn">yields to {against}</span>}
      </small>
    </label>
  );
}

function Order({ rules, onChange }: { rules: string[]; onChange: (rules: string[]) => void }) {
  const mover = (rule: string, to: number, word: string, sign: string) => {
    const possible = to >= 0 && to < rules.length;
    const move = () => {
      if (possible) onChange(rules.filter((each) => each !== rule).toSpliced(to, 0, rule));
    };
    return (
      <button
        type="button"
        class="small repeats"
        aria-label={`Move ${rule} ${word}`}
        aria-disabled={!possible}
        onClick={move}
      >
        {sign}
      </button>
    );
  };
  return (
    <fieldset>
      <legend>3. Order</legend>
      <small>
        {rules.length > 0
          ? "Where two rules disagree, the earlier one wins."
          : "The rules that you tick appear here."}
      </small>
      <ol class="rows" aria-label="Order of rules">
        {rules.map((rule, at) => (
          <li key={rule} class="row">
            <span>
              {at + 1}. {rule}
            </span>
            {mover(rule, at - 1, "up", "↑")}
            {mover(rule, at + 1, "down", "↓")}
          </li>
        ))}
      </ol>
    </fieldset>
  );
}

export function Composer({
  rules,
  onRename,
}: {
  rules: Rule[];
  onRename: (old: string, name: string) => void;
}) {
  const { policy, replaces } = form.value;
  const { assignment } = policy;
  const path = policy.paths[0] ?? rules.find(({ phase }) => phase === "paths")?.name ?? "";
  const [saved, setSaved] = useState<string>();
  const { run, busy, error } = useAction();
  const set = (change: Partial<NewPolicy>) => {
    setSaved(undefined);
    form.value = { ...form.value, policy: { ...form.value.policy, ...change } };
  };
  const toggle = (name: string) =>
    set({
      assignment: assignment.includes(name)
        ? assignment.filter((each) => each !== name)
        : [...assignment, name],
    });
  const earlierOpponent = ({ name, opposes }: Rule) =>
    assignment.slice(0, assignment.indexOf(name)).find((other) => opposes.includes(other));
  async function save() {
    const body = { ...form.value.policy, paths: [path] };
    const { name } = await answer(
      replaces === undefined
        ? api.POST("/api/v1/policies", { body })
        : api.PUT("/api/v1/policies/{name}", { params: { path: { name: replaces } }, body }),
    );
    if (replaces !== undefined) onRename(replaces, name);
    form.value = { policy: BLANK };
    setSaved(name);
  }
  const of = (phase: Rule["phase"]) => rules.filter((rule) => rule.phase === phase);
  return (
    <Card title={replaces === undefined ? "Compose a policy" : "Change a policy"} note={replaces}>
      <form
        class="stack"
        onSubmit={(event) => {
          event.preventDefault();
          run(save);
        }}
      >
        <fieldset>
          <legend>1. Routes</legend>
          <div class="choices">
            {of("paths").map((rule) => (
              <Choice
                key={rule.name}
                rule={rule}
                type="radio"
                checked={path === rule.name}
                onToggle={() => set({ paths: [rule.name] })}
              />
            ))}
          </div>
        </fieldset>
        <fieldset>
          <legend>2. Operators</legend>
          <div class="choices">
            {of("assignment").map((rule) => (
              <Choice
                key={rule.name}
                rule={rule}
                type="checkbox"
                checked={assignment.includes(rule.name)}
                against={earlierOpponent(rule)}
                onToggle={() => toggle(rule.name)}
              />
            ))}
          </div>
        </fieldset>
        <Order rules={assignment} onChange={(order) => set({ assignment: order })} />
        <fieldset>
          <legend>4. What it asks of each query</legend>
          <div class="form">
            <RuleFields rules={policy} onChange={set} />
          </div>
        </fieldset>
        <div class="fields">
          <TextField
            label="Name"
            usual="wide-tree"
            isEager
            value={policy.name}
            onChange={(name) => set({ name: name ?? "" })}
          />
          <TextField
            label="Description"
            usual="optional"
            isEager
            value={policy.description}
            onChange={(description) => set({ description })}
          />
        </div>
        <Failure error={error} />
        {saved && (
          <p class="notice good" role="status">
            Saved. {saved} is in the policy menu.
          </p>
        )}
        <div class="inline">
          <button class="primary" aria-disabled={busy}>
            Save policy
          </button>
          {replaces !== undefined && (
            <button type="button" onClick={() => forget(replaces)}>
              Cancel
            </button>
          )}
        </div>
      </form>
    </Card>
  );
}
