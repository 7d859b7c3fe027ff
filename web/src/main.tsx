import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/figures.css";
import "./styles/layout.css";

import { render } from "preact";
import { followChanges } from "./api/live.ts";
import { topology } from "./state/catalog.ts";
import { hasQuery } from "./state/draft.ts";
import { App } from "./views/App.tsx";
import { tryExample } from "./views/plan/QueryCard.tsx";

// The page opens on the scenario's first query, if that is quick to place.
const stop = topology.state.subscribe(({ data }) => {
  if (!data) return;
  stop();
  if (data.examples[0] && data.complete && !hasQuery.peek()) tryExample(data.examples[0]);
});

render(<App />, document.body);
void followChanges();
