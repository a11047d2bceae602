import subprocess
import sys
import traceback
from datetime import UTC, datetime, timedelta

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from muninn.config import default_store_url, load_settings
from muninn.config.sources import KEYS, SECTIONS, VARIABLES
from muninn.model.errors import InvalidInput
from muninn.model.settings import EmbeddingSettings, Settings
from muninn.model.weights import resolve_weights

SECRET = "hunter2-s3cret"

SERVER_FILE = """
[server]
rest_port = 3000
grpc_port = 50051

[storage]
data_dir = "./data"
wal_dir = "./data/wal"
shard_count = 1

[retrieval]
max_results = 10
min_score = 0.1

[retrieval.default_weights]
weight_relevance = 0.5
weight_recency = 0.2
weight_importance = 0.2
weight_keyword = 0.1
decay_rate = 0.01

[security]
require_tls = true
tenant_isolation_strict = true

[consolidation]
enabled = true
quarantine_trust_tier = true

[embedding]
provider = "openai"
model = "text-embedding-3-small"
dimension = 1536
"""


@pytest.fixture
def save(tmp_path):
    def save(text, name="etc/muninn.toml"):
        path = tmp_path / name
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_bytes(text if isinstance(text, bytes) else text.encode())
        return path

    return save


def refusal(config=None):
    with pytest.raises(InvalidInput) as caught:
        load_settings(config)
    return str(caught.value)


def test_defaults(tmp_path):
    loaded = load_settings()
    assert loaded == Settings()
    assert loaded.zone is UTC
    assert not loaded.embedding.chosen
    assert default_store_url(loaded) == str(tmp_path / "user-data" / "memory.db")


def test_a_full_server_file_loads(save):
    path = save(SERVER_FILE)
    loaded = load_settings(path)
    assert default_store_url(loaded) == str(path.parent / "data" / "memory.db")
    assert loaded.retrieval.min_score == 0.1
    assert loaded.embedding.chosen
    weights = resolve_weights(loaded.retrieval.default_weights)
    assert weights.profile == "classic"
    assert weights.signals == {"relevance": 0.5, "recency": 0.2, "importance": 0.2, "keyword": 0.1}


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_as_editors_save_it(save, encoding, newline):
    clean = load_settings(save(SERVER_FILE))
    assert load_settings(save(("# Köln" + SERVER_FILE).replace("\n", newline).encode(encoding))) == clean


def test_each_layer_wins_over_the_last_key_by_key(save, monkeypatch):
    save("[storage]\npool_size = 1\nlock_timeout = 1\nindex_budget_mb = 1", "user-config/muninn.toml")
    monkeypatch.setenv("MUNINN_STORAGE_LOCK_TIMEOUT", "2")
    monkeypatch.setenv("MUNINN_STORAGE_INDEX_BUDGET_MB", "2")
    storage = load_settings({"storage": {"index_budget_mb": 3}}).storage
    assert (storage.pool_size, storage.lock_timeout, storage.index_budget_mb) == (1, 2, 3)


def test_which_file_is_read(save, monkeypatch):
    save("log_level = 'error'", "cwd/muninn.toml")
    assert load_settings().log_level == "warning"
    save("log_level = 'info'\ntimezone = 'Asia/Tokyo'", "user-config/muninn.toml")
    assert load_settings().log_level == "info"
    monkeypatch.setenv("MUNINN_CONFIG", str(save("log_level = 'debug'")))
    assert (load_settings().log_level, load_settings().timezone) == ("debug", "UTC")
    assert load_settings("muninn.toml").log_level == "error"


def test_settings_objects_are_taken_as_they_are(monkeypatch):
    monkeypatch.setenv("MUNINN_EMBEDDING_THREADS", "3")
    given = Settings()
    assert load_settings(given) is given
    embedding = load_settings({"embedding": EmbeddingSettings(max_length=64)}).embedding
    assert (embedding.threads, embedding.max_length) == (3, 64)


def test_short_variable_names(monkeypatch, tmp_path):
    given = {
        "GRPC_PORT": "1",
        "REST_PORT": "2",
        "DATA_DIR": "d",
        "EMBEDDING_API_KEY": "k\n",
        "LOG_LEVEL": "WARN",
    }
    for name, value in given.items():
        monkeypatch.setenv(f"MUNINN_{name}", value)
    loaded = load_settings()
    assert (loaded.server.grpc_port, loaded.server.rest_port, loaded.log_level) == (1, 2, "warning")
    assert loaded.embedding.api_key.get_secret_value() == "k"
    assert not loaded.embedding.chosen
    assert default_store_url(loaded) == str(tmp_path / "cwd" / "d" / "memory.db")
    monkeypatch.setenv("MUNINN_URL", "postgresql://db/muninn")
    assert default_store_url(load_settings()) == "postgresql://db/muninn"


def test_every_key_has_a_variable_of_its_own():
    assert set(VARIABLES.values()) == set(KEYS)


@pytest.mark.parametrize("text", ["classic", '{"weight_keyword": 0.3}', '{"profile": "classic"}'])
def test_weights_in_a_variable(monkeypatch, text):
    monkeypatch.setenv("MUNINN_RETRIEVAL_DEFAULT_WEIGHTS", text)
    assert resolve_weights(load_settings().retrieval.default_weights).profile == "classic"


@pytest.mark.parametrize("text", ["card, email", '["card", "email"]'])
def test_a_list_in_a_variable(monkeypatch, text):
    monkeypatch.setenv("MUNINN_MASKING_KINDS", text)
    assert load_settings().masking.kinds == ("card", "email")


def test_a_choice_may_be_in_any_case():
    assert load_settings({"embedding": {"provider": "OpenAI"}}).embedding.provider == "openai"


def test_changing_a_key_drops_what_was_said_about_its_old_value(save, monkeypatch, tmp_path):
    monkeypatch.setenv("MUNINN_DATA_DIR", str(tmp_path / "volume"))
    monkeypatch.setenv("MUNINN_EMBEDDING_PROVIDER", "onnx")
    loaded = load_settings(save(SERVER_FILE))
    assert (loaded.storage.wal_dir, loaded.embedding.model, loaded.embedding.dimension) == (None, None, None)
    monkeypatch.setenv("MUNINN_EMBEDDING_PROVIDER", "openai")
    assert load_settings(save(SERVER_FILE)).embedding.dimension == 1536


@pytest.mark.parametrize(
    ("url", "expected"),
    [
        ("a.db", "{}/a.db"),
        ("sqlite:///a.db", "{}/a.db"),
        ("sqlite:////srv/a.db", "/srv/a.db"),
        (":memory:", ":memory:"),
        ("postgresql://db/a", "postgresql://db/a"),
    ],
)
def test_a_store_is_relative_to_its_file(save, url, expected):
    path = save(f"url = '{url}'")
    assert load_settings(path).url == expected.format(path.parent)


def test_a_model_is_relative_to_its_file_unless_it_is_a_name(save):
    def model(name, provider="onnx"):
        return load_settings(save(f"[embedding]\nprovider = '{provider}'\nmodel = '{name}'")).embedding.model

    folder = save("{}", "etc/models/mine/tokenizer.json").parent
    assert model("models/mine") == model("./models/mine") == str(folder)
    assert model("models/other") == "models/other"
    assert model("./models/mine", provider="openai") == "./models/mine"


def test_secret_files(save, monkeypatch):
    save(f"\ufeff{SECRET}\r\n", "etc/key")
    path = save("[embedding]\napi_key_file = 'key'\napi_key = 'plain'")
    assert load_settings(path).embedding.api_key.get_secret_value() == SECRET
    monkeypatch.setenv("MUNINN_EMBEDDING_API_KEY", "variable")
    assert load_settings(path).embedding.api_key.get_secret_value() == "variable"
    monkeypatch.setenv("MUNINN_URL_FILE", str(save("postgresql://u:p@db/x\n", "url")))
    assert load_settings(path).url == "postgresql://u:p@db/x"
    monkeypatch.setenv("MUNINN_URL_FILE", str(save("\n", "url")))
    assert "MUNINN_URL_FILE: the file that url_file names is empty" in refusal()


def test_secrets_are_in_no_repr():
    loaded = load_settings({"url": f"postgresql://u:{SECRET}@db/x", "embedding": {"api_key": SECRET}})
    assert SECRET not in f"{loaded} {loaded!r} {loaded.embedding!r} {loaded.embedding.api_key}"


@pytest.mark.parametrize(
    "text",
    [
        f"[embedding]\napi_key = '{SECRET}'\nprovider = 'none'",
        f"[embedding]\napi_key = '{SECRET}é'",
        f"[embedding]\napi_key = ['{SECRET}']",
        f"[embedding]\napi_key = {SECRET}",
        f"[embedding]\napikey = '{SECRET}'",
        f"[embedding]\napi_key_file = '{SECRET}'",
        f"[embedding]\nprovider = 'openai'\nmodel = 'm'\nbase_url = 'https://u:{SECRET}@host/v1'",
        f"[embedding]\nprovider = 'openai'\nmodel = 'm'\nbase_url = 'https://host:{SECRET}/v1'",
    ],
)
def test_secrets_are_in_no_error(save, text):
    path = save(text)
    with pytest.raises(InvalidInput) as caught:
        load_settings(path)
    assert SECRET not in "".join(traceback.format_exception(caught.value))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("[retreival]\nmax_results = 3", "Did you mean 'retrieval'?"),
        ("[retrieval]\nmax_result = 3", "Did you mean 'retrieval.max_results'?"),
        ("[retrieval]\nMax-Results = 3", "Did you mean 'retrieval.max_results'?"),
        ("data_dir = 'x'", "Did you mean 'storage.data_dir'? It belongs under [storage]."),
        ("[server]\ntimezone = 'UTC'", "It belongs at the top"),
        ("[server]\nzzz = 1", "Choose from: burst, drain_timeout, grpc_port, host, "),
        ("embedding = 'onnx'", "embedding is a section"),
        ("timezone = 'Europe/Lisbom'", "Did you mean 'Europe/Lisbon'?"),
        ("timezone = '../x'", "no such time zone"),
        ("log_level = 'loud'", "log_level: Input should be 'debug'"),
        ("[server]\nrest_port = 70000", "server.rest_port: Input should be less than"),
        ("[storage]\npool_size = true", "storage.pool_size: true and false"),
        ("[retrieval]\nmin_score = nan", "retrieval.min_score"),
        ("[retrieval]\ndefault_weights = 'clasic'", "Did you mean 'classic'?"),
        ("[retrieval.default_weights]\nweight_recensy = 1", "recency"),
        ("[storage]\nshard_count = 0", "shard_count"),
        ("[storage]\ndata_dir = 'a'\nwal_dir = 'b'", "must be inside data_dir"),
        ("[security]\ntenant_isolation_strict = false", "nothing ever crosses a tenant"),
        ("[consolidation]\nquarantine_trust_tier = false", "cannot be turned off"),
        ("[embedding]\nprovider = 'none'", "needs dimension"),
        ("[embedding]\nbase_url = 'http://localhost/v1'", "base_url has no meaning for provider 'onnx'"),
        ("[embedding]\nprovider = 'openai'\npooling = 'cls'", "pooling has no meaning"),
        ("[embedding]\nprovider = 'openai'\nbase_url = 'localhost:8080'", "http or https"),
        ("[storage]\ndata_dir = ''", "not a usable path"),
        ("a = = 1", "line 1"),
        ('[storage]\ndata_dir = "C:\\Users\\me"', "single quotes"),
        (b"# R\xe9glages", "Save it as UTF-8"),
        pytest.param("#" * 1_000_001, "over the limit", id="large"),
    ],
)
def test_a_bad_file_is_named_with_the_cause(save, text, expected):
    path = save(text)
    message = refusal(path)
    assert expected in message
    assert str(path) in message


def test_a_named_file_must_exist(monkeypatch, tmp_path):
    assert "Is a directory" in refusal(tmp_path)
    assert "not int" in refusal(3)
    monkeypatch.setenv("MUNINN_CONFIG", "nowhere.toml")
    assert "nowhere.toml: No such file" in refusal()


@pytest.mark.parametrize(
    ("name", "expected"),
    [
        ("MUNINN_DATADIR", "Did you mean MUNINN_DATA_DIR?"),
        ("MUNINN_data_dir", "Did you mean MUNINN_DATA_DIR?"),
        ("MUNINN_ULR", "Did you mean MUNINN_URL?"),
        ("MUNINN_CONFG", "Did you mean MUNINN_CONFIG?"),
        ("MUNINN_EMBEDDING_KEY", "Did you mean MUNINN_EMBEDDING_API_KEY?"),
        ("MUNINN_EMBEDDING__MODEL", "Did you mean MUNINN_EMBEDDING_MODEL?"),
        ("MUNINN_REST_PORT", "MUNINN_REST_PORT: server.rest_port: Input should be a valid integer"),
    ],
)
def test_a_slip_in_a_variable_is_refused(monkeypatch, name, expected):
    monkeypatch.setenv(name, SECRET)
    assert expected in refusal()
    assert SECRET not in refusal()


def test_variables_that_are_not_settings(monkeypatch, caplog):
    injected = {
        "MUNINN_PORT": "tcp://10.0.0.1:3000",
        "MUNINN_GRPC_PORT": "tcp://10.0.0.2:50051",
        "MUNINN_SERVICE_HOST": "10.0.0.1",
        "MUNINN_SERVER_SERVICE_PORT_REST": "3000",
        "MUNINN_PORT_3000_TCP_ADDR": "10.0.0.1",
        "MUNINN_TEST_ANYTHING": "1",
        "MUNINN_URL": "",
    }
    for name, value in injected.items():
        monkeypatch.setenv(name, value)
    assert load_settings() == Settings()
    assert not caplog.text
    monkeypatch.setenv("MUNINN_POOL_SIZE", "3")
    assert load_settings() == Settings()
    assert "Did you mean MUNINN_STORAGE_POOL_SIZE?" in caplog.text


def test_a_misnamed_store_or_key_is_not_passed_over(monkeypatch):
    monkeypatch.setenv("MUNINN_DATABASE_URL", "postgresql://db/muninn")
    assert default_store_url(load_settings({"url": ":memory:"})) == ":memory:"
    with pytest.raises(InvalidInput, match="Did you mean MUNINN_URL"):
        default_store_url(load_settings())
    monkeypatch.setenv("MUNINN_MASTER_KEY_FILE", "key")
    with pytest.raises(InvalidInput, match="Did you mean MUNINN_ENCRYPTION_KEY_FILE"):
        load_settings()


def test_the_zone():
    zone = load_settings({"timezone": "Asia/Kolkata"}).zone
    assert datetime(2025, 1, 1, tzinfo=zone).utcoffset() == timedelta(hours=5, minutes=30)


VALUES = st.recursive(
    st.none()
    | st.booleans()
    | st.integers()
    | st.floats()
    | st.text(max_size=8)
    | st.sampled_from(["~x", "\0"]),
    lambda inner: st.lists(inner, max_size=2) | st.dictionaries(st.text(max_size=4) | st.integers(), inner),
    max_leaves=3,
)


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.dictionaries(st.sampled_from([*KEYS, *sorted(SECTIONS)]), VALUES, max_size=2))
def test_any_table_loads_or_is_invalid_input(table):
    try:
        loaded = load_settings(table)
    except InvalidInput as error:
        assert "config" in str(error)
    else:
        assert Settings.model_validate(loaded.model_dump()) == loaded


def test_loading_imports_nothing_heavy():
    script = (
        "import sys; from muninn.config import load_settings; load_settings({'timezone': 'UTC'}); "
        "from muninn.inference.embedder import open_embedder; "
        "from muninn.model.settings import EmbeddingSettings as E; "
        "[(e.identity, e.dimension) for e in (open_embedder(E()), open_embedder(E(provider='openai')))]; "
        "print([m for m in ('onnxruntime', 'tokenizers', 'huggingface_hub', 'openai') if m in sys.modules])"
    )
    assert subprocess.check_output([sys.executable, "-c", script], text=True) == "[]\n"


@pytest.mark.parametrize("key", ["shards", "shards_file"])
def test_the_list_of_shards_is_refused_with_the_upgrade_step(monkeypatch, key):
    given = "postgresql://muninn:hunter2@db1/muninn"
    with pytest.raises(InvalidInput, match="muninn copy --url SHARD") as from_a_table:
        load_settings({"storage": {key: [given]}})
    monkeypatch.setenv(f"MUNINN_STORAGE_{key.upper()}", given)
    with pytest.raises(InvalidInput, match="muninn copy --url SHARD") as from_a_variable:
        load_settings()
    assert "hunter2" not in f"{from_a_table.value} {from_a_variable.value}"
