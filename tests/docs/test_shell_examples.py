"""Every `tfkit` command in the manual is parsed as the real one would, and the quick ones run."""

import itertools
import re
import shlex
import subprocess
from typing import NamedTuple

import pytest
import typer

from tests.docs import examples
from tests.support import ROOT, succeeds, tfkit_command
from tfkit.cli.main import app
from tfkit.errors import UsageError
from tfkit.recipes import NAMES, get_recipe
from tfkit.runs import settings

# A file that stands for one of the reader's own.
PLACEHOLDER = re.compile(r"(?!recipes/|examples/)\S+\.(arpa|conll|csv|jsonl|py|txt)")


class Command(NamedTuple):
    arguments: list[str]
    piped_from: list[str]

    def __str__(self):
        return shlex.join(self.arguments)


def commands_in(code):
    for line in code.replace("\\\n", " ").splitlines():
        words = shlex.split(line, comments=True)
        stages = [list(x) for is_bar, x in itertools.groupby(words, "|".__eq__) if not is_bar]
        for before, stage in itertools.pairwise([[], *stages]):
            stage = list(itertools.dropwhile(re.compile(r"[A-Z_]+=").match, stage))
            if stage and stage[0] in ("tfkit", ".venv/bin/tfkit"):
                yield Command(list(itertools.takewhile(">".__ne__, stage[1:])), before)


PAGES = {
    name: found
    for name, blocks in examples.documents().items()
    if (found := [x for b in blocks if b.language == "sh" for x in commands_in(b.code)])
}


def parse(arguments):
    name, *rest = arguments
    command = typer.main.get_command(app).commands[name]
    for parameter in command.params:
        parameter.callback = None  # That of --plugin would run the file.
    return command.make_context(name, rest).params


def check(commands):
    """Check the flags, and the settings against the recipe that is trained or was."""
    configs = {path: {"recipe": recipe} for path, recipe in examples.RUNS.items()}
    for command in commands:
        given = parse(command.arguments)
        name, source = command.arguments[:2]
        if source.endswith(".yaml") and source.startswith(("recipes/", "examples/")):
            config = settings.read_settings(ROOT / source)
        else:
            config = dict(configs.get(source, {"recipe": source}))
        if name == "train":
            configs[str(given["out"])] = {"recipe": config["recipe"]}
        overrides = settings.parse_assignments(given.get("assignments") or [])
        if name not in ("train", "validate"):
            assert all(key.startswith("decoding.") for key in overrides), command
        if config["recipe"] in NAMES:
            settings.override(config, overrides)
            settings.typed(config, get_recipe(config["recipe"]).config_type, str(command))
        elif "--plugin" not in command.arguments:
            assert not overrides, f"{command}: its recipe is unknown, so --set cannot be checked."


def is_quick(command):
    name, source = command.arguments[:2]
    is_given = source in [*examples.RUNS, *examples.EXPORTS, "light"] or source.startswith(
        "recipes/"
    )
    words = [word.rpartition("=")[2] for word in command.arguments + command.piped_from]
    needs_more = "--data" in words or any(map(PLACEHOLDER.fullmatch, words))
    return name not in ("train", "export", "serve") and is_given and not needs_more


QUICK = {str(x): x for commands in PAGES.values() for x in commands if is_quick(x)}


@pytest.mark.parametrize("page", PAGES)
def test_the_flags_and_settings_exist(page):
    check(PAGES[page])


@pytest.mark.slow
@pytest.mark.parametrize("command", QUICK.values(), ids=QUICK)
def test_a_quick_command_runs(command, prepare, tmp_path):
    prepare(f" {command}")
    piped = "Hello\n"
    if command.piped_from:
        piped = subprocess.check_output(command.piped_from, text=True)
    assert succeeds(tfkit_command(*command.arguments, input=piped, cwd=tmp_path))


def test_the_command_line_page_has_every_flag():
    page = (ROOT / "docs/command-line.md").read_text()
    synopsis = examples.blocks_in(page)[0].code
    for name, command in typer.main.get_command(app).commands.items():
        (usage,) = re.findall(rf"^tfkit {name} .*(?:\n .*)*", synopsis, re.MULTILINE)
        flags = {
            x
            for parameter in command.params
            for x in parameter.opts + parameter.secondary_opts
            if x.startswith("--")
        }
        assert set(re.findall(r"--[\w-]+", usage)) == flags - {"--plugin"}, name


@pytest.mark.parametrize(
    ("line", "error"),
    [
        ("tfkit train srl --out run --epoch 3", "No such option"),
        ("tfkit train srl --out run --set model.unit=3", "there is no setting model.unit"),
        ("cat a | tfkit predict runs/asr - \\\n --set decoding.beam_width=0", "beam_width"),
    ],
)
def test_a_wrong_example_is_found(line, error):
    with pytest.raises((UsageError, typer.BadParameter.__base__), match=error):
        check(commands_in(line))
