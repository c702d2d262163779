import functools
import pickle

import numpy as np
import pytest
import tensorflow as tf

from tests import processes
from tests.support import python, succeeds
from tests.training import scenarios

# Each replica is traced on its own.
pytestmark = pytest.mark.slow


@pytest.fixture(
    scope="module", params=[2, pytest.param(4, marks=pytest.mark.endurance), 6, "two workers"]
)
def mirrored(request, tmp_path_factory):
    out = tmp_path_factory.mktemp("replicas") / "results.pickle"
    if request.param == "two workers":
        commands = (["-m", scenarios.__name__, 1, file] for file in (out, f"{out}.other"))
        with processes.cluster(*commands) as workers:
            for worker in workers:
                succeeds(processes.ended(worker))
    else:
        succeeds(python("-m", scenarios.__name__, request.param, out))
    return pickle.loads(out.read_bytes())


@functools.cache
def on_one_device(scenario):
    return scenario()


@pytest.mark.parametrize("scenario", scenarios.EXACT, ids=lambda scenario: scenario.__name__)
def test_replicas_make_the_update_of_one_device(mirrored, scenario):
    check = functools.partial(np.testing.assert_allclose, rtol=1e-5, atol=1e-5, equal_nan=False)
    tf.nest.map_structure(check, mirrored[scenario.__name__], on_one_device(scenario))


def test_the_scenarios_do_what_they_are_for(mirrored):
    assert mirrored["nan_on_one_replica"]["history"]["skipped_steps"] == [2]
    assert mirrored["recogniser"]["history"]["left_out"] == [2 * 4]
    assert 0 < mirrored["tagger"]["history"]["span_f1"][0] < 1
    assert min(mirrored["recogniser"]["history"][rate][0] for rate in ("wer", "cer")) > 0
    assert mirrored["loss_scaling"]["history"]["skipped_steps"] == [0]
    assert 0 < mirrored["loss_scaling"]["slots"][4] < 12  # Some steps only lowered the scale.


def test_founding_case_one_dev_example_evaluates_correctly(mirrored):
    np.testing.assert_allclose(*mirrored["one_dev_example"].values(), rtol=1e-5)


def test_an_empty_replica_leaves_batch_statistics_finite(mirrored):
    result = mirrored["edge_cases"]["normalised"]
    assert all(np.isfinite(weight).all() for weight in result["weights"])
    assert result["history"]["skipped_steps"] == [0]
    assert any("normalises each replica's rows" in w for w in mirrored["edge_cases"]["warnings"])


def test_a_bad_id_on_a_later_replica_is_reported(mirrored):
    assert mirrored["edge_cases"]["bad_id"].startswith("DataError: Id 77 is outside")


def test_gradient_accumulation_is_refused_clearly(mirrored):
    assert "Leave out gradient_accumulation_steps" in mirrored["edge_cases"]["accumulation"]


def test_a_loss_with_its_own_call_operator_is_refused_clearly(mirrored):
    assert "Doubled overrides __call__" in mirrored["edge_cases"]["own_call"]
