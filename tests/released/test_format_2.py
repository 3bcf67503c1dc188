"""Files of format 2 open whole, and the calls that wrote them give what they gave."""

import json
import shutil
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
import pytest

import dsdqn_lite as ds
from tests.released import calls

SAVED = Path(__file__).parent / "format_2"
EXPECTED = json.loads((SAVED / "expected.json").read_bytes())
READ_BETTER_NOW = {"stack-of-colour": {"frames_first": False}, "bright-floats": {"brightest": 0}}
MORE = {"networks": "pole", "encoders": "raw", "relative_steps": 0.1} | calls.BUDGET
GROWN = calls.STUDY | {"transfer": calls.STUDY["transfer"] | {"more": MORE}}


def q(agent):
    return agent.q_values(agent.observations[:3])


def assert_as_released(name, agents):
    np.testing.assert_allclose([q(a.last) for a in agents], EXPECTED[name]["last"], 1e-3, 2e-4)
    assert [a.history["episode_return"].tolist() for a in agents] == EXPECTED[name]["returns"]


@pytest.mark.parametrize("name", [*calls.RUNS, "imported"])
def test_an_agent_opens_and_saves_again(name, tmp_path):
    algorithm = ds.Algorithm(name, encoder=calls.flat) if name == "imported" else calls.MINE
    ds.load(SAVED / "agents" / f"{name}.npz", algorithm=algorithm).save(tmp_path / "again.npz")
    agent = ds.load(tmp_path / "again.npz", algorithm=algorithm)
    np.testing.assert_allclose(q(agent), EXPECTED[name]["best"], 1e-5, 1e-5)
    assert agent.history["td_loss"].isna().all()


@pytest.mark.parametrize("name", calls.RUNS)
def test_a_run_resumes_as_it_would_have(name, tmp_path):
    out = shutil.copytree(SAVED / "unfinished" / name, tmp_path / "run")
    agents = calls.run(name, out=out)
    assert_as_released(name, agents)
    assert agents[0].history["td_loss"].isna().iloc[0]  # so it did not start afresh


@pytest.mark.parametrize("name", calls.RUNS)
@pytest.mark.parametrize("fast", [True, False])
def test_training_afresh_gives_what_it_gave(name, fast):
    assert_as_released(name, calls.run(name, fast=fast, **READ_BETTER_NOW.get(name, {})))


@pytest.mark.parametrize("learner", ["online", "replay", "least-squares"])
def test_a_linear_learner_gives_what_it_gave(learner):
    np.testing.assert_allclose(calls.linear(learner).weights, EXPECTED[learner], 1e-3, 1e-4)


def test_a_finished_run_opens_and_is_guarded_from_then_on(tmp_path):
    out = shutil.copytree(SAVED / "finished", tmp_path / "run")
    assert_as_released("mine", calls.run("mine", out=out))
    edited = replace(calls.MINE, penalty=lambda features: features.sum())
    with pytest.raises(ValueError, match="code has changed"):
        ds.train("CartPole-v1", edited, out=out, lambda_max=1, **calls.SHORT)


@pytest.fixture
def study(tmp_path):
    shutil.unpack_archive(SAVED / "study.zip", tmp_path)
    return tmp_path


def test_a_study_opens_with_nothing_to_redo(study, capsys):
    old = ds.open_study(study)
    for _ in range(2):  # as format 2, and then as migrated
        new = ds.study(calls.STUDY, out=study)
        assert "12 jobs, 12 finished" in capsys.readouterr().out
    for name in ("runs", "curves", "measurements"):
        found = new.tables[name][old.tables[name].columns]
        pd.testing.assert_frame_equal(found, old.tables[name], check_dtype=False)
    pd.testing.assert_frame_equal(new.compare().table, old.compare().table, rtol=1e-3)


def test_an_unfinished_group_is_scored_again_so_that_it_never_mixes_scores(study, capsys):
    shutil.rmtree(next(study.glob("transfer/tuned/*/dqn/seed-1")))
    assert len(ds.study(GROWN, out=study).compare("tuned", "more").table) == 3
    assert "14 jobs, 8 finished" in capsys.readouterr().out
    assert len(list(study.rglob("stale-*.json"))) == 3


def test_a_new_group_is_not_compared_with_an_old_one(study):
    with pytest.raises(ValueError, match="scored by different releases"):
        ds.study(GROWN, out=study).compare("tuned", "more")


def test_a_result_that_was_stale_already_is_made_again(study, capsys):
    shutil.copy(*sorted(study.glob("transfer/tuned/*/dqn/*/result.json")))
    ds.study(calls.STUDY, out=study)
    assert "Redoing transfer/tuned/gymnasium-CartPole-v1/dqn/seed-1" in capsys.readouterr().out


def test_a_study_keeps_the_weight_that_its_recipe_had(tmp_path, capsys):
    out = shutil.copytree(SAVED / "car", tmp_path / "car")
    for _ in range(2):  # as format 2, and then as migrated
        ds.study(out / "car.toml", out=out)
        assert "2 jobs, 2 finished" in capsys.readouterr().out
    (new,) = ds.train("MountainCar-v0", "ds-dqn", seeds=[0], steps=0)
    old = ds.load(out / "train" / "car" / "ds-dqn" / "part-0" / "seed-0.npz")
    assert old.settings.lambda_max == 0.3 != new.settings.lambda_max
