import pytest

from gleanwell.schemas.errors import UsageError
from gleanwell.settings import load_settings


@pytest.fixture
def file(tmp_path):
    (tmp_path / "home").mkdir()
    return tmp_path / "home" / "settings.toml"


def test_flags_win_over_the_environment_which_wins_over_the_file(file, monkeypatch):
    file.write_text('contact = "file"\nmodel = "file"\nlog = "info"')
    monkeypatch.setenv("GLEANWELL_MODEL", "environment")
    monkeypatch.setenv("GLEANWELL_LOG", "off")
    settings = load_settings(log="debug", model=None)
    assert (settings.contact, settings.model, settings.log) == ("file", "environment", "debug")


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16"])
def test_the_file_may_come_from_windows(file, encoding):
    file.write_text('# café\nmodel = "m"\n', encoding, newline="\r\n")
    assert load_settings().model == "m"


def test_paths_in_the_file_do_not_depend_on_where_a_command_is_run(file, monkeypatch, tmp_path):
    monkeypatch.setenv("HOME", str(tmp_path))
    file.write_text('archive = "pages"\nmanifest = "~/m.json"\ndatabase = "sqlite:///rows.db"')
    settings = load_settings()
    assert (settings.archive, settings.manifest) == (str(file.with_name("pages")), tmp_path / "m.json")
    assert settings.database == f"sqlite:///{file.with_name('rows.db')}"


@pytest.mark.parametrize(
    ("text", "said"),
    [
        ("retention_days = 0", "`retention_days` is wrong"),
        ("retention_day = 3", "no setting `retention_day`.*`retention_days`"),
        ("lease_seconds = inf", "`lease_seconds` is wrong"),
        ('archive = "gs://bucket"', "`archive` is wrong"),
        ('home = "/elsewhere"', "cannot set `home`"),
        ("log = ", "cannot be read"),
    ],
)
def test_a_wrong_file_is_named(file, text, said):
    file.write_text(text)
    with pytest.raises(UsageError, match=said) as raised:
        load_settings()
    assert str(file) in str(raised.value)


def test_a_wrong_variable_stops_any_command_and_its_value_is_not_shown(gleanwell, monkeypatch):
    monkeypatch.setenv("GLEANWELL_DATABASE", "mysql://me:hunter2@db/rows")
    said = gleanwell("list", status=2).err
    assert "GLEANWELL_DATABASE" in said and "hunter2" not in said


def test_a_list_is_given_in_the_environment_as_json(monkeypatch):
    monkeypatch.setenv("GLEANWELL_METRICS_REPORTERS", '[{"name": "textfile", "options": {"path": "x"}}]')
    assert load_settings().metrics_reporters[0].options == {"path": "x"}
