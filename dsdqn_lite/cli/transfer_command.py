"""Run linear Q-learning on an agent's frozen features, or on the raw state."""

import argparse
from pathlib import Path

import pandas as pd

from .. import features, recipes
from ..agent import KEPT_STATES, Agent, load
from ..comparing.scoring import Method, Trial
from ..evaluation import random_return, visited
from ..saving.files import write_table
from ..settings import LinearSettings
from ..shipped import pretrained
from ..support import validate
from ..tasks import Task
from ..transferring import Transfer
from . import options

PASSED_ON = ("max_episodes", "max_steps", "target_return", "runs", "seed")
LAST_EPISODES = 10


def declare(command: argparse.ArgumentParser) -> None:
    add = command.add_argument
    add("agent", help="a saved agent's file, an algorithm for the shipped one, or raw")
    add("task", help=options.TASK)
    add("--agent-seed", help="which of the shipped agents (default: 0)")
    add("--algorithm", help="such as ideas:mine, for a saved agent with your own encoder")
    sizes = command.add_mutually_exclusive_group()
    sizes.add_argument("--step-size", nargs="+", help="one or more values of α")
    sizes.add_argument("--relative-step", nargs="+", help="or of c, α times the mean of ‖φ‖² + 1")
    add("--max-episodes", help="cap on a run's episodes")
    add("--max-steps", help="cap on a run's steps")
    add("--target-return", help="stop a run when its mean return reaches this")
    add("--runs", default="10", help="default: 10")
    add("--seed", default="0", help="default: 0")
    add("--transform", default="none", help="none (the default), centred or whitened")
    add("--old-head", action="store_true", help="start from the agent's head, not 0")
    add("--fine-tune", action="store_true", help="train the whole network by DQN")
    add("--out", type=Path, help="new folder for episodes.csv and runs.csv")
    options.add_changes_and_settings(command, LinearSettings)


def run(args: argparse.Namespace) -> None:
    method = {name: getattr(args, name) for name in ("transform", "old_head", "fine_tune")}
    task = options.changed_task(args)
    encoder, settings = _encoder(args, task), recipes.for_transfer(task, options.settings(args))
    states = features.own_observations(encoder)
    states = visited(None, task, KEPT_STATES) if states is None else states
    given = {name: getattr(args, name) for name in PASSED_ON} | vars(settings) | {"progress": True}
    trial = Trial(encoder, states, task, validate.model(Method, method), given)
    if args.relative_step and not settings.has_step_size:
        raise ValueError(f"The {settings.learner} learner takes no --relative-step.")

    with options.new_results(args.out, "episodes.csv", "runs.csv") as out:
        if args.relative_step:
            result, relative = trial.run(validate.reals("--relative-step", args.relative_step, 0))
            for table in (result.runs, result.episodes):
                table.insert(0, "relative_step", table["step_size"].map(relative))
        else:
            sizes = args.step_size
            result = trial.transfer(sizes[0] if sizes and len(sizes) == 1 else sizes)
        if out:
            write_table(out / "episodes.csv", result.episodes)
            write_table(out / "runs.csv", result.runs)
    print(_with_returns(result).to_string(index=False, float_format="{:.4g}".format, na_rep="-"))
    print(f"Random play scores {random_return(task):.4g}.")


def _encoder(args: argparse.Namespace, task: Task) -> Agent | features.Features:
    is_file = bool(Path(args.agent).suffix) or Path(args.agent).is_file()
    is_raw = not is_file and args.agent.lower() == "raw"
    if (is_file or is_raw) and args.agent_seed is not None:
        raise ValueError(f"--agent-seed chooses a shipped agent, and {args.agent} is not one.")
    if is_raw and (args.old_head or args.fine_tune):
        raise ValueError("--old-head and --fine-tune need a network, which the raw state lacks.")
    if is_raw:
        return features.raw(task)
    if is_file:
        return load(args.agent, algorithm=args.algorithm)
    return pretrained(args.task, args.agent, args.agent_seed or 0)


def _with_returns(result: Transfer) -> pd.DataFrame:
    keys = [key for key in ("step_size", "run") if key in result.runs]
    returns = result.episodes.groupby(keys)["episode_return"]
    means = {"mean_return": returns.mean()}
    means[f"last_{LAST_EPISODES}"] = returns.agg(lambda run: run.tail(LAST_EPISODES).mean())
    return result.runs.join(pd.DataFrame(means), on=keys)
