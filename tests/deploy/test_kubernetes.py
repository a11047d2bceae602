import ssl
import sys
import tomllib

import pytest
import yaml
from support.postgres import find_binaries, postgres_server
from support.servers import Server, eventually

from muninn.config import load_settings
from muninn.serving.listening import resolve
from muninn.serving.process import _SHUTDOWN_TIMEOUT


@pytest.fixture(scope="module")
def objects(root):
    found = [each for file in (root / "k8s").iterdir() for each in yaml.safe_load_all(file.read_text())]
    return {(each["kind"], each["metadata"]["name"]): each for each in found}


@pytest.fixture(scope="module")
def pod(objects):
    return objects["Deployment", "muninn"]["spec"]["template"]["spec"]


@pytest.fixture
def mount(objects, pod, tmp_path):
    """Lays out a node's volumes under `tmp_path`, as the kubelet would, and returns its variables."""

    def mount(secrets):
        (container,), volumes = pod["containers"], {volume["name"]: volume for volume in pod["volumes"]}
        for each in container["volumeMounts"]:
            volume, folder, files = volumes[each["name"]], tmp_path / each["mountPath"][1:], {}
            if source := volume.get("configMap"):
                files = objects["ConfigMap", source["name"]]["data"]
            elif source := volume.get("secret"):
                files = secrets[source["secretName"]]
                files = {item["path"]: files[item["key"]] for item in source.get("items", [])} or files
            folder.mkdir(parents=True)
            for name, text in files.items():
                (folder / name).write_text(text.replace('"/run/', f'"{tmp_path}/run/'))
        return {each["name"]: f"{tmp_path}{each['value']}" for each in container["env"]}

    return mount


def test_the_manifests_fit_the_schemas(root, run):
    files = sorted((root / "k8s").iterdir())
    report = run(sys.executable, "-m", "kubernetes_validate", "--strict", *files)
    assert report.count(" passed ") == sum(len(list(yaml.safe_load_all(f.read_text()))) for f in files)


def test_services_policies_and_budgets_select_pods_and_ports_that_exist(objects):
    for (kind, name), each in objects.items():
        if kind != "ConfigMap":
            template = (objects.get(("Deployment", name)) or objects["StatefulSet", name])["spec"]["template"]
            selector = each["spec"].get("selector") or each["spec"]["podSelector"]
            assert selector.get("matchLabels", selector) == template["metadata"]["labels"]
            ports = {port["name"] for port in template["spec"]["containers"][0]["ports"]}
            assert {port["targetPort"] for port in each["spec"].get("ports", [])} <= ports


def test_the_settings_load_and_fit_the_pod(pod, mount, image, image_variables, set_variables, root):
    secrets = {
        "muninn": {"database_url": "postgresql:///muninn"},
        "muninn-tls": {"tls.crt": "", "tls.key": ""},
    }
    set_variables(image_variables | mount(secrets))
    settings, (container,) = load_settings(), pod["containers"]
    assert settings.url == "postgresql:///muninn"
    assert settings.security.tls_cert.exists() and settings.security.tls_key.exists()
    assert settings.security.require_tls and resolve(settings)[1] == "0.0.0.0"

    ports = {port["name"]: port["containerPort"] for port in container["ports"]}
    assert ports == {"rest": settings.server.rest_port, "grpc": settings.server.grpc_port}
    pause = int(container["lifecycle"]["preStop"]["exec"]["command"][1])
    assert pod["terminationGracePeriodSeconds"] > pause + settings.server.drain_timeout + _SHUTDOWN_TIMEOUT
    assert image["USER"][-1] == "{runAsUser}:{runAsGroup}".format(**pod["securityContext"])
    version = tomllib.loads((root / "pyproject.toml").read_text())["project"]["version"]
    assert container["image"] == f"muninn:{version}"


@pytest.mark.faults
def test_a_node_answers_its_probes_and_only_readiness_needs_the_store(
    objects, pod, mount, run, is_healthy, tmp_path
):
    request = "req -x509 -newkey rsa:2048 -nodes -subj /CN=muninn -addext subjectAltName=IP:127.0.0.1"
    run("openssl", *request.split(), "-keyout", "tls.key", "-out", "tls.crt", cwd=tmp_path)
    pair = {name: (tmp_path / name).read_text() for name in ("tls.crt", "tls.key")}
    (tmp_path / "database_password").write_text("it's a password")
    script = objects["ConfigMap", "muninn-postgres"]["data"]["muninn.sql"]
    script = script.replace("/run/secrets/muninn", str(tmp_path))
    probes = [
        pod["containers"][0][f"{kind}Probe"]["httpGet"] for kind in ("startup", "liveness", "readiness")
    ]

    with postgres_server() as postgres:
        run(find_binaries() / "psql", "-X", "-v", "ON_ERROR_STOP=1", postgres.url, input=script)
        url = f"postgresql://muninn@127.0.0.1:{postgres.port}/muninn"
        variables = mount({"muninn": {"database_url": url}, "muninn-tls": pair})
        with (
            Server(tmp_path / "data", store=False, environment=variables) as node,
            node.client(verify=ssl.create_default_context(cadata=pair["tls.crt"])) as client,
        ):

            def answers():
                return [client.get(probe["path"]).status_code for probe in probes]

            assert {probe["scheme"].lower() for probe in probes} == {client.base_url.scheme}
            assert answers() == [200, 200, 200] and is_healthy(node.url)
            postgres.stop()
            assert answers() == [200, 200, 503] and not is_healthy(node.url)
            assert "muninn_store_up 0.0" in client.get("/api/metrics").text
            postgres.start()
            eventually(lambda: answers() == [200, 200, 200])
