import { tokenWanted } from "../api/client.ts";
import { connection } from "../api/live.ts";
import logo from "../logo.svg";
import { topology } from "../state/catalog.ts";
import { chosenNode, page, PAGES } from "../state/page.ts";
import { Loading } from "../ui/states.tsx";
import { ComparePage } from "./ComparePage.tsx";
import { Inspector } from "./Inspector.tsx";
import { MapPage } from "./MapPage.tsx";
import { PlanPage } from "./plan/PlanPage.tsx";
import { PoliciesPage } from "./PoliciesPage.tsx";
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

function Content() {
  const View = VIEWS[page.value];
  if (tokenWanted.value) return <SignIn />;
  if (connection.value === "connecting") return <Loading what="Connecting" />;
  return (
    <>
      {connection.value === "lost" && (
        <p class="notice bad" role="alert">
          The coordinator cannot be reached, so this page may be out of date. It reconnects by
          itself.
        </p>
      )}
      <View />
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
    </>
  );
}
