"""The workloads on series as a careful user writes them in Numba: on every core, with their sizes compiled in."""

from collections.abc import Callable
from typing import Any, cast

import numba
import numpy as np
from peer import Array, Call

Decorator = Callable[[Callable[..., Any]], Callable[..., Any]]


def compiled(parallel: bool = True) -> Decorator:
    return cast(Decorator, numba.njit(parallel=parallel, nogil=True, fastmath=True, error_model="numpy"))


def forward_backward(states: int, counts_moves: bool) -> Callable[..., float]:
    """Returns what fills in one series' posteriors, and gives its log-likelihood."""

    @compiled(parallel=False)
    def run(symbols: Array, start: Array, move: Array, back: Array, like: Array, gamma: Array, moves: Array) -> float:
        prior, scales, beta, w = start.copy(), np.empty(len(symbols)), np.ones(states), np.empty(states)
        score = 0.0
        for t in range(len(symbols)):
            total = 0.0
            for k in range(states):
                w[k] = prior[k] * like[symbols[t], k]
                total += w[k]
            scales[t] = 1 / total
            score += np.log(total)
            for k in range(states):
                gamma[t, k] = w[k] * scales[t]
            for j in range(states):
                a = 0.0
                for i in range(states):
                    a += gamma[t, i] * back[j, i]
                prior[j] = a
        for t in range(len(symbols) - 1, 0, -1):
            for k in range(states):
                w[k] = beta[k] * like[symbols[t], k] * scales[t]
            for i in range(states):
                a, filtered = 0.0, gamma[t - 1, i]
                for j in range(states):
                    a += move[i, j] * w[j]
                    if counts_moves:
                        moves[i, j] += filtered * w[j]
                beta[i] = a
                gamma[t - 1, i] = filtered * a
        return score

    return run


def smooth(data: Array, start: Array, transition: Array, emission: Array) -> Call:
    states, one_series = len(start), forward_backward(len(start), counts_moves=False)

    @compiled()
    def run(data: Array, start: Array, move: Array, back: Array, like: Array) -> tuple[Array, Array]:
        posteriors, scores = np.empty((*data.shape, states)), np.empty(len(data))
        for s in numba.prange(len(data)):
            scores[s] = one_series(data[s], start, move, back, like, posteriors[s], move)
        return scores, posteriors

    arguments = data, start, transition, transition.T.copy(), emission.T.copy()
    return lambda: run(*arguments)


def baum_welch(data: Array, start: Array, transition: Array, emission: Array, iterations: int) -> Call:
    (states, symbols), one_series = emission.shape, forward_backward(len(start), counts_moves=True)

    @compiled()
    def expect(data: Array, start: Array, move: Array, back: Array, like: Array) -> tuple[Array, Array, Array]:
        count, length = data.shape
        firsts, moves = np.empty((count, states)), np.zeros((count, states, states))
        seen = np.zeros((count, symbols, states))
        for s in numba.prange(count):
            gamma = np.empty((length, states))
            one_series(data[s], start, move, back, like, gamma, moves[s])
            firsts[s] = gamma[0]
            for t in range(length):
                for k in range(states):
                    seen[s, data[s, t], k] += gamma[t, k]
        return firsts, moves, seen

    def fit() -> tuple[Array]:
        first, move, like = start, transition, emission.T.copy()
        for _ in range(iterations):
            firsts, moves, seen = expect(data, first, move, move.T.copy(), like)
            first, move, like = firsts.mean(0), moves.sum(0) * move, seen.sum(0)
            move, like = move / move.sum(1, keepdims=True), like / like.sum(0)
        return (move,)

    return fit


def viterbi(data: Array, start: Array, transition: Array, emission: Array) -> Call:
    states = len(start)

    @compiled()
    def run(data: Array, start: Array, transition: Array, emission: Array) -> Array:
        count, length = data.shape
        paths = np.empty((count, length), np.int32)
        for s in numba.prange(count):
            # Keeping the scores and finding each parent on the way back lets the forward loop use vectors.
            scores, best = np.empty((length, states)), np.empty(states)
            for k in range(states):
                scores[0, k] = start[k] + emission[data[s, 0], k]
            for t in range(1, length):
                for j in range(states):
                    best[j] = scores[t - 1, 0] + transition[0, j]
                for i in range(1, states):
                    score = scores[t - 1, i]
                    for j in range(states):
                        best[j] = max(best[j], score + transition[i, j])
                for j in range(states):
                    scores[t, j] = best[j] + emission[data[s, t], j]
            state = paths[s, length - 1] = scores[length - 1].argmax()
            for t in range(length - 2, -1, -1):
                parent, most = 0, scores[t, 0] + transition[0, state]
                for i in range(1, states):
                    if scores[t, i] + transition[i, state] > most:
                        parent, most = i, scores[t, i] + transition[i, state]
                state = paths[s, t] = parent
        return paths

    logarithms = [np.log(np.ascontiguousarray(a)) for a in (start, transition, emission.T)]
    return lambda: run(data, *logarithms)


def kalman(data: Array, move: Array, observe: Array, process_variance: float, observation_variance: float) -> Call:
    """The matrices are compiled in too, so a small model's zeros and ones fold away."""
    seen, size = observe.shape
    infinity = np.array(np.inf).view(np.int64).item()

    @compiled()
    def run(data: Array, bits: Array) -> tuple[Array, Array]:
        count, length, _ = data.shape
        means, scores = np.empty((count, length, size)), np.empty(count)
        for s in numba.prange(count):
            x, cov, gain, half = np.zeros(size), np.eye(size), np.empty(size), np.empty((size, size))
            score = 0.0
            for t in range(length):
                for k in range(seen):
                    if bits[s, t, k] > infinity:  # fastmath would drop a test for NaN
                        continue
                    variance, error = observation_variance, data[s, t, k]
                    for i in range(size):
                        a = 0.0
                        for j in range(size):
                            a += cov[i, j] * observe[k, j]
                        gain[i] = a
                        variance += a * observe[k, i]
                        error -= observe[k, i] * x[i]
                    for i in range(size):
                        share = gain[i] / variance
                        x[i] += share * error
                        for j in range(size):
                            cov[i, j] -= share * gain[j]
                    score -= (np.log(2 * np.pi * variance) + error * error / variance) / 2
                for i in range(size):
                    means[s, t, i] = x[i]
                for i in range(size):
                    a = 0.0
                    for j in range(size):
                        a += move[i, j] * means[s, t, j]
                        b = 0.0
                        for k in range(size):
                            b += move[i, k] * cov[j, k]
                        half[i, j] = b
                    x[i] = a
                for i in range(size):
                    for j in range(size):
                        a = process_variance if i == j else 0.0
                        for k in range(size):
                            a += half[i, k] * move[j, k]
                        cov[i, j] = a
            scores[s] = score
        return scores, means

    return lambda: run(data, data.view(np.int64))
