"""The docs name everything that a user can reach, and nothing that is not there."""

import re
import shlex
from pathlib import Path

import pytest
import typer

import gleanwell as package
from gleanwell.cli import app
from gleanwell.quality.rules.registry import RULES
from gleanwell.schemas.validation import config_schema
from gleanwell.settings import Settings, load_settings

ROOT = Path(__file__).parent.parent
PAGES = {path: path.read_text("utf-8") for path in [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]}


def page(name):
    return PAGES[ROOT / "docs" / f"{name}.md"]


def commands(group, words=()):
    for name, command in group.commands.items():
        if hasattr(command, "commands"):
            yield from commands(command, (*words, name))
        else:
            yield (
                " ".join((*words, name)),
                {parameter.opts[0] for parameter in command.params if parameter.opts[0][0] == "-"},
            )


COMMANDS = dict(commands(typer.main.get_command(app)))


def test_each_command_is_documented_with_its_options():
    rows = re.findall(r"^\| `gleanwell ([a-z -]*[a-z])(.*?)` \|", page("commands"), re.MULTILINE)
    assert {name: set(re.findall(r"--[\w-]+", rest)) for name, rest in rows} == COMMANDS


def test_each_setting_is_documented():
    assert set(re.findall(r"^\| `([a-z_]+)` \|", page("settings"), re.MULTILINE)) == set(Settings.model_fields)


def test_each_quality_rule_is_documented():
    assert [rule.name for rule in RULES if not any(f"`{rule.name}`" in text for text in PAGES.values())] == []


def test_each_public_name_is_documented():
    assert set(re.findall(r"^\| `(\w+)", page("python-api"), re.MULTILINE)) == set(package.__all__)


@pytest.mark.parametrize("path", PAGES, ids=lambda path: path.name)
def test_the_commands_that_a_page_shows_and_the_files_that_it_links_to_exist(path):
    for line in re.findall(r"^(?:\$ )?gleanwell ([a-z].*)", PAGES[path].replace("\\\n", " "), re.MULTILINE):
        words = shlex.split(line.partition(" | ")[0], comments=True)
        options = COMMANDS.get(words[0], COMMANDS.get(" ".join(words[:2])))
        assert options is not None and {word for word in words if word.startswith("--")} <= options | {"--help"}, line
    for target in re.findall(r"\]\((?!\w+:)([^)#\s]+)", PAGES[path]):
        assert (path.parent / target).exists(), target


def test_the_example_settings_load(tmp_path):
    (tmp_path / "settings.toml").write_text(re.search(r"```toml\n(.*?)```", page("settings"), re.DOTALL)[1])
    assert load_settings(home=tmp_path).retention_days == 30


def test_the_python_example_runs(tmp_path, monkeypatch):
    from gleanwell.cli.demo_site import SEEDS, demo_site

    monkeypatch.chdir(tmp_path)
    code, names = re.search(r"```python\n(.*?)```", page("python-api"), re.DOTALL)[1], {}
    with demo_site() as url:
        exec(code.replace("http://127.0.0.1:8700/seeds", url), names)
    assert list(names["frame"]["price"]) == [seed.price for seed in SEEDS] and (tmp_path / "seeds.parquet").exists()


def test_each_operation_and_key_of_the_config_is_documented():
    schema = config_schema()
    operations = {
        model["properties"]["op"]["const"] for model in schema["$defs"].values() if "op" in model.get("properties", ())
    }
    assert {*operations, *schema["properties"]} - set(re.findall(r"`(\w+)`", page("config"))) == set()


def test_the_example_config_runs(gleanwell, tmp_path):
    from gleanwell.cli.demo_site import SEEDS, demo_site

    config = re.search(r"```yaml\n(.*?)```", page("config"), re.DOTALL)[1]
    with demo_site() as url:
        (tmp_path / "seeds.yaml").write_text(config.replace("127.0.0.1:8700", url.split("/")[2]))
        rows = gleanwell("import-config", "seeds", "seeds.yaml", "--out", "-").rows
    assert [row["price"] for row in rows] == [seed.price for seed in SEEDS if seed.price < 2]
