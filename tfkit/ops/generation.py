"""Writing sequences a token at a time: beam search with an anti-language model, and sampling.

A model is a function `step(tokens, state) -> (log_probs, state)`. It is given the latest token of
each hypothesis [B, K] and a nest of tensors [B, K, ...], and returns the log probabilities of the
next [B, K, V]. What does not change, such as an encoded prompt, belongs in its closure. An axis of
the state that starts empty may grow, as a cache does. Each row's result is independent of the rest.
Shapes: B rows, K hypotheses, V tokens, L = the largest `max_length` + 1.
"""

import math
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np
import tensorflow as tf

Step = Callable[[tf.Tensor, Any], tuple[tf.Tensor, Any]]


class Hypotheses(NamedTuple):
    """Best first. Where a row has fewer than K, the rest have length 0 and score -inf."""

    tokens: tf.Tensor  # [B, K, L], padded with the end mark
    lengths: tf.Tensor  # [B, K], without the end mark
    scores: tf.Tensor  # [B, K]


def beam_search(
    step: Step,
    state: Any,
    *,
    start: int,
    end: int,
    max_length: int | tf.Tensor,
    beam_width: int = 5,
    min_length: int = 0,
    length_reward: float = 0.0,
    no_repeat_ngram: int = 0,
    prior: tuple[Step, Any] | None = None,
    prior_weight: float = 0.0,
    prior_steps: int = 5,
) -> Hypotheses:
    """Find the best sequences under any left-to-right model, by batched beam search.

    It uses only core TensorFlow ops, so it can be exported. A sequence y scores

        log P(y) - prior_weight * log U(first `prior_steps` of y) + length_reward * len(y)

    where P is the model and U the prior. P and U count the end token, and len(y) does not. With K
    as the beam's width, a hypothesis ends when its end token is among a step's K best candidates. A
    row is done once K have ended and no other scores above the worst of them.

    Args:
        step: The model, as a function `(tokens, state) -> (log_probs, state)`. It takes each
            hypothesis' latest token, [B, K], and a nest of tensors, [B, K, ...]. It returns the
            next token's log probabilities, [B, K, V], and the next state.
        state: The model's first state, a nest of at least one tensor, [B, ...]. An axis that starts
            empty may grow from step to step.
        start: The token given to the first step.
        end: The end token.
        max_length: The end token is forced after this many tokens. Each row may have its own, [B].
        beam_width: How many hypotheses to keep. 1 is greedy search.
        min_length: The end token is barred before this many tokens.
        length_reward: What each token adds to the score.
        no_repeat_ngram: No run of this many tokens may occur twice. 0 allows all repeats.
        prior: The step function and first state of U, usually the same model with no prompt.
        prior_weight: The weight of the penalty on sequences that U finds likely.
        prior_steps: How many of a sequence's first tokens that penalty covers.

    Returns:
        A named tuple, best first: `tokens`, [B, K, max_length + 1], padded with the end token;
        `lengths`, [B, K], without it; and `scores`, [B, K]. If a row has fewer than K sequences,
        the others have length 0 and score -inf.

    References:
        Li et al. (2016), "A Diversity-Promoting Objective Function for Neural Conversation Models".

    Example:
        ```python
        import tensorflow as tf
        import tfkit

        # A bigram model: row i has the probabilities of the token that follows i.
        bigrams = tf.math.log([[0.1, 0.7, 0.2], [0.1, 0.1, 0.8], [0.8, 0.1, 0.1]])

        def step(tokens, state):
            return tf.gather(bigrams, tokens), state

        found = tfkit.ops.beam_search(step, tf.zeros([1]), start=0, end=0, max_length=4)
        print(found.tokens[0, 0, : found.lengths[0, 0]].numpy())  # -> [1 2]
        ```
    """
    _check(beam_width, min_length, max_length, no_repeat_ngram)
    if prior_weight and prior is None:
        raise ValueError("Expected a prior to go with prior_weight, as (step, state).")
    prior_step, prior_state = prior if prior and prior_weight else (None, ())
    rows, width = tf.shape(tf.nest.flatten(state)[0])[0], beam_width
    nothing = tf.fill([rows, width], -math.inf)
    most, positions = _limits(max_length)
    blank = tf.fill([rows, width, tf.size(positions)], end)

    def advance(t: Any, live: Hypotheses, ended: Hypotheses, states: tuple[Any, Any]) -> Any:
        latest = tf.where(t == 0, start, live.tokens[:, :, tf.maximum(t - 1, 0)])
        (gains, state), prior_state = step(latest, states[0]), states[1]
        gains = tf.cast(gains, tf.float32)
        if prior_step:
            gains, prior_state = tf.cond(
                t < prior_steps,
                lambda: less_prior(gains, prior_weight, *prior_step(latest, states[1])),
                lambda: (gains, states[1]),
            )
        gains = _allowed(gains, live.tokens, t, end, min_length, most, no_repeat_ngram)
        is_end = tf.range(tf.shape(gains)[2]) == end
        totals = live.scores[..., None] + (gains + tf.where(is_end, 0.0, float(length_reward)))

        # At most K candidates are end marks, so the best 2K include K that continue.
        flat = tf.reshape(totals, [rows, width * tf.size(is_end)])
        best, places = tf.math.top_k(flat, 2 * width)
        parents, tokens = places // tf.size(is_end), places % tf.size(is_end)
        spelt = tf.where(positions == t, tokens[..., None], _rows_of(live.tokens, parents))
        found = Hypotheses(spelt, tf.fill(tf.shape(best), t), best)
        ending = tf.where((tokens == end) & (tf.range(2 * width) < width), best, -math.inf)
        both = map(lambda *x: tf.concat(x, axis=1), ended, found._replace(scores=ending))
        ended, _ = _best(Hypotheses(*both), width)
        live, kept = _best(found._replace(scores=tf.where(tokens == end, -math.inf, best)), width)
        goes_on = live.scores[:, :1] > ended.scores[:, -1:]
        live = live._replace(scores=tf.where(goes_on, live.scores, -math.inf))
        return t + 1, live, ended, _rows_of((state, prior_state), _rows_of(parents, kept))

    ended = Hypotheses(blank, tf.zeros([rows, width], tf.int32), nothing)
    live = ended._replace(scores=tf.where(tf.range(width) == 0, 0.0, nothing))
    first = (tf.constant(0), live, ended, _copies((state, prior_state), width))
    _, _, ended, _ = _loop(lambda _, live, *__: live.scores > -math.inf, advance, first)
    return Hypotheses(*ended)


def sample(
    step: Step,
    state: Any,
    seeds: tf.Tensor,
    *,
    start: int,
    end: int,
    max_length: int | tf.Tensor,
    count: int = 1,
    min_length: int = 0,
    no_repeat_ngram: int = 0,
    temperature: float = 1.0,
    top_k: int | None = None,
    top_p: float = 1.0,
) -> Hypotheses:
    """`count` draws for each row of `seeds` [B, 2], scored by the model's own log probability.

    Each token comes from the `top_k` likeliest, and of those from the fewest that hold `top_p` of
    their probability at this temperature. The other arguments are those of `beam_search`.
    """
    _check(count, min_length, max_length, no_repeat_ngram)
    most, positions = _limits(max_length)

    def draw(seed: tf.Tensor, length: tf.Tensor) -> tf.Tensor:
        drawn = tf.random.stateless_uniform([count, length + 1], seed)
        return tf.pad(drawn, [[0, 0], [0, tf.size(positions) - length - 1]])

    lengths = tf.broadcast_to(most[:, 0, 0], tf.shape(seeds)[:1])
    each = tf.pad(seeds, [[1, 0], [0, 0]]), tf.pad(lengths, [[1, 0]])  # It cannot map over no rows.
    draws = tf.map_fn(lambda x: draw(*x), each, fn_output_signature=tf.TensorSpec([count, None]))[
        1:
    ]

    def advance(t: Any, drawn: Hypotheses, going: tf.Tensor, state: Any) -> Any:
        latest = tf.where(t == 0, start, drawn.tokens[:, :, tf.maximum(t - 1, 0)])
        log_probs, state = step(latest, state)
        log_probs = tf.cast(log_probs, tf.float32)
        allowed = _allowed(log_probs, drawn.tokens, t, end, min_length, most, no_repeat_ngram)
        size = tf.shape(allowed)[2]
        best, candidates = tf.math.top_k(allowed, tf.minimum(top_k, size) if top_k else size)
        shares = tf.nn.softmax(best / temperature)
        if top_p < 1:
            shares = tf.where(tf.cumsum(shares, axis=2, exclusive=True) < top_p, shares, 0)
        choice = _drawn(shares, candidates, size, draws[:, :, t])
        tokens = tf.where(going, choice, end)
        scores = drawn.scores + tf.where(going, tf.gather(allowed, choice, batch_dims=2), 0)
        going = (tokens != end) & (t < most[..., 0])
        spelt = tf.where(positions == t, tokens[..., None], drawn.tokens)
        lengths = drawn.lengths + tf.cast(going, tf.int32)
        return t + 1, Hypotheses(spelt, lengths, scores), going, state

    zeros = tf.zeros(tf.shape(draws)[:2], tf.int32)
    empty = Hypotheses(tf.fill(tf.shape(draws), end), zeros, tf.cast(zeros, tf.float32))
    first = (tf.constant(0), empty, zeros == 0, _copies(state, count))
    _, drawn, _, _ = _loop(lambda _, __, going, ___: going, advance, first)
    return _best(drawn, count)[0]


def _check(width: int, min_length: int, max_length: Any, no_repeat_ngram: int) -> None:
    most = math.inf if tf.is_tensor(max_length) else np.min(max_length)
    if width < 1 or no_repeat_ngram < 0 or not 0 <= min_length <= most:
        raise ValueError(
            "Expected at least 1 hypothesis, no_repeat_ngram >= 0 and 0 <= min_length <= "
            f"max_length; got {width}, {no_repeat_ngram}, {min_length} and {max_length}."
        )


def _drawn(shares: tf.Tensor, ids: tf.Tensor, size: tf.Tensor, draws: tf.Tensor) -> tf.Tensor:
    """Pick one of `ids` [B, K, N] by their `shares`, for each of the uniform `draws` [B, K].

    The shares are laid out by id. Their rank would let another batch's rounding swap near ties.
    """
    starts = size * tf.reshape(tf.range(tf.size(draws)), tf.shape(draws))[..., None]
    by_id = tf.math.unsorted_segment_sum(shares, starts + ids, size * tf.size(draws))
    below = tf.cumsum(tf.reshape(by_id, [*tf.unstack(tf.shape(draws), 2), size]), axis=2)
    passed = (below <= draws[..., None] * below[..., -1:]) & (below < below[..., -1:])
    return tf.math.count_nonzero(passed, axis=2, dtype=tf.int32)


def _limits(max_length: Any) -> tuple[tf.Tensor, tf.Tensor]:
    """Return each row's limit [B or 1, 1, 1], and the positions [L] of the longest's tokens."""
    most = tf.reshape(tf.cast(max_length, tf.int32), [-1, 1, 1])
    return most, tf.range(tf.maximum(tf.reduce_max(most), 0) + 1)


def _loop(unfinished: Callable[..., tf.Tensor], advance: Callable[..., Any], first: Any) -> Any:
    shapes = tf.nest.map_structure(lambda x: tf.TensorShape([None] * x.shape.rank), first)

    def shaped(x: tf.Tensor, at_first: tf.Tensor) -> tf.Tensor:
        return tf.ensure_shape(x, [size or None for size in at_first.shape])

    def body(*now: Any) -> Any:
        return advance(*tf.nest.map_structure(shaped, now, first))

    return tf.while_loop(lambda *now: tf.reduce_any(unfinished(*now)), body, first, shapes)


def _copies(state: Any, count: int) -> Any:
    return tf.nest.map_structure(lambda x: tf.repeat(tf.expand_dims(x, 1), count, axis=1), state)


def _rows_of(nest: Any, hypotheses: tf.Tensor) -> Any:
    return tf.nest.map_structure(lambda x: tf.gather(x, hypotheses, batch_dims=1), nest)


def _best(hypotheses: Hypotheses, count: int) -> tuple[Hypotheses, tf.Tensor]:
    """Keep the `count` best. Ties go to the first, so no -inf displaces a placeholder."""
    _, kept = tf.math.top_k(hypotheses.scores, count)
    return _rows_of(hypotheses, kept), kept


def less_prior(gains: tf.Tensor, weight: float, prior: tf.Tensor, state: Any) -> Any:
    """Subtract the weighted prior. A token that either model rules out stays ruled out."""
    prior = tf.cast(prior, tf.float32)
    return tf.where(prior > -math.inf, gains - weight * prior, -math.inf), state


def _allowed(
    gains: tf.Tensor, tokens: tf.Tensor, t: Any, end: int, least: int, most: tf.Tensor, ngram: int
) -> tf.Tensor:
    """`gains` [B, K, V] with -inf for what may not follow the first `t` of `tokens`."""
    is_end = tf.range(tf.shape(gains)[2]) == end
    gains += tf.where(tf.where(is_end, t < least, t >= most), -math.inf, 0.0)
    if not ngram:
        return gains
    positions = tf.range(tf.shape(tokens)[2])
    repeats = tf.broadcast_to((positions >= ngram - 1) & (positions < t), tf.shape(tokens))
    for back in range(1, ngram):
        repeats &= tf.roll(tokens, back, axis=2) == tokens[:, :, tf.maximum(t - back, 0), None]
    places = tf.cast(tf.where(repeats), tf.int32)
    barred = tf.concat([places[:, :2], tf.gather_nd(tokens, places)[:, None]], axis=1)
    return tf.tensor_scatter_nd_update(gains, barred, tf.fill(tf.shape(barred)[:1], -math.inf))
