"""Run a study: estimate it, do what is left of it, and write its tables."""

import sys
import warnings
from collections.abc import Callable
from concurrent.futures import FIRST_COMPLETED, Future, wait
from contextlib import nullcontext
from functools import partial
from pathlib import Path
from typing import Any

from ..comparing.scoring import Tables
from ..support import files, imports
from ..support.devices import choose_device
from ..support.locks import owning
from ..support.processes import available_cores
from ..support.progress import bar
from ..support.threads import one_thread
from . import cluster, declaration, tables, workers
from .cautions import cautions
from .folder import Folder
from .jobs import Job, described
from .parcels import Parcel, packed

Failures = dict[str, str]  # what went wrong, by the job's key


def run_study(
    given: files.PathLike | dict[str, Any],
    out: Path | None = None,
    *,
    cores: int | None = None,
    scheduler: str | None = None,
    device: str = "cpu",
    estimate_only: bool = False,
    export: Path | None = None,
) -> Path:
    """Return the study's folder."""
    if isinstance(given, dict):
        source: Path | dict[str, Any] = given
        name, folders = "study", [Path.cwd()]
    else:
        source = path = declaration.find(given)
        name, folders = path.stem, [path.absolute().parent, Path.cwd()]
    out = (out or Path("runs", name)).expanduser().absolute()
    with nullcontext() if estimate_only else owning(out), imports.searching(folders):
        folder = Folder(out)
        jobs = declaration.read(source, folder.old_groups)
        todo = folder.unfinished(jobs)
        print(f"{name}: {len(jobs)} jobs, {len(jobs) - len(todo)} finished.", flush=True)
        if todo and scheduler is None:
            choose_device(device)
        seconds, failures = estimate(todo, "cpu" if scheduler else device)
        if estimate_only:
            _raise_any(failures, "These jobs failed their trial, and are not in the estimate.")
            return out

        if todo:
            count = min(cores or available_cores(), len(todo))
            with cluster.connected(scheduler) if scheduler else workers.local(count) as pool:
                print(f"Running on {pool}. Stop at any time; the same command resumes.")
                folder.claim(jobs)
                longest_first = sorted(todo, key=lambda job: -seconds[job.key])
                pack = partial(packed, folders=folders, out=out, device=device)
                failures = run_all(pool, longest_first, folder, pack)
        else:
            folder.claim(jobs)

        left = {job.key for job in folder.unfinished(jobs)} if failures else set()
        results = _write_tables(out, [job for job in jobs if job.key not in left])
        cure = "The same command tries them again; to start one afresh, first delete its folder."
        _raise_any(failures, f"The tables lack {len(left)} job(s), because these failed. {cure}")
        if export:
            tables.export(out, name, jobs, results, export.expanduser())
            print(f"Exported to {export}.")
    return out


def estimate(jobs: list[Job], device: str) -> tuple[dict[str, float], Failures]:
    """Time a few hundred steps of each kind of job on this machine, and scale that up."""
    by_kind, failures = {}, {}
    for kind, job in {job.kind: job for job in jobs}.items():
        try:
            with one_thread(), warnings.catch_warnings(action="ignore"):
                by_kind[kind] = job.seconds(device)
        except Exception as error:  # a user's environment may raise anything
            failures[job.key] = described(error)
    seconds = {job.key: by_kind.get(job.kind) or 0.0 for job in jobs}
    unknown = sum(by_kind.get(job.kind, 0) is None for job in jobs)
    costs = [f"{_duration(sum(seconds.values()))} on one core"] if unknown < len(jobs) else []
    if unknown:
        costs.append(f"{unknown} experiment job(s) of unknown length")
    if costs:
        print(f"Estimated cost: {', and '.join(costs)}.", flush=True)
    return seconds, failures


def run_all(
    pool: workers.Pool, waiting: list[Job], folder: Folder, pack: Callable[[Job], Parcel]
) -> Failures:
    """Start each job once what it needs is done. A job that fails stops only those that need it."""
    running: dict[Future, Job] = {}
    failures: Failures = {}
    undone = {job.key for job in waiting}
    with bar(True, "study", len(waiting), "job") as shown:
        while True:
            ready = (job for job in waiting if not any(n.key in undone for n in job.needs))
            if len(running) < pool.places and (job := next(ready, None)):
                waiting.remove(job)
                if folder.has_result(job):  # what it needs was made again, and came out the same
                    undone.remove(job.key)
                    shown.update()
                    continue
                if folder.set_aside(job):
                    shown.write(f"Redoing {job.key}: its result was made from other files.")
                running[pool.start(pack(job))] = job
            elif not running:
                return failures
            else:
                for future in wait(running, timeout=5, return_when=FIRST_COMPLETED).done:
                    key = running.pop(future).key
                    if error := pool.failure(future):
                        failures[key] = described(error)
                    else:
                        undone.remove(key)
                    shown.write(f"{'FAILED' if error else 'Finished'} {key}")
                    shown.update()
                shown.refresh()


def _write_tables(out: Path, finished: list[Job]) -> Tables:
    with one_thread():
        results = tables.collect(out, finished)
    tables.write_all(results, out / "tables")
    print(f"Wrote {', '.join(results)} to {out / 'tables'}.", flush=True)
    for caution in cautions(out, finished, results):
        print(f"Caution: {caution}", file=sys.stderr)
    return results


def _raise_any(failures: Failures, heading: str) -> None:
    if failures:
        raise ValueError("\n".join([heading, *(f"{k}: {why}" for k, why in failures.items())]))


def _duration(seconds: float) -> str:
    if seconds >= 7200:
        return f"{seconds / 3600:,.1f} hours"
    return f"{seconds / 60:.0f} minutes" if seconds >= 120 else f"{seconds:.0f} seconds"
