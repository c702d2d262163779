import pytest

import tfkit
from tests.support import ROOT
from tfkit.errors import UsageError
from tfkit.recipes import get_recipe
from tfkit.recipes.srl.config import SrlConfig
from tfkit.runs import settings


def load(tmp_path, text, *assignments):
    (tmp_path / "c.yaml").write_bytes(text.encode())
    given = settings.read_settings(tmp_path / "c.yaml")
    settings.override(given, settings.parse_assignments(assignments))
    return settings.typed(given, SrlConfig, "c.yaml")


@pytest.mark.parametrize("path", sorted(ROOT.glob("recipes/*/*.yaml")), ids=lambda path: path.name)
def test_shipped_configs_are_valid(path):
    given = settings.read_settings(path)
    folder = settings.typed(given, get_recipe(given["recipe"]).config_type, "").data.dir
    named = f"{path.parent.name}/{path.stem}"
    takes_any_corpus = named in ("asr/memorise", "chatbot/quickstart", "seq2seq/quickstart")
    assert folder is None if takes_any_corpus else folder.is_absolute()


def test_overrides_beat_the_file_which_beats_its_pipeline(tmp_path):
    (tmp_path / "p").mkdir()
    (tmp_path / "p/corpus.yaml").write_text("dir: files\nmax_tokens: 1\nbatch_size: 1\n")
    text = "\ufeffrecipe: srl\r\npipeline: p/corpus.yaml\n"
    text += "data: {max_tokens: 2, batch_size: 2}\nmodel:\n"
    config = load(tmp_path, text, "data.batch_size=3", "training.learning_rate=1e-3")
    assert (config.data.dir, config.data.max_tokens) == (tmp_path / "p/files", 2)
    assert (config.data.batch_size, config.training.learning_rate) == (3, 0.001)


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("model: {unit: 3}", "no setting model.unit. Did you mean model.units"),
        ("epochs: 3", "no setting epochs. Did you mean training.epochs"),
        ("training: {epochs: 0}", "training.epochs: Input should be greater than 0"),
        ("training: {epochs: yes}", "training.epochs: .*not true or false"),
        ("training: {minutes: .nan}", "training.minutes"),
        ("data: {boundaries: [5, 3]}", "larger than the one before"),
        ("model: {frozen_layers: 0}", "model.frozen_layers: it needs model.encoder"),
        ("model: {encoder_layers: [2]}", "model.encoder_layers: it needs model.encoder"),
        ("model:\n  units: 1\n  units: 2", "c.yaml:4: units is given twice"),
        ("model:\n\tunits: 1", "c.yaml:3: .*indented with spaces"),
        ("model: !!python/object/apply:os.getcwd []", "c.yaml:2: could not determine"),
    ],
)
def test_mistakes_are_explained(text, message, tmp_path):
    with pytest.raises(UsageError, match=message):
        load(tmp_path, f"recipe: srl\n{text}")


def test_a_config_is_blamed_only_for_its_own_mistakes(tmp_path):
    (config := tmp_path / "c.yaml").write_text("recipe: srl\nmodel: {units: 0}")
    with pytest.raises(UsageError) as refusal:
        tfkit.validate_corpus(config, settings={"training.precision": "bf16"})
    lines = sorted(str(refusal.value).splitlines())
    assert [line.partition(": Input")[0] for line in lines] == [
        f"{config}: model.units",
        "training.precision",
    ]


@pytest.mark.parametrize("typed", [True, False])
def test_yaml_reads_no_octal_clock_or_date(tmp_path, typed):
    def given(name, text):
        section, key = name.split(".")
        if typed:
            return load(tmp_path, "recipe: srl", f"{name}={text}")
        return load(tmp_path, f"recipe: srl\n{section}:\n  {key}: {text}")

    assert given("training.epochs", "010").training.epochs == 10
    assert given("data.dir", "2024-13-45").data.dir.name == "2024-13-45"
    with pytest.raises(UsageError, match=r"training\.minutes: .*got '1:30'"):
        given("training.minutes", "1:30")


def test_encoder_settings_without_an_encoder_are_named(caplog):
    given = {"model.encoder_size": 64, "training.encoder_learning_rate": 1e-4}
    tfkit.read_splits("srl", data=ROOT / "recipes/srl/sample", settings=given)
    assert [record.args[0] for record in caplog.records if "model.encoder" in record.msg] == [
        *given
    ]
