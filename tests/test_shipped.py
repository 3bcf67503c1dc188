"""The shipped agents and tables belong to today's recipes, and meet the book's bars."""

import json

import numpy as np
import pandas as pd
import pytest

import dsdqn_lite as ds
from dsdqn_lite.algorithms import BUILT_IN
from dsdqn_lite.comparing.scoring import best_step
from dsdqn_lite.recipes import for_training
from dsdqn_lite.saving import files
from dsdqn_lite.saving.files import DATA
from dsdqn_lite.studies import declaration
from dsdqn_lite.support import validate

PONG = "ALE/Pong-v5"
ALGORITHMS = ("dqn", "ds-dqn")
STUDIES = [path.name.removesuffix("-jobs.csv.gz") for path in sorted(DATA.glob("tables/*-jobs.*"))]
GREEDY_BARS = {"MountainCar-v0": -120, "LunarLander-v3": 200}
GAME_BARS = {"MinAtar/Breakout-v1": 8, "MinAtar/SpaceInvaders-v1": 30, "MinAtar/Asterix-v1": 12}


def networks(task, algorithm):
    table = pd.concat([ds.results("recipes-networks"), ds.results("decor-networks")])
    return table[(table["task"] == task) & (table["algorithm"] == algorithm)].set_index("seed")


def learners(group, algorithm):
    """Count the seeds, of twenty, that learned MountainCar."""
    fresh = ds.results("mountaincar-networks").query("group == @group and algorithm == @algorithm")
    assert len(fresh) == 20
    return (fresh["greedy_return"] > GREEDY_BARS["MountainCar-v0"]).sum()


def declared(*studies):
    return [job for study in studies for job in declaration.read(declaration.find(study))]


@pytest.mark.parametrize("study", STUDIES)
def test_the_tables_come_from_todays_declaration_and_recipes(study):
    shipped = ds.results(f"{study}-jobs").set_index("job")["settings"].map(json.loads).to_dict()
    jobs = declared(study)
    assert set(shipped) == {job.key for job in jobs}
    for job in jobs:
        assert validate.differences(shipped[job.key], files.as_saved(job.spec)) == ""


@pytest.mark.parametrize("task", GREEDY_BARS | GAME_BARS)
def test_a_recipe_has_the_least_correlated_lambda_that_keeps_nine_tenths_of_the_gain(task):
    swept, curves = (
        ds.results(f"lambda-{name}").query(f"task == '{task}'") for name in ("networks", "training")
    )
    late = curves[curves["step"] > 0.8 * curves["step"].max()]
    gain = late.groupby("lambda_max")["episode_return"].mean() - swept["random_return"].iloc[0]
    correlation = swept.groupby("lambda_max")["state_correlation"].mean()
    passing = correlation[gain >= 0.9 * gain[0]]
    assert passing.idxmin() < gain.index.max()
    if task == "MountainCar-v0":  # its first choice fails the test on twenty seeds
        (stronger,) = {
            j.settings.lambda_max for j in declared("mountaincar") if j.group == "stronger"
        }
        assert passing.idxmin() == stronger and learners("stronger", "ds-dqn") < 19
        passing = passing.drop(stronger)
    assert passing.idxmin() == ds.pretrained(task, "ds-dqn").settings.lambda_max


@pytest.mark.parametrize("algorithm", ["dqn-decor", "qr-dqn-decor"])
def test_the_penalty_between_units_has_the_lambda_with_the_best_area_on_seaquest(algorithm):
    curves = ds.results("decor-lambda-training").query("algorithm == @algorithm")
    area = curves.groupby("lambda_max")["episode_return"].mean()
    chosen = ds.pretrained("MinAtar/Freeway-v1", algorithm).settings.lambda_max
    assert area.index.min() < chosen == area.idxmax() < area.index.max()


@pytest.mark.parametrize("algorithm", ["dqn", "dqn-decor", "qr-dqn", "qr-dqn-decor"])
@pytest.mark.parametrize("game", ["Asterix", "Breakout", "Freeway", "Seaquest", "SpaceInvaders"])
def test_each_of_the_four_ships_for_each_game_and_is_the_size_that_its_table_says(game, algorithm):
    task = f"MinAtar/{game}-v1"
    agent, row = ds.pretrained(task, algorithm), networks(task, algorithm).loc[0]
    variance = agent.features(agent.observations).var(axis=0).mean()
    assert row.learned and 0.5 < variance / row.unit_variance < 2  # the table's states are others


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_the_recipes_learn(algorithm):
    for task, bar in GREEDY_BARS.items():
        returns = networks(task, algorithm)["greedy_return"]
        assert list(returns.index) == [0, 1, 2, 3, 4] and returns.median() >= bar
    for task, bar in GAME_BARS.items():
        assert networks(task, algorithm)["best_mean_return"].median() >= bar


@pytest.mark.parametrize("task", GAME_BARS)
def test_every_ds_dqn_is_less_correlated_than_every_dqn(task):
    plain, penalised = (networks(task, name)["state_correlation"] for name in ALGORITHMS)
    assert penalised.max() < plain.min()


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("task", GREEDY_BARS | GAME_BARS)
def test_a_shipped_agent_plays_as_its_table_says(task, algorithm):
    returns = ds.evaluate(ds.pretrained(task, algorithm, 2), task, episodes=20, seed=1)
    row = networks(task, algorithm).loc[2]
    noise = 4 * returns.std() / np.sqrt(20) + 0.1 * (row.greedy_return - row.random_return)
    assert returns.mean() == pytest.approx(row.greedy_return, abs=noise)


@pytest.mark.parametrize("algorithm", ALGORITHMS)
@pytest.mark.parametrize("task", GREEDY_BARS | GAME_BARS)
def test_every_network_opens_and_is_as_correlated_as_its_table_says(task, algorithm):
    agents = {name: [ds.pretrained(task, name, seed) for seed in range(5)] for name in ALGORITHMS}
    # The table was measured on each network's first hundred states; these are others.
    states = np.concatenate([a.observations[-100:] for group in agents.values() for a in group])
    measured = [ds.measures.state_correlation(a.features(states)) for a in agents[algorithm]]
    assert measured == pytest.approx(list(networks(task, algorithm)["state_correlation"]), abs=0.03)


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fresh_linear_runs_agree_with_the_shipped_ones(algorithm):
    runs = ds.results("transfer-runs").query("group == 'swapped-controls' and seed == 0")
    runs = runs[runs["algorithm"] == algorithm]
    game, first = "MinAtar/Asterix-v1", runs.iloc[0]
    options = {"step_size": first.step_size, "max_steps": 100_000, "max_episodes": 100_000}
    swapped = ds.task(game, actions=(0, 3, 4, 1, 2))
    fresh = ds.transfer(ds.pretrained(game, algorithm), swapped, runs=3, seed=77, **options)
    area = fresh.curves(100_000, diverged_return=first.random_return)["episode_return"].mean()
    assert area == pytest.approx(runs["area"].mean(), rel=0.3)


def test_runs_to_the_exit_have_the_agreed_targets_and_caps():
    caps = ds.results("published-dsdqn-transfer").groupby("task")["episode_cap"].first()
    levels = ds.results("recipes-networks").groupby("task")[["random_return", "exploring_return"]]
    targets = levels.median() @ [0.4, 0.6]
    jobs = declared("exits")
    assert {job.task.name for job in jobs} == set(targets.index)
    for job in jobs:
        (cap,) = (cap for task, cap in caps.items() if task in job.task.name)
        assert job.options["max_episodes"] == cap
        assert job.options["target_return"] == pytest.approx(targets[job.task.name], abs=0.01)


def test_each_arm_runs_to_the_exit_at_the_step_that_was_tuned_for_it():
    runs = ds.results("transfer-runs").query("not group.str.endswith('tuning')")
    games = runs["task"].str.partition(" ")[0]
    tuned = runs.groupby([games, "algorithm"])["relative_step"].unique()
    jobs = [job for job in declared("exits") if job.method_name == "plain"]
    assert len(jobs) == 55
    for job in jobs:
        assert job.relative_steps == list(tuned[job.task.name, job.encoder]), job.key


@pytest.mark.slow
@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_fresh_runs_exit_when_the_shipped_ones_did(algorithm):
    game = "MinAtar/Breakout-v1"
    runs = ds.results("exits-runs").query("group == 'breakout' and seed == 3")
    runs = runs[runs["algorithm"] == algorithm]
    options = {"step_size": runs["step_size"].iloc[0], "target_return": 4.37, "seed": 77}
    fresh = ds.transfer(ds.pretrained(game, algorithm, 3), game, max_episodes=10_000, **options)
    assert set(fresh.runs["outcome"]) == {"reached"}
    gap, _, high = ds.measures.difference_interval(fresh.runs["episodes"], runs["episodes"])
    assert abs(gap) < 2 * (high - gap) < 0.5 * runs["episodes"].mean()


def test_the_old_head_gets_less_than_halfway_on_each_new_task():
    original = networks("MinAtar/Asterix-v1", "dqn").assign(group="swapped-controls")
    afresh = pd.concat([original, ds.results("controls-networks")]).groupby("group")
    runs = pd.concat(map(ds.results, ("fresh-runs", "fresh-more-runs"))).query("algorithm == 'dqn'")
    levels = runs.groupby("group")[["random_return", "old_head_return"]]
    assert len(afresh) == 3
    for task, source in afresh["greedy_return"].median().items():
        random, old_head = levels.mean().loc[task]
        assert old_head < (random + source) / 2


@pytest.mark.parametrize("algorithm", ["dqn", "ds-dqn", "dqn-decor"])
def test_the_shipped_agent_wins_pong(algorithm):
    assert ds.evaluate(ds.pretrained(PONG, algorithm), PONG, episodes=2, epsilon=0.02).mean() > 10


@pytest.mark.parametrize("algorithm", ["dqn", "ds-dqn", "dqn-decor"])
def test_the_laptop_recipe_ends_above_15_on_four_seeds_of_five(algorithm):
    curves = ds.results("pong-training").query("group == 'pong' and algorithm == @algorithm")
    late = curves.query("step > 400_000").groupby("seed")["episode_return"].mean()
    assert len(late) == 5 and (late > 15).sum() >= 4


def test_pongs_linear_runs_take_the_best_steps_of_trials_on_other_networks():
    runs = ds.results("pong-measurements")
    is_trial = runs["group"].isin(["tuning", "long"])
    assert not set(runs[is_trial]["seed"]) & set(runs[~is_trial]["seed"])
    areas = runs[is_trial].pivot_table("episode_return", "c", "group")
    used = pd.DataFrame(
        {"group": job.group} | job.spec.get("arguments", {}) for job in declared("pong")
    ).groupby("group")["c"]
    assert set(used.get_group("traced")) == {areas["tuning"].idxmax()}
    assert set(used.get_group("online")) == set(areas["long"].nlargest(2).index)


def test_pongs_weights_are_those_that_its_sweep_gives_and_each_acts():
    kept = ds.results("pong-lambda-networks").groupby(["algorithm", "lambda_max"])
    kept = kept.mean(numeric_only=True)
    plain, gain = kept.loc["dqn", 0], kept["exploring_return"] - kept["random_return"]
    states, units = (
        for_training(ds.task(PONG), BUILT_IN[name], 500_000, {"recipe": "laptop"}).lambda_max
        for name in ("ds-dqn", "dqn-decor")
    )
    assert states == gain["ds-dqn"][gain["ds-dqn"] >= 0.9 * gain["dqn", 0]].index.max()
    assert kept.loc["ds-dqn", states].state_correlation < plain.state_correlation / 2
    curves = ds.results("pong-lambda-training").query("algorithm == 'dqn-decor'")
    assert units == curves.groupby("lambda_max")["episode_return"].mean().idxmax()
    assert kept.loc["dqn-decor", units].unit_covariance < plain.unit_covariance / 2


@pytest.mark.parametrize("algorithm", ALGORITHMS)
def test_mountain_cars_recipe_learns_on_19_of_20_fresh_seeds(algorithm):
    assert learners("mountaincar", algorithm) >= 19


def test_every_agent_that_ships_has_learned():
    assert all(ds.results(f"{study}-networks")["learned"].all() for study in ("recipes", "decor"))


@pytest.mark.parametrize(
    "study", [s for s in STUDIES if "tuned_by" in declaration.find(s).read_text("utf-8")]
)
def test_each_tuned_arm_has_the_step_that_the_rule_gives(study):
    shipped = ds.open_study(study)
    for group in {job.group for job in declared(study) if getattr(job, "tuners", ())}:
        result = shipped.compare(group)
        for arm, runs in result.runs.groupby("arm"):
            tuning = result.tuning[result.tuning["arm"] == arm]
            assert set(runs["relative_step"]) == {best_step(tuning)}, (group, arm)


def test_each_arm_of_the_unfreezing_study_has_the_rate_that_did_best_in_its_tuning():
    areas = ds.results("unfreeze-measurements").pivot_table("area", ["group", "arm"], "rate")
    rates = {j.group: j.spec["arguments"] for j in declared("unfreeze") if "arguments" in j.spec}
    assert len(areas) == 24
    for (group, arm), rate in areas.idxmax(axis=1).items():
        assert rates[group.removesuffix("-tuning")]["rates"][arm] == rate


def test_what_is_not_shipped_is_named():
    with pytest.raises(ValueError, match="seed 99"):
        ds.pretrained("MountainCar-v0", "dqn", seed=99)
    with pytest.raises(ValueError, match="Did you mean 'recipes-networks'"):
        ds.results("recipe-network")


def test_shipped_data_stays_under_25_mb():
    assert sum(path.stat().st_size for path in DATA.rglob("*")) < 25e6


def test_each_auxiliary_task_has_the_weight_that_its_tuning_gives():
    rooms = ds.results("rooms-measurements")
    is_tuning = rooms["group"].str.endswith("tuning")
    best = rooms[is_tuning].groupby(["arm", "weight"])["solved"].mean().groupby("arm").idxmax()
    used = rooms[~is_tuning].query("weight > 0")
    assert set(zip(used["arm"], used["weight"], strict=True)) == set(best)
    assert not set(rooms[is_tuning]["seed"]) & set(used["seed"])

    trials = ds.results("beyond-measurements").set_index("weight")
    weights = {
        job.group: job.algorithm.auxiliary.keywords["weight"]
        for job in declared("beyond")
        if job.key.startswith("train") and job.algorithm.auxiliary
    }
    assert weights["lunarlander-slow"] == trials.groupby("weight")["area"].mean().idxmax()

    asterix = trials.query("group == 'asterix-tuning'").groupby("weight").mean(numeric_only=True)
    gain = asterix["own_return"] - networks("MinAtar/Asterix-v1", "dqn")["random_return"].mean()
    chosen = asterix["crowding"][gain >= 0.9 * gain[0]].idxmin()
    assert weights["asterix-slow"] == chosen > 0
    assert weights["asterix-strong"] == gain.index[gain.index > chosen].min()
