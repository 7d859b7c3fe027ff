import { useState } from "preact/hooks";
import { answer, api } from "../api/client.ts";
import type { Policies } from "../api/types.ts";
import { policies } from "../state/catalog.ts";
import { edit, hasQuery } from "../state/draft.ts";
import { open } from "../state/page.ts";
import { preview } from "../state/plans.ts";
import { Card } from "../ui/Card.tsx";
import { Await, Failure } from "../ui/states.tsx";
import { useAction } from "../ui/useAction.ts";

type Rule = Policies["rules"][number];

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
        class="small"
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

function Composer({ rules }: { rules: Rule[] }) {
  const [path, setPath] = useState(rules.find(({ phase }) => phase === "paths")?.name ?? "");
  const [assignment, setAssignment] = useState<string[]>([]);
  const [saved, setSaved] = useState<string>();
  const { run, busy, error } = useAction();
  const toggle = (name: string) =>
    setAssignment(
      assignment.includes(name)
        ? assignment.filter((each) => each !== name)
        : [...assignment, name],
    );
  const earlierOpponent = ({ name, opposes }: Rule) =>
    assignment.slice(0, assignment.indexOf(name)).find((other) => opposes.includes(other));
  async function save(form: FormData) {
    setSaved(undefined);
    const body = {
      name: form.get("name") as string,
      description: form.get("description") as string,
      paths: [path],
      assignment,
    };
    setSaved((await answer(api.POST("/api/v1/policies", { body }))).name);
  }
  return (
    <form
      class="stack"
      onSubmit={(event) => {
        event.preventDefault();
        run(() => save(new FormData(event.currentTarget)));
      }}
    >
      <fieldset>
        <legend>1. Routes</legend>
        <div class="choices">
          {rules
            .filter(({ phase }) => phase === "paths")
            .map((rule) => (
              <Choice
                key={rule.name}
                rule={rule}
                type="radio"
                checked={path === rule.name}
                onToggle={() => setPath(rule.name)}
              />
            ))}
        </div>
      </fieldset>
      <fieldset>
        <legend>2. Operators</legend>
        <div class="choices">
          {rules
            .filter(({ phase }) => phase === "assignment")
            .map((rule) => (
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
      <Order rules={assignment} onChange={setAssignment} />
      <div class="fields">
        <label class="field">
          Name <input name="name" required placeholder="wide-tree" />
        </label>
        <label class="field">
          Description <input name="description" placeholder="optional" />
        </label>
      </div>
      <Failure error={error} />
      {saved && (
        <p class="notice good" role="status">
          Saved. {saved} is now in the policy menu.
        </p>
      )}
      <div>
        <button class="primary" aria-disabled={busy}>
          Save policy
        </button>
      </div>
    </form>
  );
}

function Listed({ name, description, paths, assignment, built_in }: Policies["policies"][number]) {
  const use = () => {
    edit({ strategy: name });
    if (hasQuery.value) preview();
    open("plan");
  };
  return (
    <li class="stack tight">
      <div class="row">
        <h3>{name}</h3>
        {!built_in && <span class="badge good">yours</span>}
        <button class="small" aria-label={`Use ${name}`} onClick={use}>
          Use
        </button>
      </div>
      <small>{description}</small>
      <div class="examples">
        {[...paths, ...assignment].map((rule) => (
          <span key={rule} class="badge">
            {rule}
          </span>
        ))}
      </div>
    </li>
  );
}

export function PoliciesPage() {
  return (
    <Await state={policies.state.value} doing="Loading policies" retry={policies.reload}>
      {(catalog) => (
        <div class="split">
          <Card title="Compose a policy">
            <Composer rules={catalog.rules} />
          </Card>
          <Card title="Policies">
            <ul class="rows">
              {catalog.policies.map((policy) => (
                <Listed key={policy.name} {...policy} />
              ))}
            </ul>
          </Card>
        </div>
      )}
    </Await>
  );
}
