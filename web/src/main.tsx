import "uplot/dist/uPlot.min.css";
import "./styles/theme.css";
import "./styles/controls.css";
import "./styles/tables.css";
import "./styles/figures.css";
import "./styles/layout.css";
import "./styles/monitoring.css";

import { render } from "preact";
import { followChanges } from "./api/live.ts";
import { keepAddress } from "./state/address.ts";
import { queries, topology } from "./state/catalog.ts";
import { hasQuery } from "./state/draft.ts";
import { isDeployed } from "./state/figures.ts";
import { page } from "./state/page.ts";
import { subject, tryFirstExample } from "./state/plans.ts";
import { App } from "./views/App.tsx";

const namesPage = location.hash !== "";
keepAddress();

const stop = topology.state.subscribe(({ data }) => {
  if (!data) return;
  stop();
  if (!hasQuery.peek() && !subject.peek()) tryFirstExample();
});

// If workers are at a query and the address names no page, it opens on their results.
const decided = queries.state.subscribe(({ data }) => {
  if (!data) return;
  decided();
  if (!namesPage && data.queries.some(isDeployed)) page.value = "results";
});

render(<App />, document.body);
void followChanges();
