"""Harris hawks optimisation, after Heidari et al. (2019)."""

import math
from collections.abc import Callable
from dataclasses import dataclass

import numpy as np

from ..progress import Progress

CostFunction = Callable[[np.ndarray], np.ndarray]
_LEVY_BETA = 1.5
_LEVY_SIGMA = (
    math.gamma(1 + _LEVY_BETA)
    * math.sin(math.pi * _LEVY_BETA / 2)
    / (math.gamma((1 + _LEVY_BETA) / 2) * _LEVY_BETA * 2 ** ((_LEVY_BETA - 1) / 2))
) ** (1 / _LEVY_BETA)


@dataclass(frozen=True)
class HawkResult:
    """The best position found by `minimise_with_harris_hawks`, and the convergence history."""

    best_position: np.ndarray
    cost_history: np.ndarray  # The lowest cost so far, at the start and after each iteration.
    evaluation_count: int

    @property
    def cost(self) -> float:
        return float(self.cost_history[-1])


def minimise_with_harris_hawks(
    cost_function: CostFunction,
    lower_bounds: np.ndarray,
    upper_bounds: np.ndarray,
    hawk_count: int,
    iteration_count: int,
    rng: np.random.Generator,
    progress: Progress,
) -> HawkResult:
    """Minimise `cost_function` within bounds.

    The moves are biased towards the origin, so scale variables with different ranges to [0, 1] first.

    Parameters
    ----------
    cost_function : callable
        Takes positions, n x dimensions, and returns n costs.
    lower_bounds, upper_bounds : ndarray
        The limits of each dimension.
    hawk_count, iteration_count : int
        The population size, and the number of times that it is updated.
    rng : numpy.random.Generator
        Source of the initial positions and the moves.
    progress : Progress
        Receives progress.

    Returns
    -------
    result : HawkResult
        The best position evaluated (the prey), and the cost history.
    """
    evaluation_count = 0
    prey = lower_bounds
    best_cost = math.inf

    def evaluate_positions(positions: np.ndarray) -> np.ndarray:
        nonlocal evaluation_count, prey, best_cost
        costs = cost_function(np.clip(positions, lower_bounds, upper_bounds, out=positions))
        evaluation_count += len(costs)
        if len(costs) and costs.min() < best_cost:
            prey = positions[costs.argmin()].copy()
            best_cost = costs.min()
        return costs

    population = rng.uniform(lower_bounds, upper_bounds, (hawk_count, len(lower_bounds)))
    costs = evaluate_positions(population)
    cost_history = [best_cost]
    for iteration in progress.track_items(range(iteration_count)):
        energy = 2 * rng.uniform(-1, 1, (hawk_count, 1)) * (1 - iteration / iteration_count)
        proposals, is_dive = _propose_moves(population, prey, energy, lower_bounds, upper_bounds, rng)
        proposal_costs = evaluate_positions(proposals)
        # Only dives are greedy: a dive that does not lower the cost is retried with a Levy flight, then rejected.
        failed_dives = np.flatnonzero(is_dive & (proposal_costs >= costs))
        levy_positions = proposals[failed_dives] + _draw_levy_steps((len(failed_dives), len(lower_bounds)), rng)
        proposal_costs[failed_dives] = evaluate_positions(levy_positions)
        proposals[failed_dives] = levy_positions
        is_accepted = ~is_dive | (proposal_costs < costs)
        population[is_accepted] = proposals[is_accepted]
        costs[is_accepted] = proposal_costs[is_accepted]
        cost_history.append(best_cost)
    return HawkResult(prey, np.array(cost_history), evaluation_count)


def _propose_moves(
    population: np.ndarray,
    prey: np.ndarray,
    energy: np.ndarray,
    lower_bounds: np.ndarray,
    upper_bounds: np.ndarray,
    rng: np.random.Generator,
) -> tuple[np.ndarray, np.ndarray]:
    """Return each hawk's proposed position, and a mask of the proposals that are dives."""
    perch_draw, escape_draw, r1, r2, r3, r4, r5 = rng.random((7, len(population), 1))
    random_hawk = population[rng.integers(len(population), size=len(population))]
    mean_position = population.mean(axis=0)
    jump_strength = 2 * (1 - r5)
    is_exploring = np.abs(energy) >= 1
    is_soft = np.abs(energy) >= 0.5
    is_caught = escape_draw >= 0.5
    perch_near_hawk = random_hawk - r1 * np.abs(random_hawk - 2 * r2 * population)
    perch_at_random = prey - mean_position - r3 * (lower_bounds + r4 * (upper_bounds - lower_bounds))
    soft_besiege = prey - population - energy * np.abs(jump_strength * prey - population)
    hard_besiege = prey - energy * np.abs(prey - population)
    soft_dive = prey - energy * np.abs(jump_strength * prey - population)
    hard_dive = prey - energy * np.abs(jump_strength * prey - mean_position)
    proposals = np.select(
        [is_exploring & (perch_draw >= 0.5), is_exploring, is_caught & is_soft, is_caught, is_soft],
        [perch_near_hawk, perch_at_random, soft_besiege, hard_besiege, soft_dive],
        hard_dive,
    )
    return proposals, (~is_exploring & ~is_caught)[:, 0]


def _draw_levy_steps(shape: tuple[int, int], rng: np.random.Generator) -> np.ndarray:
    """Return Levy flight steps, each multiplied by a uniform random number."""
    u, v = rng.normal(size=(2, *shape))
    return rng.random(shape) * 0.01 * u * _LEVY_SIGMA / np.abs(v) ** (1 / _LEVY_BETA)
