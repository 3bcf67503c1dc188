"""Give every task exactly one time limit, which truncates and never terminates."""

import sys
from collections.abc import Iterator

import gymnasium as gym
from gymnasium.wrappers import TimeLimit

EPISODE_CAP = 30_000  # for an environment that declares none
MINATAR_CAP = 5000
FREEWAY_CAP = 2501  # the game's own clock, which `variants.MinAtarReset` stops


def limited(env: gym.Env, cap: int | None = None) -> gym.Env:
    """Return `env` with a limit of `cap` steps, or failing that its own, or failing that ours."""
    own = [layer for layer in layers(env) if isinstance(layer, TimeLimit)]
    if own and cap is None:
        return env
    for limit in own:
        limit._max_episode_steps = sys.maxsize  # Gymnasium has no public way to lift one
    return TimeLimit(env, cap or (env.spec and env.spec.max_episode_steps) or _our_cap(env))


def layers(env: gym.Env) -> Iterator[gym.Env]:
    """Yield each wrapper, from the outside in, and last the environment itself."""
    yield env
    if isinstance(env, gym.Wrapper):
        yield from layers(env.env)


def _our_cap(env: gym.Env) -> int:
    if type(env.unwrapped).__module__ != "minatar.gym":
        return EPISODE_CAP
    game = env.unwrapped.game.game_name()  # type: ignore[attr-defined]
    return FREEWAY_CAP if game == "freeway" else MINATAR_CAP
