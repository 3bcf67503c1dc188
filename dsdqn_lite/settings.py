"""The hyperparameters, with a documented field each. `recipes` chooses their values for a task.

A saved agent or run lacks the settings that were added after it, and gets their defaults. So a new
setting's default must be the old behaviour.
"""

from dataclasses import field
from typing import Annotated, Any

from pydantic.dataclasses import dataclass

from .support import validate
from .support.validate import MOST, Count, Flag, Fraction, NonNegative, Positive, Whole, by, whole

LEARNERS = ("online", "least-squares", "replay")
RECIPE_NAMES = ("usual", "laptop")
# The settings that say how a network reads an observation, and all that its weights depend on.
READING = ("rescale", "brightest", "channels_first", "frames_first", "by_parts")
ARCHITECTURE = ("hidden", "conv", "quantiles", *READING)


def setting(default: Any, doc: str) -> Any:
    """Declare a field. The book's reference and the command line's help print `doc`."""
    return field(default=default, metadata={"doc": doc})


def _convolutions(name: str, value: Any) -> tuple[tuple[int, ...], ...]:
    layers = tuple(validate.wholes(name, item) for item in validate.several(name, value))
    if any(len(layer) != 3 for layer in layers):
        raise ValueError(f"{name} must list [filters, size, stride] per layer, not {value!r}.")
    return layers


def _learner(name: str, value: Any) -> Any:
    if not callable(value):
        return validate.choice(name, value, LEARNERS)
    validate.signature(name, value, ("w", "gamma"))
    return value


@dataclass(frozen=True, kw_only=True)
class Settings:
    """What `ds.train` can be told. Steps are one seed's environment steps."""

    recipe: Annotated[str, by(validate.choice, options=RECIPE_NAMES)] = setting(
        "usual", 'Where the other settings come from. Pong also has "laptop", a quick one.'
    )
    gamma: Fraction = setting(0.99, "Discount γ.")
    n_step: Annotated[int, by(whole, high=1000)] = setting(
        1, "Rewards that a target sums before it turns to the target network."
    )
    hidden: Annotated[tuple[int, ...], by(validate.wholes)] = setting(
        (128, 128), "Widths of the dense layers. The last is d, the length of φ."
    )
    conv: Annotated[tuple[tuple[int, ...], ...], by(_convolutions)] = setting(
        (), "Convolutions before the dense layers, each (filters, size, stride)."
    )
    rescale: Flag = setting(False, "Map each bounded input to [−1, 1].")
    brightest: NonNegative = setting(
        0.0,
        "The value in a picture that becomes 1. With 0, only bytes are scaled, by their bounds.",
    )
    channels_first: Flag = setting(False, "An image is (channels, height, width).")
    frames_first: Flag = setting(False, "Four axes are a stack of images, to be read as one.")
    by_parts: Flag = setting(
        False, "Look inside a Dict or Tuple, to scale its bytes and find its image."
    )
    quantiles: Annotated[int, by(whole, low=0, high=MOST)] = setting(
        0, "N, the quantiles per action: 32 unless given for the QR algorithms, else 0."
    )
    kappa: Positive = setting(1.0, "κ, where the quantile loss turns linear.")

    envs: Annotated[int, by(whole, high=MOST)] = setting(1, "Environments per seed.")
    steps_per_round: Whole = setting(
        32, "Steps played with fixed weights before the updates that they earn."
    )
    epsilon_start: Fraction = setting(1.0, "Chance ε of a random action at the start.")
    epsilon_end: Fraction = setting(0.05, "ε once it has fallen.")
    epsilon_fraction: Fraction = setting(0.2, "Share of the run over which ε falls.")
    hold: Whole = setting(1, "Each environment draws a new random action every this many steps.")

    replay_capacity: Whole = setting(100_000, "Transitions that each seed keeps.")
    stacked_frames: Flag = setting(
        False, "An image's channels are its latest frames, so store each frame once."
    )
    clip_rewards: Flag = setting(False, "Learn from the sign of each reward.")
    warmup_steps: Count = setting(1000, "Steps played before the first update.")
    warmup_epsilon: Fraction = setting(1.0, "ε during those steps.")
    steps_per_update: Annotated[float, by(validate.real, low=0.001)] = setting(
        4.0, "Steps played per gradient update."
    )
    batch_size: Annotated[int, by(whole, low=2, high=10**6)] = setting(64, "Rows in a minibatch.")
    learning_rate: NonNegative = setting(5e-4, "Adam's rate for the encoder.")
    head_learning_rate: NonNegative | None = setting(None, "The head's rate. None: the encoder's.")
    final_rate_fraction: Fraction = setting(1.0, "Both rates fall linearly to this share.")
    max_grad_norm: Positive = setting(10.0, "Each seed's gradient is cut to this.")
    target_every: Whole = setting(1000, "Steps between copies to the target network.")

    lambda_max: NonNegative = setting(0.01, "Final penalty weight λ; 0 without a penalty.")
    ramp_fraction: Fraction = setting(
        0.3, "Share of the run over which DS-DQN's λ rises. The best agent comes after."
    )
    lambda_step: Positive | None = setting(
        None, "If given, λ rises by this much per episode, as in the paper."
    )
    pairs: Annotated[str, by(validate.choice, options=("random", "kmeans"))] = setting(
        "random",
        'Whose pairs the penalty sees: "random" (the minibatch) or "kmeans" (a state per cluster).',
    )
    clusters: Annotated[int, by(whole, low=2, high=MOST)] = setting(25, "k, for k-means pairs.")
    refit_every: Whole = setting(10_000, "Steps between fits of the clusters.")

    best_window: Whole = setting(100, "Episodes in the mean that picks the best agent.")
    checkpoint_every: Whole = setting(
        50_000, "Steps between checkpoints, where episodes restart, saved or not."
    )

    def __post_init__(self) -> None:
        if not self.hidden or self.hidden[-1] < 2:
            raise ValueError(f"hidden must end in a layer of 2 units or more, not {self.hidden}.")
        one_round = -(-self.steps_per_round // self.envs) * self.envs
        if self.replay_capacity < one_round:
            raise ValueError(
                f"replay_capacity ({self.replay_capacity}) must hold a round of {one_round} steps."
            )

    @property
    def reading(self) -> dict[str, Any]:
        return {name: getattr(self, name) for name in READING}


@dataclass(frozen=True, kw_only=True)
class LinearSettings:
    """What `ds.transfer` can be told. The defaults depend on the task, never on the features."""

    learner: Annotated[Any, by(_learner)] = setting(
        "online", 'How w learns: "online" (the paper\'s rule), "least-squares" or "replay".'
    )
    gamma: Fraction = setting(0.99, "Discount γ.")
    epsilon_start: Fraction = setting(1.0, "Chance ε of a random action at the start.")
    epsilon_end: Fraction = setting(0.05, "ε once it has fallen.")
    epsilon_steps: Count = setting(5000, "Steps over which ε falls.")
    bias: Flag = setting(True, "Append a constant 1 to the features.")
    normalise: Flag = setting(False, "Divide each step by ‖φ‖² of its state, bias included.")
    trace: Fraction = setting(
        0.0, "Decay of an eligibility trace, which shares each error with earlier states."
    )
    shared_step: Fraction = setting(
        0.0, "Share of each TD error that is also added to the bias of every action."
    )
    window: Whole = setting(100, "Episodes in the mean that must reach the target.")
    memory: Annotated[int, by(whole, low=100)] = setting(
        100_000, "States that least squares or replay keeps."
    )
    lookahead: Fraction = setting(
        0.85, "The λ of their λ-returns. With 0, a target looks one step ahead."
    )
    damping: Positive = setting(10.0, "Least squares resists a change as this many states would.")

    def __post_init__(self) -> None:
        if self.learner != "online" and not self.is_plain:
            raise ValueError(
                "normalise, trace, shared_step and bias=False are only for the online learner."
            )
        if self.shared_step and not self.bias:
            raise ValueError("shared_step moves the bias, so it needs bias=True.")

    @property
    def has_step_size(self) -> bool:
        return self.learner in ("online", "replay")

    @property
    def is_plain(self) -> bool:
        return self.bias and not (self.normalise or self.trace or self.shared_step)
