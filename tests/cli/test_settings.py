import pytest

from taskwarden.logs import without_secrets
from taskwarden.plugin import SettingsError
from taskwarden.settings import read_file
from taskwarden.site import Site
from tests.fixtures.daemon import site_for

URL = "postgresql://warden:hunter2@db/engine"


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ("[engine]\ntimezon = 'UTC'", "in engine: unknown key 'timezon'; the nearest known one is 'timezone'"),
        ("[engine]\ntimezone = 'Asia/Peking'", "engine.timezone"),
        ("[database]\nurl = 'mysql://warden:hunter2@db/engine'", "only an engine on PostgreSQL"),
        ("[sweep]\nevery = 30", "not a duration with a unit"),
        ("[sweep]\nevery = 'P1M'", "could mean two things"),
        ("[http]\nlisten = '9464'", "not HOST:PORT"),
        ("[[chains]]\nhandlers = ['alocate']", "the nearest known one is 'allocate'"),
        ("[[chains]]\nwhen = 'amount > 5'", "variables.amount"),
        ("[[chains]]\nwhen = 'task.priority >'", "not a CEL expression"),
        ("[[pools]]\nstrategy = 'roundrobin'", "the nearest known one is 'round_robin'"),
        ("[[pools]]\nmatch = { rol = 'clerk' }", "pools[1].match"),
        ("[listeners.kafak]", "the nearest known one is 'kafka'"),
        ("[listeners.kafka]\ntopics = ['t']", "listeners.kafka.bootstrap_servers is required"),
        ("[listeners.kafka]\nbootstrap_servers = 'k'\ntopics = 't'\npassword = 'hunter2'", "go together"),
        ("[channels.ops]\nurl = 'x'", "channels.ops.type is required"),
        ("four_eyes.lifted = [{ process = 'claim', role = 'clerk' }]", "not for a pool"),
        ("four_eyes.lifted = [{}]", "must name a process or a step"),
    ],
)
def test_a_wrong_setting_is_named_and_no_secret_is_repeated(settings, words):
    with pytest.raises(SettingsError) as raised:
        site_for(URL, settings)
    assert words in str(raised.value)
    assert "hunter2" not in str(raised.value)


def test_the_two_required_settings_are_named():
    with pytest.raises(SettingsError, match=r"database\.url is required"):
        Site({})
    with pytest.raises(SettingsError, match=r"engine\.timezone is required"):
        Site({"database": {"url": URL}})


def test_the_environment_beats_the_secrets_folder_which_beats_the_file(tmp_path, monkeypatch):
    (tmp_path / "http__token").write_text("from the folder\n")
    (tmp_path / "listeners__kafka__password").write_text("12345\n")
    settings = "http.token = 'from the file'\n[listeners.kafka]\nbootstrap_servers = 'k'\ntopics = 't'\n"
    settings += "sasl_mechanism = 'PLAIN'\nusername = 'u'"
    site = site_for(URL, settings, secrets=tmp_path)
    assert site.settings.http.token.get_secret_value() == "from the folder"
    assert site.listeners["kafka"].settings.password.get_secret_value() == "12345"
    for password in ("1e3", "true", "null", "007", '"quoted"'):
        monkeypatch.setenv("TASKWARDEN_HTTP__TOKEN", password)
        monkeypatch.setenv("TASKWARDEN_LISTENERS__KAFKA__PASSWORD", password)
        site = site_for(URL, settings, secrets=tmp_path)
        assert site.settings.http.token.get_secret_value() == password
        assert site.listeners["kafka"].settings.password.get_secret_value() == password


def test_a_variable_reaches_a_table_whose_name_has_capitals(monkeypatch):
    monkeypatch.setenv("TASKWARDEN_CHANNELS__OA__SECRET", "hunter2-hunter2-hunter2")
    site = site_for(URL, "[channels.OA]\ntype = 'webhook'\nurl = 'http://127.0.0.1:1/'")
    assert site.channels["OA"].settings.secret.get_secret_value() == "hunter2-hunter2-hunter2"


def test_a_variable_gives_one_name_or_a_list(monkeypatch):
    monkeypatch.setenv("TASKWARDEN_ADMINISTRATORS", "007")
    monkeypatch.setenv("TASKWARDEN_LISTENERS__KAFKA__TOPICS", '["a", "b"]')
    monkeypatch.setenv("TASKWARDEN_LISTENERS__KAFKA__BOOTSTRAP_SERVERS", "[::1]:9092")
    site = site_for(URL)
    assert site.settings.administrators == ("007",)
    assert site.listeners["kafka"].settings.topics == ("a", "b")


def test_a_misspelt_variable_is_refused_and_those_of_kubernetes_are_not(monkeypatch):
    monkeypatch.setenv("TASKWARDEN_SERVICE_HOST", "10.0.0.1")
    monkeypatch.setenv("TASKWARDEN_PORT", "tcp://10.0.0.1:9464")
    assert not site_for(URL).settings.shadow
    monkeypatch.setenv("TASKWARDEN_SHADDOW", "true")
    with pytest.raises(SettingsError, match="nearest known one is 'shadow'"):
        site_for(URL)


def test_a_file_as_notepad_saves_it(tmp_path):
    path = tmp_path / "taskwarden.toml"
    path.write_bytes('\ufeffadministrators = ["甲"]\r\n'.encode())
    assert read_file(path) == {"administrators": ["甲"]}
    path.write_bytes('administrators = ["甲"]'.encode("gbk"))
    with pytest.raises(SettingsError, match="save it as UTF-8"):
        read_file(path)


def test_only_rules_change_the_fingerprint():
    plain = site_for(URL).fingerprint
    assert site_for(URL, "sweep.every = 'PT5S'").fingerprint == plain
    assert site_for(URL, "[[pools]]\nmatch = { role = 'clerk' }").fingerprint != plain


@pytest.mark.parametrize("text", [URL, "https://oa/hook?access_token=hunter2&x=1", "https://oa/send?key=hunter2"])
def test_a_url_in_a_log_loses_its_secret(text):
    assert "hunter2" not in without_secrets(f"cannot reach {text}")


@pytest.mark.parametrize(
    ("line", "named"),
    [
        ('a = ["x"\uff0c"y"]', "FULLWIDTH COMMA"),
        ("a = \u201cx\u201d", "LEFT DOUBLE QUOTATION MARK"),
        ("a =\u00a01", "NO-BREAK SPACE"),
    ],
)
def test_a_character_that_only_looks_right_is_named(tmp_path, line, named):
    (path := tmp_path / "taskwarden.toml").write_text(f"# 财务处\n{line}\n", encoding="utf-8")
    with pytest.raises(SettingsError, match=f"line 2.* is a {named}: type a plain one"):
        read_file(path)
