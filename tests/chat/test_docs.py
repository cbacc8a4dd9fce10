import tomllib

from taskwarden.site import Site
from tests.chat.support import APPS, ROBOTS
from tests.fixtures import manual


def test_the_manuals_examples_load_and_a_secret_can_come_from_the_environment(monkeypatch):
    given = tomllib.loads("\n".join(manual.examples("chat.md", "toml")))
    del given["channels"]["ding"]["secret"]
    monkeypatch.setenv("TASKWARDEN_CHANNELS__DING__SECRET", "from the environment")
    site = Site(given | {"database": {"url": "postgresql://unused"}, "engine": {"timezone": "UTC"}})
    assert sorted(channel.settings.type for channel in site.channels.values()) == sorted(APPS + ROBOTS)
    assert site.channels["ding"].settings.secret.get_secret_value() == "from the environment"
