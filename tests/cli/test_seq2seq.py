"""The whole path, from parallel files to a served model."""

import json
import shutil
import signal

import numpy as np
import pytest
import yaml

import tfkit
from tests import digits, processes
from tests.processes import results, stop_after
from tests.support import json_lines, read_json, succeeds, tfkit_command
from tests.trained import served_answers


@pytest.fixture(scope="module")
def folder(trained, tmp_path_factory):
    return trained.copy("seq2seq", tmp_path_factory.mktemp("seq2seq"))


@pytest.fixture(scope="module")
def run(folder):
    return tfkit.load(folder, {"decoding.n_best": 2})


def test_runs_of_one_digit_come_out_whole(run, trained):
    assert "sources in 4 tokens, and targets in 4 characters" in trained.output("seq2seq").stderr
    perfect = {"examples": 20, "exact_match": 100, "token_error_rate": 0, "bleu": 100, "chrf": 100}
    assert run.evaluate().scores == pytest.approx(perfect)
    result = run.predict("One one ONE one")
    assert (result.text, result.unknown, result.is_cut) == ("1111", (), False)
    assert result.best[0].score > result.best[1].score


def test_what_the_model_could_not_read_or_finish_is_said(run, folder, cli):
    with pytest.warns(tfkit.DataWarning, match="Train never had 'ten'"):
        assert run.predict("one ten two").unknown == ("ten",)
    done = cli("predict", folder, "one two three", "--json", "--set=decoding.max_length=2")
    assert json.loads(succeeds(done))["is_cut"]
    assert "Raise decoding.max_length" in done.stderr
    with pytest.raises(tfkit.InputError, match="the text is empty"):
        run.predict(" ")
    with pytest.raises(tfkit.InputError, match=r"inputs\[1\]: train had none of its symbols"):
        run.predict(["one", "ten  ten"])


def test_a_run_with_columns_of_its_own_takes_the_usual_ones_too(folder, tmp_path):
    own = shutil.copytree(folder, tmp_path / "run")
    config = yaml.safe_load((own / "config.yaml").read_text())
    config["data"] |= {"source": "said", "target": "written"}
    (own / "config.yaml").write_text(yaml.safe_dump(config))
    records = [{"said": "two", "written": "2"}, {"source": "one", "target": "1"}, ("zero", "0")]
    scores = tfkit.load(own).evaluate(records).scores
    assert (scores["examples"], scores["exact_match"]) == (3, 100)


def test_the_report_aligns_the_errors_of_a_source_with_two_references(run, tmp_path):
    (tmp_path / "a.csv").write_text("Source,Target\none two,<b>\nzero,0\none two,132\n")
    evaluation = run.evaluate(tmp_path / "a.csv")
    assert (evaluation.scores["examples"], evaluation.scores["exact_match"]) == (2, 50)
    assert evaluation.reports["errors.txt"] == [f"{tmp_path}/a.csv:2: one two\n1[3 -> ]2\n\n"]
    assert evaluation.predictions[0]["attention"]["source"] == ["one", "two", "(end)"]
    page = run.report(tmp_path / "page.html").read_text()
    assert '<td>1<td class="wrong">3<td>2' in page
    assert "attention to the input" in page
    assert [x.text for x in run.predict(tmp_path / "a.csv")] == ["12", "0", "12"]


@pytest.mark.filterwarnings("ignore:Train never had")
def test_the_export_gives_the_runs_results_alone_and_in_a_batch(run, trained):
    texts = ["three zero three", "two " * 30, "語 one"]
    export, expected = trained.export("seq2seq"), run.predict(texts)
    assert tfkit.load(export, {"decoding.n_best": 2}).predict(texts) == expected
    batches = [{"text": texts}, {"text": []}, *({"text": [text]} for text in texts)]
    together, none, *alone = served_answers(export, batches)
    assert together["output"] == [x["output"][0] for x in alone] == [x.text for x in expected]
    assert none["output"] == []


@pytest.mark.slow
def test_a_run_goes_on_with_new_symbols_and_compares(folder, tmp_path):
    new = [(f"{digits.spoken(x)} dot", f"{x}.") for _, x in digits.pairs(60)]
    run = tfkit.train("seq2seq", train=new, out=tmp_path / "more", start_from=folder, epochs=6)
    assert [x.text for x in run.predict(["two one dot", "two one zero"])] == ["21.", "210"]
    (difference,) = tfkit.compare(folder, run).differences
    assert difference["verdict"] in ("same", "unclear")


@pytest.mark.slow
def test_a_transformer_with_averaged_weights_is_killed_and_resumed_on_two_replicas(tmp_path):
    def command(out, *more):
        settings = ["model.architecture=transformer", "model.layers=1", "model.encoder_layers=1"]
        settings += ["model.embedding_size=32", "model.units=32", "model.dropout=0.02"]
        settings += ["data.batch_size=16", "data.boundaries=[[5,5]]", "training.average=0.3"]
        settings += ["training.checkpoint_steps=30", "training.learning_rate=0.01"]
        options = ["--data", tmp_path / "data", "--out", out, "--epochs=14", "--replicas=2", *more]
        return ["train", "seq2seq", *options, *(f"--set={setting}" for setting in settings)]

    (tmp_path / "data").mkdir()
    digits.write_corpus(tmp_path / "data")
    whole, out = tmp_path / "whole", tmp_path / "killed"
    succeeds(tfkit_command(*command(whole)))
    assert stop_after(90, signal.SIGKILL, out, command(out)).returncode == -9
    assert processes.newest_step(out) < processes.newest_step(whole)
    succeeds(tfkit_command(*command(out, "--resume")))
    np.testing.assert_equal(results(out), results(whole))
    assert read_json(out / "run.json")["best"]["val_exact_match"] >= 95
    succeeds(tfkit_command("export", out, "--out", tmp_path / "export"))
    done = tfkit_command("predict", tmp_path / "export", "three three one", "--json")
    assert json_lines(succeeds(done))[0]["text"] == "331"
