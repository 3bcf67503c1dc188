"""The agents and tables that come with the module. `dsdqn-lite study --export` writes them."""

from pathlib import Path

import pandas as pd

from . import tasks
from .agent import Agent, load
from .algorithms import BUILT_IN
from .saving.files import DATA
from .support import validate


def pretrained(task: tasks.TaskLike, algorithm: str, seed: int = 0) -> Agent:
    """Return a trained agent. Nothing is downloaded."""
    task, algorithm = str(tasks.task(task)), validate.choice("algorithm", algorithm, BUILT_IN)
    seed = validate.whole("seed", seed, low=0)
    path = agent_path(DATA, task, algorithm, seed)
    if not path.exists():
        names = ", ".join(sorted(other.stem for other in path.parent.glob("*.npz")))
        raise ValueError(
            f"No {algorithm} agent with seed {seed} ships for {task}. These do: {names}."
        )
    return load(path)


def all_pretrained(task: tasks.TaskLike, algorithm: str) -> list[Agent]:
    """Return every seed that ships. Each algorithm's are numbered from 0."""
    agents = [pretrained(task, algorithm, 0)]
    while agent_path(DATA, agents[0].task, algorithm, len(agents)).exists():
        agents.append(pretrained(task, algorithm, len(agents)))
    return agents


def results(name: str) -> pd.DataFrame:
    """Return a shipped table, such as `"recipes-networks"`. Nothing is downloaded."""
    names = sorted(path.name.split(".")[0] for path in (DATA / "tables").glob("*.csv*"))
    name = validate.choice("table", name, names)
    return pd.read_csv(next((DATA / "tables").glob(f"{name}.csv*")))


def agent_path(folder: Path, task: str, algorithm: str, seed: int) -> Path:
    return folder / "agents" / f"{task.replace('/', '-')}_{algorithm}_{seed}.npz"
