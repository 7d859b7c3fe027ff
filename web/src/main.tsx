import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/figures.css";
import "./styles/layout.css";
import "./styles/monitoring.css";

import { render } from "preact";
import { followChanges } from "./api/live.ts";
import { queries, topology } from "./state/catalog.ts";
import { hasQuery } from "./state/draft.ts";
import { isDeployed } from "./state/figures.ts";
import { App } from "./views/App.tsx";
import { tryExample } from "./views/plan/QueryCard.tsx";

// The page opens on the scenario's first query, if that is quick to place.
const stop = topology.state.subscribe(({ data }) => {
  if (!data) return;
  stop();
  if (data.examples[0] && data.complete && !hasQuery.peek()) tryExample(data.examples[0]);
});

// If workers are at a query and the address names no page, it opens on their results.
const decided = queries.state.subscribe(({ data }) => {
  if (!data) return;
  decided();
  if (location.hash === "" && data.some(isDeployed)) location.replace("#results");
});

render(<App />, document.body);
void followChanges();
