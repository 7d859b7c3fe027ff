import json
import subprocess

from .case import ODD, Case, free_ports


class Kubernetes(Case):
    def kubectl(self, *words, **options):
        return self.run_program("kubectl", "--kubeconfig=config", *words, **options).stdout

    def start_a_cluster(self):
        clients, peers, api = free_ports(3)
        etcd, own = f"http://127.0.0.1:{clients}", f"http://127.0.0.1:{peers}"
        self.start(
            "etcd",
            f"--listen-client-urls={etcd}",
            f"--advertise-client-urls={etcd}",
            f"--listen-peer-urls={own}",
        )
        self.run_program("openssl", "genrsa", "-out", "accounts.key", "2048")
        self.write("tokens.csv", "test-token,admin,1,system:masters\n")
        self.start(
            "kube-apiserver",
            f"--etcd-servers={etcd}",
            "--bind-address=127.0.0.1",
            "--advertise-address=127.0.0.1",
            "--endpoint-reconciler-type=none",
            f"--secure-port={api}",
            "--cert-dir=certificates",
            "--token-auth-file=tokens.csv",
            "--service-account-key-file=accounts.key",
            "--service-account-signing-key-file=accounts.key",
            "--service-account-issuer=test",
            "--service-cluster-ip-range=10.0.0.0/24",
            # No kubelet will report a node ready.
            "--disable-admission-plugins=TaintNodesByCondition",
        )
        cluster = {
            "server": f"https://127.0.0.1:{api}",
            "certificate-authority": "certificates/apiserver.crt",
        }
        config = {
            "clusters": [{"name": "test", "cluster": cluster}],
            "users": [{"name": "test", "user": {"token": "test-token"}}],
            "contexts": [{"name": "test", "context": {"cluster": "test", "user": "test"}}],
            "current-context": "test",
        }
        self.write("config", config)
        ready = ["kubectl", "--kubeconfig=config", "get", "--raw=/readyz"]
        self.await_value(
            lambda: subprocess.run(ready, cwd=self.folder, capture_output=True).stdout, b"ok", 120
        )
        common = ["--kubeconfig=config", "--secure-port=0", "--leader-elect=false"]
        self.start("kube-scheduler", *common)
        self.start(
            "kube-controller-manager",
            *common,
            "--controllers=deployment,replicaset,job,serviceaccount",
        )

    def test_the_scheduler_binds_each_pod_to_its_node(self):
        hosts = ["a.example", "b.example", "c.example", "c.example", "d.example"]
        host_of = dict(zip(self.place_a_small_fleet(hosts), hosts, strict=True))
        settings = ["--set=coordinators=cloud,spare", "--set=catalog=postgresql://me@db/fleet"]
        self.tributary(
            "export", "fleet.json", "plan.json", "--to=kubernetes", *settings, "--out=out"
        )
        self.start_a_cluster()
        room = {"cpu": "4", "memory": "4Gi", "pods": "20"}
        for host in {*hosts, "unused.example"}:
            metadata = {"name": host, "labels": {"kubernetes.io/hostname": host}}
            node = {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": metadata,
                "status": {"allocatable": room},
            }
            self.kubectl("create", "-f-", input=json.dumps(node))
        self.kubectl("create", "namespace", "tributary")
        self.kubectl("apply", "--validate=strict", "--warnings-as-errors", "-f", "out")

        def items(kind):
            return json.loads(self.kubectl("-n", "tributary", "get", kind, "-ojson"))["items"]

        def bindings():
            pods = items("pods")
            return sorted(
                (it["metadata"]["annotations"]["tributary/node"], it["spec"].get("nodeName", ""))
                for it in pods
            )

        # A worker on each node, two coordinators, and the Job beside the first.
        self.await_value(
            bindings, sorted((it, host_of[it]) for it in [*host_of, "cloud", "spare", "spare"])
        )
        arguments = [it["spec"]["containers"][0]["args"][1] for it in items("pods")]
        self.assertIn("--id=" + ODD.replace("$", "$$"), arguments)
        self.assertIn(
            (self.folder / "fleet.json").read_text(), items("configmaps")[0]["data"].values()
        )
