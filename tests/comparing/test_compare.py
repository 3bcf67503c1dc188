"""`ds.compare`, and the same result from a study and from the command line."""

from dataclasses import replace
from functools import partial
from unittest import mock

import gymnasium as gym
import matplotlib.pyplot as plt
import numpy as np
import pandas as pd
import pytest
import torch
from gymnasium import spaces
from scipy import stats
from torch import nn

import dsdqn_lite as ds
from dsdqn_lite import measures
from dsdqn_lite.cli import main
from dsdqn_lite.comparing.comparison import Comparison
from tests.environments import Cue
from tests.helpers import quick

CUE = ds.task(Cue, space=spaces.Discrete(2))
GAME = "MinAtar/Breakout-v1"
compare_online = partial(ds.compare, learner="online")


def one_hot(states):
    return np.eye(2)[states]


def blind(states):
    return np.ones((len(states), 1))


def made_up(areas, random=0.0, **options):
    """Give each network two runs, whose areas lie far to either side of its own."""
    rows = [
        {"arm": arm, "network": i, "run": run, "area": area + (9, -9)[run]}
        for arm, networks in areas.items()
        for i, area in enumerate(networks)
        for run in range(2)
    ]
    runs = pd.DataFrame(rows).assign(outcome="capped", relative_step=0.1, random_return=random)
    return Comparison("task", runs, runs.assign(step=10, episode_return=runs["area"]), **options)


@pytest.fixture(autouse=True)
def close_figures():
    yield
    plt.close("all")


@pytest.mark.parametrize("options", [{}, {"learner": "online"}, {"learner": "replay"}])
def test_features_that_see_the_cue_beat_those_that_do_not(options):
    """With ε 0.05 the best is 0.975, less the quarter in which ε falls. Guessing scores 0.5."""
    result = ds.compare({"blind": [blind] * 4, "seeing": one_hot}, CUE, steps=800, **options)
    table = result.table
    assert table["area"].tolist() == pytest.approx([0.5, 0.975 - 0.475 / 8], abs=0.03)
    assert table["verdict"].tolist() == ["", "ahead"] and table["networks"].tolist() == [4, 4]
    assert "seeing against blind: ahead" in str(result)
    assert f"of the {options.get('learner', 'least-squares')} learner" in str(result)
    assert (result.tuning is None) == (not options)
    assert result.random_return == pytest.approx(0.5, abs=0.03)


class WinAtOnce(gym.Env):
    """The first action wins 1 at once, or else leads to nine steps for nothing."""

    observation_space, action_space = spaces.Discrete(2), spaces.Discrete(2)

    def reset(self, *, seed=None, options=None):
        self.age = 0
        return 0, {}

    def step(self, action):
        self.age += 1
        won = self.age == 1 and action == 0
        return 1, float(won), won or self.age == 9, False, {}


@pytest.mark.parametrize("steps, runs, wanted", [(20, 100, 0.1), (4000, 1, 0.5)])
def test_a_learner_that_plays_at_random_scores_what_random_play_does(steps, runs, wanted):
    """Half of the episodes win, but they take a tenth of the steps, and so of one-step bins."""
    options = {"steps": steps, "runs": runs, "epsilon_end": 1, "relative_steps": 0.1}
    result = compare_online({"random": [one_hot] * 2}, WinAtOnce, **options)
    scores = [result.random_return, result.table["area"].item()]
    assert scores == pytest.approx([wanted, wanted], abs=0.04)


def test_arms_are_tuned_alike_on_runs_that_are_not_reported():
    arms = {"short": [one_hot] * 2, "long": [lambda states: 1024 * one_hot(states)] * 2}
    with mock.patch("dsdqn_lite.comparing.scoring.transfer", wraps=ds.transfer) as spy:
        result = compare_online(
            arms, CUE, steps=200, relative_steps=[0.1, 0.5, 50], bias=False, seed=7
        )
    calls = [(call.kwargs["seed"], len(call.kwargs["step_size"])) for call in spy.call_args_list]
    assert calls == [(1007, 3), (1008, 3)] * 2 + [(7, 1), (8, 1)] * 2
    np.testing.assert_array_equal(result.areas["short"], result.areas["long"])
    assert (result.tuning.query("relative_step == 50")["outcome"] == "diverged").all()
    assert result.table["relative_step"].max() < 50 and not result.table["diverged"].any()


@pytest.mark.parametrize("seed", range(5))
def test_the_intervals_are_over_networks(seed):
    rng = np.random.default_rng(seed)
    first, second = rng.normal(size=rng.integers(5, 9)), rng.normal(1, 3, rng.integers(5, 9))
    row = made_up({"a": first, "b": second}).table.loc["b"]
    alone, against = stats.ttest_1samp(second, 0), stats.ttest_ind(second, first, equal_var=False)
    assert [row.low, row.high] == pytest.approx(list(alone.confidence_interval()))
    assert [row.lead_low, row.lead_high] == pytest.approx(list(against.confidence_interval()))


def test_each_verdict():
    base = np.array([9.9, 10, 10.1])
    areas = {"base": base, "up": base + 1, "down": base - 1, "same": base, "wild": [0, 10, 20]}
    result = made_up(areas | {"one": [50]})
    words = ["", "ahead", "behind", "level", "too noisy to tell", "too noisy to tell"]
    assert result.table["verdict"].tolist() == words
    assert "These have one: one." in str(result)
    assert made_up(areas, random=9.5).table.loc["same", "verdict"] == "too noisy to tell"
    assert "No arm clearly beats random play" in str(made_up(areas, random=11))


def test_a_source_normalises_every_score():
    result = made_up({"a": [-150, -100], "b": [-200, -200]}, random=-200, source_return=-100)
    assert result.table["area"].tolist() == [0.75, 0] and result.lead("b", "a").mean == -0.75
    agents = quick(CUE, "dqn", [0, 1], learning_rate=0.01)
    result = ds.compare({"DQN": agents}, CUE, steps=400, source=agents)
    assert result.source_return == pytest.approx(0.975, abs=0.03) and result.tuning is None
    old_head = (1 - result.random_return) / (result.source_return - result.random_return)
    assert result.table.loc["DQN", "old_head"] == pytest.approx(old_head)
    assert "hardly new" in str(result)


def test_diverged_runs_and_networks_are_counted_and_score_as_random_play():
    with pytest.warns(UserWarning, match="diverged"):
        (broken,) = quick(CUE, "dqn", learning_rate=1e30)
    arms = {"mixed": [*quick(CUE, "dqn"), broken.last]}
    result = compare_online(arms, CUE, steps=100, runs=2, relative_steps=[0.1, 0.3])
    assert result.table["diverged"].item() == 2 and result.areas["mixed"][1] == pytest.approx(
        result.random_return
    )
    wild = compare_online({"wild": [one_hot] * 2}, CUE, steps=400, relative_steps=1e4)
    assert "6 of wild's 6 runs diverged" in str(wild)


def test_names_stay_text_and_the_figure_holds_every_network():
    name = "<b>$x_$</b>"
    result = made_up({"dqn": [1, 2, 4], name: [3, 5]})
    assert name not in result._repr_html_() and "&lt;b&gt;" in result._repr_html_()
    ax = result.plot()
    ax.figure.canvas.draw()
    dots = [line.get_xdata().tolist() for line in ax.lines if line.get_marker() == "o"]
    assert dots == [[1, 2, 4], [3, 5]] and ax.get_yticklabels()[0].get_text() == "DQN"


@pytest.mark.parametrize(
    "arms, options, message",
    [
        ([one_hot], {}, "map each name"),
        ({"a": []}, {}, "The arm a: It has no networks"),
        ({"a": ds.features.raw}, {}, r"ds.features.raw\(task\)"),
        ({"a": nn.Linear(2, 2)}, {}, "ds.from_torch"),
        ({"a": ["dqn"]}, {}, "The arm a: features must be one agent"),
        ({"a": [lambda states: states]}, {}, "features has shape"),
        ({"a": one_hot}, {"gama": 0.9}, "Did you mean 'gamma'"),
        ({"a": one_hot}, {"relative_steps": [0.1, 0.1], "learner": "online"}, "none twice"),
        ({"a": one_hot}, {"relative_steps": 0.1}, 'give learner="online"'),
        ({"a": one_hot}, {"source": 0.1}, "no more than random"),
        ({"a": one_hot}, {"fine_tune": True}, "only agents can be fine-tuned"),
        ({"all": one_hot}, {"fine_tune": ["al"]}, "Did you mean 'all'"),
    ],
)
def test_mistakes_are_named(arms, options, message):
    with pytest.raises(ValueError, match=message):
        ds.compare(arms, **{"task": CUE, "steps": 50} | options)


def test_one_network_cannot_count_twice_or_read_another_task():
    (agent,) = quick()
    for twin in (agent, quick()[0], ds.features.centred(agent), agent.features):
        with pytest.raises(ValueError, match="one network twice"):
            ds.compare({"a": [agent, twin]}, "CartPole-v1", steps=50)
    with pytest.raises(ValueError, match=r"The arm a: This agent reads .*\(4,\)"):
        ds.compare({"a": [agent]}, CUE, steps=50)
    lone = {"a": quick(seeds=[0, 1]), "b": agent.features, "c": ds.features.centred(agent)}
    assert ds.compare(lone, "CartPole-v1", steps=150).table["networks"].tolist() == [2, 1, 1]


def test_a_shipped_study_gives_the_areas_in_its_tables():
    runs = ds.results("transfer-runs").query("group == 'breakout'")
    result = ds.open_study("transfer").compare("breakout")
    expected = runs.groupby("algorithm", sort=False)["area"].mean()
    np.testing.assert_allclose(result.table["area"], expected)
    assert result.table["networks"].tolist()[-1] == (runs["algorithm"] == "raw").sum()
    assert len(result.plot_tuning().get_legend().get_texts()) == 4

    joined = ds.open_study("fresh-more").compare("hover", "hover-untrained").table
    assert {"dqn", "ds-dqn, solved", "untrained, solved"} < set(joined.index)


@pytest.mark.parametrize(
    "name, groups, message",
    [
        ("transfer", [], "Say which group"),
        ("transfer", ["breakout-tuning"], "Unknown reported group"),
        ("transfer", ["breakout", "moved-pad"], "Say which task"),
        ("recipes", [], "needs a transfer group"),
        ("runs/lost", [], "no such folder"),
    ],
)
def test_a_study_that_cannot_be_compared_says_why(name, groups, message):
    with pytest.raises(ValueError, match=message):
        ds.open_study(name).compare(*groups)


@pytest.mark.parametrize("sizes", [(2, 15), (3, 15), (4, 20), (5, 5)])
def test_at_most_about_one_verdict_in_twenty_is_false_however_unequal_the_arms(sizes):
    rng = np.random.default_rng(0)
    arms = ([rng.normal(size=size) for size in sizes] for _ in range(1500))
    leads = [measures.difference_interval(*pair) for pair in arms]
    assert 0.005 < np.mean([lead.low > 0 or lead.high < 0 for lead in leads]) < 0.06


def test_one_figure_holds_frozen_fine_tuned_from_scratch_and_untrained(tmp_path):
    """A blind encoder can only guess while it is frozen, and learns once it is not."""
    untrained = quick(CUE, "dqn", [0, 1], steps=0, hidden=(16,))
    blind = [a.with_weights([0 * a.weights[0], 1 + a.weights[1], a.weights[2]]) for a in untrained]
    arms = {"frozen": blind, "fine-tuned": blind, "from scratch": untrained, "untrained": untrained}
    options = {"steps": 1200, "runs": 1, "relative_steps": [0.001, 30]}
    result = ds.compare(arms, CUE, fine_tune=["fine-tuned", "from scratch"], **options)
    assert result.table["area"].tolist() == pytest.approx([0.5, 0.87, 0.87, 0.91], abs=0.07)
    assert result.table["relative_step"].tolist() == [0, 30, 30, 0]
    result.plot_tuning().figure.canvas.draw()

    result.save(tmp_path / "result")
    opened = ds.load(tmp_path / "result")
    pd.testing.assert_frame_equal(opened.table, result.table, check_exact=True)
    assert str(opened) == str(result) and len(opened.plot().get_yticklabels()) == 4


def test_a_normalised_comparison_reopens_on_the_same_scale(tmp_path):
    made_up({"a": [-150, -100]}, random=-200, source_return=-100).save(tmp_path / "result")
    assert ds.load(tmp_path / "result").table["area"].item() == 0.75


def test_each_arms_old_heads_get_their_own_line():
    result = made_up({"a": [1, 2], "b": [3, 4]})
    result.runs["old_head_return"] = result.runs["arm"].map({"a": 7, "b": 9})
    lines = result.plot().figure.axes[1].lines
    assert [line.get_ydata()[0] for line in lines if line.get_linestyle() == "--"] == [7, 9]


@pytest.mark.slow
def test_workers_give_the_same_tables_and_only_start_when_asked_for():
    arms = {"agents": quick(CUE, "dqn", [0, 1]), "mine": lambda states: one_hot(states) + 1}
    with mock.patch("joblib.externals.loky.ProcessPoolExecutor", side_effect=AssertionError):
        alone = compare_online(arms, CUE, steps=200)
    shared = compare_online(arms, CUE, steps=200, workers=2)
    for name in ("runs", "curves", "tuning"):
        pd.testing.assert_frame_equal(getattr(shared, name), getattr(alone, name), check_exact=True)


def test_a_study_of_short_runs_and_diverged_networks_gives_what_compare_does(tmp_path):
    def sometimes(shape):
        layer = nn.Linear(4, 8)
        layer.weight.data[0] *= np.nan if torch.rand(()) < 0.4 else 1
        return layer

    mine, budget = ds.Algorithm("mine", encoder=sometimes), {"max_steps": 200, "max_episodes": 200}
    training = {"task": "CartPole-v1", "algorithms": ["dqn", mine], "seeds": range(3), "steps": 100}
    tuning = {"networks": "p", "relative_steps": [0.1, 0.3], "seed": 1000, "runs": 1}
    groups = {"tuning": tuning | budget, "tuned": {"tuned_by": "tuning", "runs": 2} | budget}
    study = ds.study({"train": {"p": training}, "transfer": groups}, out=tmp_path)
    paths = {name: sorted(tmp_path.glob(f"train/p/{name}/*/seed-*")) for name in ("dqn", "mine")}
    arms = {name: [ds.load(path, algorithm=mine) for path in paths[name]] for name in paths}
    direct = compare_online(arms, "CartPole-v1", steps=200, runs=2, relative_steps=[0.1, 0.3]).table
    pd.testing.assert_frame_equal(study.compare().table, direct)
    assert direct["networks"].tolist() == [3, 3] and direct["diverged"].tolist()[1] >= 2


def test_untuned_runs_at_several_steps_are_not_compared():
    study = ds.open_study("transfer")
    untuned = replace(study, tables=study.tables | {"jobs": study.tables["jobs"].head(0)})
    with pytest.raises(ValueError, match="would flatter"):
        untuned.compare("breakout-tuning")


@pytest.mark.slow
def test_a_study_the_function_and_the_command_give_the_same_table(tmp_path):
    budget = {"max_steps": 400, "max_episodes": 400}
    tuning = {"networks": "recipes/breakout", "encoders": ["dqn", "ds-dqn", "raw"], "runs": 1}
    tuning |= {"relative_steps": [0.01, 0.3], "seed": 1000}
    tuning["changes"] = {"repeat": 2, "max_episode_steps": 50}
    groups = {"tuning": tuning | budget, "report": {"tuned_by": "tuning", "runs": 2} | budget}
    from_study = ds.study({"transfer": groups}, out=tmp_path / "study", workers=1).compare().table

    task = ds.task(GAME, **tuning["changes"])
    arms = {name: [ds.pretrained(GAME, name, s) for s in range(5)] for name in ("dqn", "ds-dqn")}
    arms["raw"] = ds.features.raw(task)
    direct = compare_online(arms, task, steps=400, runs=2, relative_steps=[0.01, 0.3]).table

    afresh = f"{GAME} dqn ds-dqn raw --change repeat=2 --change max_episode_steps=50 --steps 400"
    afresh += " --runs 2 --learner online --relative-steps 0.01 0.3"
    tables = [from_study]
    for i, words in enumerate([afresh.split(), ["--study", str(tmp_path / "study")]]):
        assert main(["compare", *words, "--out", str(tmp_path / str(i))]) == 0
        saved = pd.read_csv(tmp_path / str(i) / "table.csv", index_col="arm")
        tables.append(saved.fillna({"verdict": ""}).rename_axis(None))
    for table in tables:
        pd.testing.assert_frame_equal(table, direct, atol=1e-3)


def test_an_interval_prints_and_judges():
    interval = measures.Interval(1.1, 0.9, 1.2)
    assert f"{interval:+.1f}" == "+1.1 (+0.9 to +1.2)"
    verdicts = [interval.verdict(), interval.verdict(1), interval.verdict(1, worthwhile=1.25)]
    assert verdicts == ["holds", "too noisy to tell", "does not hold"]
    assert measures.ratio_interval([20, 80], [5, 20]).mean == pytest.approx(4)
    with pytest.raises(ValueError, match="above 0"):
        measures.ratio_interval([1, 0], [1, 2])


def test_a_learner_with_arguments_filled_in_keeps_its_name():
    class Idle:
        def __init__(self, w, gamma, patience):
            self.w = w

        def learn(self, *step):
            pass

    arms = {"raw": ds.features.raw("GridWorld-v0")}
    result = ds.compare(arms, "GridWorld-v0", steps=200, learner=partial(Idle, patience=1))
    assert "the Idle learner" in repr(result)
