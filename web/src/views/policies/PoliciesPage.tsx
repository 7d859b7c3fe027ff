import { answer, api } from "../../api/client.ts";
import type { Policy } from "../../api/types.ts";
import { open } from "../../state/address.ts";
import { policies } from "../../state/catalog.ts";
import { draft, edit, hasQuery } from "../../state/draft.ts";
import { preview, subject } from "../../state/plans.ts";
import { Card } from "../../ui/Card.tsx";
import { ifConfirmed } from "../../ui/confirm.tsx";
import { Await, Failure } from "../../ui/states.tsx";
import { useAction } from "../../ui/useAction.ts";
import { rulesInWords } from "../rules.tsx";
import { compose, Composer, forget } from "./Composer.tsx";

/** The editor must not keep a name that is gone. */
function follow(old: string, strategy: string) {
  if (draft.value.strategy !== old) return;
  edit({ strategy });
  if (subject.value && "preview" in subject.value) preview();
}

function Listed({ policy }: { policy: Policy }) {
  const { name, description, paths, assignment, built_in } = policy;
  const { run, busy, error } = useAction();
  const use = () => {
    edit({ strategy: name });
    if (hasQuery.value) preview();
    open("plan");
  };
  const question = {
    title: `Delete ${name}?`,
    text: "Its rules cannot be brought back.",
    action: "Delete the policy",
  };
  const remove = async () => {
    await answer(api.DELETE("/api/v1/policies/{name}", { params: { path: { name } } }));
    forget(name);
    follow(name, "hierarchical");
  };
  const verb = built_in ? "Copy" : "Change";
  return (
    <li class="stack tight">
      <div class="row">
        <h3>
          {name} {!built_in && <span class="badge good">yours</span>}
        </h3>
        <button class="small" aria-label={`Use ${name}`} onClick={use}>
          Use
        </button>
        <button class="small" aria-label={`${verb} ${name}`} onClick={() => compose(policy)}>
          {verb}
        </button>
        {!built_in && (
          <button
            class="small danger"
            aria-label={`Delete ${name}`}
            aria-disabled={busy}
            onClick={() => run(() => ifConfirmed(question, remove))}
          >
            Delete
          </button>
        )}
      </div>
      <small>{description}</small>
      <div class="examples">
        {[...paths, ...assignment, ...rulesInWords(policy)].map((rule) => (
          <span key={rule} class="badge">
            {rule}
          </span>
        ))}
      </div>
      <Failure error={error} />
    </li>
  );
}

export function PoliciesPage() {
  return (
    <Await state={policies.state.value} doing="Loading policies" retry={policies.reload}>
      {(catalog) => (
        <div class="split">
          <Composer rules={catalog.rules} onRename={follow} />
          <Card title="Policies">
            <ul class="rows">
              {catalog.policies
                .toSorted((a, b) => Number(a.built_in) - Number(b.built_in))
                .map((policy) => (
                  <Listed key={policy.name} policy={policy} />
                ))}
            </ul>
          </Card>
        </div>
      )}
    </Await>
  );
}
