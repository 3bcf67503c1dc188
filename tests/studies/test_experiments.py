"""A study's [experiment.NAME] groups, and the code behind those that ship."""

import ast

import nbformat
import numpy as np
import pandas as pd
import pytest
import torch

import dsdqn_lite as ds
from dsdqn_lite.course import auxiliaries, goals, pong, scenery, unfreezing
from dsdqn_lite.saving.files import DATA
from dsdqn_lite.studies import declaration
from tools.chapters import find


def powers(seeds, power, plus=0):
    return pd.DataFrame({"seed": seeds, "value": np.array(seeds) ** power + plus})


def test_a_function_meets_every_seed_network_and_point_once(tmp_path):
    def size(agents):
        return pd.DataFrame({"seed": a.seed, "value": a.head.size} for a in agents).set_index(
            "seed"
        )

    training = {"task": "CartPole-v1", "algorithms": ["dqn", "ds-dqn"], "seeds": [0, 1, 2]}
    training |= {"steps": 50, "evaluation_episodes": 2, "settings": {"hidden": [4]}}
    numbers = {"function": powers, "seeds": [2, 3, 4], "seeds_per_job": 2}
    numbers |= {"grid": {"power": [1, 2]}, "arguments": {"plus": 10}}
    sizes = {"function": size, "networks": "pole", "encoders": ["ds-dqn"], "seeds": [0, 2]}
    study = {"train": {"pole": training}, "experiment": {"numbers": numbers, "sizes": sizes}}
    table = ds.study(study, out=tmp_path, workers=1).tables["measurements"]
    assert table.query("group == 'numbers'").groupby("power")["value"].agg(list).to_dict() == {
        1: [12, 13, 14],
        2: [14, 19, 26],
    }
    rows = table.query("group == 'sizes'")[["algorithm", "seed", "value"]]
    assert rows.values.tolist() == [["ds-dqn", 0, 10], ["ds-dqn", 2, 10]]

    made = {path: path.stat().st_mtime_ns for path in tmp_path.glob("experiment/**/result.json")}
    ds.study(study, out=tmp_path, workers=1)
    assert len(made) == 5 and all(path.stat().st_mtime_ns == then for path, then in made.items())
    numbers["arguments"] = {"plus": 0}
    with pytest.raises(ValueError, match="arguments was"):
        ds.study(study, out=tmp_path)


@pytest.mark.parametrize(
    "group, message",
    [
        ({"function": "powers"}, "ideas:score"),
        ({"function": "math:nothing"}, "ideas:score"),
        ({"arguments": {}}, "missing a required argument: 'power'"),
        ({"grid": {"pluss": [1]}}, "pluss"),
        ({"grid": {"power": [1]}}, "both in arguments and in grid"),
        ({"grid": {"plus": ["a b", "ab"]}}, "folders"),
        ({"seeds": None}, "needs seeds"),
        ({"networks": "pole"}, "pole"),
    ],
)
def test_a_group_that_cannot_work_is_refused_before_anything_runs(group, message):
    usual = {"function": powers, "seeds": [0], "arguments": {"power": 2}}
    with pytest.raises(ValueError, match=message):
        declaration.read({"experiment": {"mine": usual | group}})


def test_a_grids_values_name_no_other_folder():
    group = {"function": powers, "seeds": [0], "grid": {"power": ["../../a", "MinAtar/b"]}}
    jobs = declaration.read({"experiment": {"mine": group}})
    assert [job.key.count("/") for job in jobs] == [3, 3]


@pytest.mark.parametrize(
    "result, message", [(3, "must return a DataFrame"), (pd.DataFrame({"group": [1]}), "itself")]
)
def test_a_result_that_is_no_table_of_its_own_is_refused(result, message, tmp_path):
    (job,) = declaration.read({"experiment": {"a": {"function": lambda _: result, "seeds": [0]}}})
    with pytest.raises(ValueError, match=message):
        job.run(tmp_path, "cpu")


def definitions(source):
    """Return each top-level function, class and constant, without its annotations."""
    tree = ast.parse(source)
    for node in ast.walk(tree):
        for part in {"annotation", "returns"} & set(node._fields):
            setattr(node, part, None)
    named = {n.name: n for n in tree.body if isinstance(n, ast.FunctionDef | ast.ClassDef)}
    named |= {ast.unparse(n.targets[0]): n for n in tree.body if isinstance(n, ast.Assign)}
    return {name: ast.dump(node) for name, node in named.items()}


@pytest.mark.parametrize(
    "chapter, file, names",
    [
        ("13", "auxiliaries", "GAMMA solved encoder RandomRewards NextImage SlowAndSpread"),
        (
            "14",
            "unfreezing",
            "GENTLY train untrained new_head shrunk revived solve vital_signs",
        ),
        ("15", "scenery", "GAME UNSEEN score probe noisy half_noisy shifted Augmented"),
        ("15", "goals", "PAIRS random_walk GoalNetwork learn_goals success"),
    ],
)
def test_the_code_that_a_chapter_prints_is_the_code_that_its_study_ran(chapter, file, names):
    cells = nbformat.read(find(chapter), as_version=4).cells
    printed = definitions("\n".join(c.source for c in cells if c.cell_type == "code"))
    ran = definitions((DATA.parent / "course" / f"{file}.py").read_text("utf-8"))
    assert [name for name in names.split() if printed[name] != ran[name]] == []


def test_a_table_solves_every_goal_and_no_features_solve_only_by_luck():
    assert auxiliaries.solved(np.eye(100)).tolist() == [1] * 100
    # With every action equal it walks up, so it finds a goal only from the cells below it.
    shares = auxiliaries.solved(np.zeros((100, 1)))
    assert shares.max() <= 9 / 99 and shares.mean() > 0


def test_an_arm_in_the_rooms_repeats_its_shipped_row():
    shipped = ds.results("rooms-measurements").query("group == 'untrained' and seed == 0")
    fresh = auxiliaries.in_rooms([0], "untrained")
    assert fresh["solved"].mean() == pytest.approx(shipped["solved"].mean(), abs=0.01)


@pytest.mark.parametrize("arm", ["frozen", "shrunk", "fitted head", "revived"])
def test_every_procedure_spends_the_same_steps(arm, monkeypatch):
    (agent,) = ds.train("Rooms-v0", "dqn", seeds=[0], steps=64)
    world, played = type(auxiliaries.world), []
    step = world.step
    monkeypatch.setattr(world, "step", lambda *given: played.append(1) or step(*given))
    changes = {"goal": 11, "max_episode_steps": 10}
    table = unfreezing.on_new_task([agent], changes, 1600, arm, {arm: 1e-3})
    assert 1600 <= len(played) < 1620  # a linear run ends its last episode, without learning
    assert table.dropna()["step"].tolist() == [*range(80, 1601, 80)]


def test_reviving_wakes_the_dormant_units_and_leaves_the_others_and_the_values():
    agent = ds.pretrained("LunarLander-v3", "dqn")
    woken, states = unfreezing.revived(agent), agent.observations
    before, after = (unfreezing.vital_signs(x, agent, states) for x in (agent, woken))
    assert before["dormant"] > 0.4 and after["dormant"] < 0.05
    assert after["value"] == pytest.approx(before["value"], rel=0.02)
    loudest = agent.features(states).mean(axis=0).argsort()[-20:]
    np.testing.assert_allclose(*(x.features(states)[:, loudest] for x in (agent, woken)), atol=1e-5)


def test_exact_values_reach_every_goal_and_walking_up_reaches_only_those_above():
    exact = [type(goals.world)(goal).exact_q(0.9) for goal in range(100)]
    assert goals.success(np.stack(exact, axis=1)).tolist() == [1] * 100
    upwards = 99 * goals.success(np.zeros((100, 100, 4)))
    assert upwards[[0, 1, 41, 99]] == pytest.approx([9, 4, 0, 0])  # column 0 has a door


def test_training_never_shows_the_network_a_goal_that_is_held_back():
    network, rng = goals.GoalNetwork(shared=False), np.random.default_rng(0)
    before = network.goal_phi.weight.detach().clone()
    goals.learn_goals(network, goals.random_walk(2000, rng), np.arange(0, 100, 2), 50)
    assert (network.goal_phi.weight != before).any(dim=0).tolist() == [True, False] * 50


def test_a_probe_reads_a_label_that_is_there_and_not_one_that_is_not():
    rng = np.random.default_rng(0)
    labels, others = rng.integers(10, size=(2, 1000))
    phi = np.eye(10)[labels] @ rng.normal(size=(10, 16))
    assert scenery.probe(phi[:500], labels[:500], phi[500:], labels[500:]) == 1
    assert scenery.probe(phi[:500], others[:500], phi[500:], others[500:]) < 0.15


def test_a_shift_moves_each_picture_by_its_own_pixel_or_none_and_only_in_training():
    pictures = torch.zeros(200, 3, 10, 10)
    pictures[:, :, 4, 6] = 1
    moved = scenery.shifted(pictures)
    assert (moved.sum(dim=(2, 3)) == 1).all() and (moved == moved[:, :1]).all()
    places = {divmod(i, 10) for i in moved[:, 0].flatten(1).argmax(dim=1).tolist()}
    assert places == {(row, column) for row in (3, 4, 5) for column in (5, 6, 7)}
    encoder = scenery.Augmented((3, 10, 10), scenery.shifted).eval()
    assert torch.equal(encoder(pictures), encoder.layers(pictures))


def test_the_estimate_gives_no_time_for_experiments_alone(tmp_path, capsys):
    group = {"function": powers, "seeds": [0], "arguments": {"power": 2}}
    ds.study({"experiment": {"mine": group}}, out=tmp_path, workers=1)
    assert "Estimated cost: 1 experiment job(s) of unknown length.\n" in capsys.readouterr().out


def test_a_table_keeps_its_labels_text_digits_and_dates(tmp_path):
    table = pd.DataFrame({"id": ["007", "NA"], "n": [2**62 + 1, 1], "x": [1e6 + 0.25, 0.1]})
    table = table.assign(when=pd.Timestamp("2020-01-02 03:04")).set_axis(["min", "max"])
    groups = {"a": {"function": lambda _, norm: table, "seeds": [0], "grid": {"norm": ["None"]}}}
    groups["b"] = {"function": powers, "seeds": [0], "arguments": {"power": 1}}
    ds.study({"experiment": groups}, out=tmp_path)
    found = ds.open_study(tmp_path).tables["measurements"].query("norm == 'None'")
    assert found.set_index("index")[table.columns].to_dict() == table.to_dict()


def test_pongs_old_head_wins_its_own_game_and_loses_with_the_short_paddle(monkeypatch):
    evaluate = ds.evaluate
    monkeypatch.setattr(ds, "evaluate", lambda *a, **k: evaluate(*a, **k | {"episodes": 1}))
    agents = [ds.pretrained(pong.PONG, "dqn")]
    same, harder = (pong.old_heads(agents, level)["episode_return"].item() for level in (0, 2))
    assert same > 0 > harder


@pytest.mark.parametrize("untrained", [False, True])
def test_a_new_head_on_pong_takes_a_step_relative_to_its_own_features(monkeypatch, untrained):
    calls, transfer = [], ds.transfer
    monkeypatch.setattr(ds, "transfer", lambda *a, **k: calls.append((*a, k)) or transfer(*a, **k))
    agent = ds.pretrained(pong.PONG, "dqn")
    curve = pong.new_heads([agent], 2, 1200, c=0.3, untrained=untrained, first_seed=7)
    ((encoder, task, options),) = calls
    assert encoder.steps == (0 if untrained else 500_000) and options["seed"] == 7
    assert str(task) == str(ds.task(pong.PONG, difficulty=2))
    lengths = (encoder.features(agent.observations) ** 2).sum(axis=1) + 1
    assert options["step_size"] == pytest.approx(0.3 / lengths.mean(), rel=1e-4)
    assert len(curve) == 20 and curve["episode_return"].between(-21, -15).all()
