import { problemOf, tokenWanted } from "../api/client.ts";
import { connection } from "../api/live.ts";
import logo from "../logo.svg";
import { startsWorkers, topology } from "../state/catalog.ts";
import { chosenNode, page, PAGES } from "../state/page.ts";
import { Card } from "../ui/Card.tsx";
import { Confirmation } from "../ui/confirm.tsx";
import { Loading, NoTopology } from "../ui/states.tsx";
import { ComparePage } from "./ComparePage.tsx";
import { MapPage } from "./map/MapPage.tsx";
import { Inspector } from "./node/Inspector.tsx";
import { PlanPage } from "./plan/PlanPage.tsx";
import { PoliciesPage } from "./policies/PoliciesPage.tsx";
import { ResultsPage } from "./results/ResultsPage.tsx";
import { SignIn } from "./SignIn.tsx";
import { TopologyPage } from "./topology/TopologyPage.tsx";
import { WorkersPage } from "./workers/WorkersPage.tsx";

const VIEWS = {
  plan: PlanPage,
  results: ResultsPage,
  workers: WorkersPage,
  compare: ComparePage,
  map: MapPage,
  policies: PoliciesPage,
  topology: TopologyPage,
};
const CONNECTIONS = {
  connecting: ["", "Connecting"],
  live: ["good", "Live"],
  lost: ["bad", "Offline"],
  silent: ["bad", "No answer"],
  ended: ["warn", "Ended"],
} as const;

function Header() {
  const [tone, word] = CONNECTIONS[connection.value];
  return (
    <header class="top">
      <h1>
        <img src={logo} alt="" width={26} height={26} />
        Tributary
      </h1>
      <nav aria-label="Pages">
        {Object.entries(PAGES).map(([name, title]) => (
          <a key={name} href={`#${name}`} aria-current={name === page.value ? "page" : undefined}>
            {title}
          </a>
        ))}
      </nav>
      <small>{topology.state.value.data?.name}</small>
      <span class={`badge ${tone}`} role="status">
        {word}
      </span>
    </header>
  );
}

function Absence() {
  const stale = "so this page may be out of date. It reconnects by itself.";
  const ended = startsWorkers.value
    ? "The run has ended, and its workers with it."
    : "The coordinator has shut down.";
  const text = {
    connecting: undefined,
    live: undefined,
    lost: `The coordinator cannot be reached, ${stale}`,
    silent: `The coordinator does not answer, ${stale}`,
    ended: `${ended} The results that this page has shown can still be read and downloaded, until you reload it.`,
  }[connection.value];
  return text ? (
    <p class={`notice ${CONNECTIONS[connection.value][0]}`} role="alert">
      {text}
    </p>
  ) : null;
}

function Content() {
  const View = VIEWS[page.value];
  if (tokenWanted.value) return <SignIn />;
  if (connection.value === "connecting") return <Loading what="Connecting" />;
  const lacksTopology = problemOf(topology.state.value.error)?.code === "no-topology";
  return (
    <>
      <Absence />
      {lacksTopology && View !== TopologyPage && View !== PoliciesPage ? (
        <Card title="Topology">
          <NoTopology />
        </Card>
      ) : (
        <View />
      )}
      {chosenNode.value !== undefined && <Inspector id={chosenNode.value} />}
    </>
  );
}

export function App() {
  return (
    <>
      <Header />
      <main class="stack">
        <Content />
      </main>
      <Confirmation />
    </>
  );
}
