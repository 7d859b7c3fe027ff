import threading
import urllib.parse
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from .case import ODD, Case, free_ports, get

INTERVAL = 4


def exporter(value):
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response(200)
            self.send_header("Content-Type", "text/plain; version=0.0.4")
            self.end_headers()
            self.wfile.write(f"load {value}\nother 1000\n".encode())

        def log_message(self, *_):
            pass

    server = ThreadingHTTPServer(("127.0.0.1", 0), Handler)
    threading.Thread(target=server.serve_forever, args=[0.02], daemon=True).start()
    return server


class Prometheus(Case):
    def test_the_root_has_the_figures_of_twenty_hosts_and_drops_a_dead_one(self):
        values = [7 * it % 20 + 1 for it in range(20)]
        exporters, ports = [exporter(it) for it in values], free_ports(20)
        for it in exporters:
            self.addCleanup(it.server_close)
        ids = ["sink", ODD, *(f"h{it}" for it in range(2, 20))]
        nodes = [
            {
                "id": id,
                "x": at // 2 * 10,
                "y": at % 2 * 3,
                "weight": 1,
                "capacity": 4,
                "exporter": f"127.0.0.1:{exporters[at].server_port}",
                "prometheus": f"127.0.0.1:{ports[at]}",
            }
            for at, id in enumerate(ids)
        ]
        self.write("hosts.json", {"nodes": nodes})
        self.tributary("place", "hosts.json", "--no-split", "--out", "tree.json")
        export = ["export", "hosts.json", "tree.json"]
        settings = ["--set", "metrics=load", "--set", f"interval={INTERVAL}"]
        self.tributary(*export, "--to", "prometheus", *settings, "--out", "out")
        view = self.view(*export)["nodes"]
        for node in view:
            if (folder := self.folder / "out" / node["name"]).is_dir():
                self.start(
                    "prometheus",
                    f"--config.file={folder}/prometheus.yml",
                    f"--storage.tsdb.path={folder}/data",
                    f"--web.listen-address=127.0.0.1:{ports[node['number']]}",
                )

        def figures():
            query = urllib.parse.urlencode({"query": '{__name__=~"tributary:.+",job=""}'})
            answer = get(f"http://127.0.0.1:{ports[0]}/api/v1/query?{query}")
            series = answer["data"]["result"] if answer else []
            return {it["metric"]["__name__"]: float(it["value"][1]) for it in series}

        def expected():
            ways = {"sum": sum, "count": len, "min": min, "max": max}
            return {f"tributary:load:{name}": way(values) for name, way in ways.items()}

        self.await_value(figures, expected())
        leaf = max(view, key=lambda it: it["depth"])
        self.assertGreaterEqual(leaf["depth"], 3)
        exporters[leaf["number"]].shutdown()
        exporters[leaf["number"]].server_close()
        del values[leaf["number"]]
        took = self.await_value(figures, expected(), 3 * INTERVAL)
        print(f"\nA leaf at depth {leaf['depth']} was gone after {took / INTERVAL:.1f} scrapes.")
