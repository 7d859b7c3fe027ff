import { signal } from "@preact/signals";
import { answer, api } from "../../api/client.ts";
import { chooseNode } from "../../state/page.ts";
import { resource } from "../../state/resource.ts";

const SUGGESTED = 8;

const fetchNodes = (search: string) =>
  answer(api.GET("/api/v1/topology/nodes", { params: { query: { search, limit: SUGGESTED } } }));
const typed = signal("");
const found = resource(() => typed.value.trim() || undefined, fetchNodes);

/** Enter takes the best match, which is the node of just that name if there is one. */
async function pick(input: HTMLInputElement) {
  if (!input.value.trim()) return;
  const [best] = (await fetchNodes(input.value).catch(() => undefined))?.nodes ?? [];
  input.setCustomValidity(best ? "" : "No node has such a name");
  if (input.reportValidity()) chooseNode(best?.id);
}

export function FindNode() {
  return (
    <>
      <input
        type="search"
        list="found-nodes"
        aria-label="Find a node"
        placeholder="Find a node"
        value={typed.value}
        onInput={({ currentTarget }) => {
          currentTarget.setCustomValidity("");
          typed.value = currentTarget.value;
        }}
        onChange={({ currentTarget }) => {
          if (found.state.value.data?.nodes.some(({ id }) => id === currentTarget.value))
            chooseNode(currentTarget.value);
        }}
        onKeyDown={({ key, currentTarget }) => {
          if (key === "Enter") void pick(currentTarget);
        }}
      />
      <datalist id="found-nodes">
        {found.state.value.data?.nodes.map(({ id }) => (
          <option key={id} value={id} />
        ))}
      </datalist>
    </>
  );
}
