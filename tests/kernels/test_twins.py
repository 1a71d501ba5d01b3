"""Histograms, the best cut and the partition, each against a naive twin."""

from itertools import combinations
from types import SimpleNamespace

import numba
import numpy as np
import pytest

from hornbeam.kernels.depthwise.histogram import fill_class_histogram, fill_histogram
from hornbeam.kernels.depthwise.records import Settings, new_sample
from hornbeam.kernels.depthwise.scores import Histogram, criterion_of
from hornbeam.kernels.depthwise.scratch import new_scratch
from hornbeam.kernels.depthwise.summary import padded, summarise
from hornbeam.kernels.depthwise.tally import pack_rows, tally_rows
from hornbeam.kernels.levelwise import scores
from hornbeam.kernels.levelwise.bundled import fill_bundles
from hornbeam.kernels.levelwise.records import Objective
from hornbeam.kernels.levelwise.splits import new_search
from hornbeam.kernels.runtime.vectors import CODE_LANES, LANES
from hornbeam.kernels.split.cut import best_cut
from hornbeam.kernels.split.gain import NO_GAIN
from hornbeam.kernels.split.partition import mark_sides, move_rows
from hornbeam.kernels.split.records import BUCKETS, GROWN, MISSING

NO_LEVELS = SimpleNamespace(first_bin=[0], words=[])
driver = numba.njit(error_model="numpy")
"""Helpers cannot be called from Python, so each gets a small compiled caller."""


def padded_codes(codes):
    return np.append(codes, [codes[0]] * CODE_LANES).astype(np.uint32)


def new_node(rows=0, gain=NO_GAIN):
    nodes = np.empty(1, GROWN)
    nodes["rows"], nodes["gain"], nodes["lower"], nodes["upper"] = rows, gain, -np.inf, np.inf
    return nodes


def goes_right(node, is_set, codes):
    if is_set:
        return np.array([int(node["right_levels"]) >> int(code) & 1 for code in codes], bool)
    return np.where(codes == MISSING, node["missing_side"] > 0, codes > node["cut"])


def every_split(codes, is_set):
    """Which rows go right."""
    seen = np.unique(codes)
    if is_set:
        return [np.isin(codes, some) for size in range(1, len(seen)) for some in combinations(seen, size)]
    above = [codes > cut for cut in seen[seen != MISSING]]
    splits = above + [side | (codes == MISSING) for side in above]
    return [side for side in splits if 0 < side.sum() < len(codes)]


@driver
def search_rows(keys, nodes, sample, settings, scratch, tallied, orderings, direction):
    node = nodes[0]
    total, extent = summarise(node, sample, settings, scratch)
    if tallied:
        count = tally_rows(keys, node, pack_rows(node, extent, scratch)[0], scratch)
    else:
        if node.classes > 2:
            fill_class_histogram(keys, np.int64(node.rows), padded(node.classes), scratch)
        count = fill_histogram(keys, np.int64(node.rows), BUCKETS, scratch)
    histogram = Histogram(node, total, False, 0, settings, scratch)
    criterion = criterion_of(node, total, settings, 0.0)
    return count, best_cut(histogram, count, orderings, direction, criterion, node, scratch.cuts)


def search(codes, targets, weights, classes, tallied=False, is_set=False, direction=0, min_leaf=1):
    rows = len(codes)
    sample, nodes = new_sample(rows), new_node(rows)
    sample.weights[:rows], sample.targets[:rows] = weights, targets
    scratch = new_scratch(
        SimpleNamespace(columns=1, first_value=[0, BUCKETS], levels=NO_LEVELS), rows, classes
    )
    unused = dict.fromkeys(Settings._fields, 0) | {"x_log_x": np.zeros(0), "level_smoothing": 0.0}
    settings = Settings(**unused)._replace(classes=classes, min_leaf=min_leaf)
    count, found = search_rows(
        padded_codes(codes), nodes, sample, settings, scratch, tallied, int(is_set), direction
    )
    return SimpleNamespace(node=nodes[0], scratch=scratch, count=count, found=found)


@pytest.mark.parametrize("tallied", [False, True])
@pytest.mark.parametrize("classes", [0, 5, 11])
def test_a_histogram_holds_each_buckets_sums(classes, tallied):
    random = np.random.default_rng(classes)
    for rows in (11, 17, 130, 9001):
        codes, weights = random.integers(BUCKETS, size=rows), random.integers(1, 32, rows)
        targets = np.arange(rows) % classes if classes else random.normal(size=rows)
        result = search(codes, targets, weights, classes, tallied)
        weight, moment, count, _ = result.scratch.bins[: BUCKETS * LANES].reshape(BUCKETS, LANES).T
        assert result.count == len(set(codes))
        assert (weight == np.bincount(codes, weights, BUCKETS)).all()
        assert (count == np.bincount(codes, minlength=BUCKETS)).all()
        assert not result.scratch.tallies.any() and not result.scratch.class_tallies.any()
        if classes:
            width = -(-classes // LANES) * LANES
            expected = np.bincount(codes * width + targets, weights, BUCKETS * width)
            assert (result.scratch.class_bins[: BUCKETS * width] == expected).all()
        else:
            expected = np.bincount(codes, weights * (targets - targets[0]), BUCKETS)
            assert moment == pytest.approx(expected, abs=0.005 if tallied else 1e-9)


@pytest.mark.parametrize(
    ("rows", "chosen", "bundles"),
    [(1, 1, 1), (300, 300, 4), (300, 40, 7), (9, 0, 2), (257, 129, 8), (4000, 300, 75)],
)
def test_a_packed_histogram_holds_each_cells_sum(rows, chosen, bundles):
    random, pitch = np.random.default_rng(rows), 24
    bundled = random.integers(pitch, size=(rows, bundles), dtype=np.uint8)
    packed, members = random.integers(-(2**50), 2**50, rows), np.sort(random.permutation(rows)[:chosen])
    histogram, expected = np.empty(bundles * pitch, np.int64), np.zeros((bundles, pitch), np.int64)
    fill_bundles(
        members.astype(np.uint32), np.pad(bundled.ravel(), (0, 8)), packed, bundles, pitch, histogram
    )
    for row in members:
        expected[np.arange(bundles), bundled[row]] += packed[row]
    assert (histogram == expected.ravel()).all()


def newton_gain(right, moments, weights, ridge, direction, min_leaf):
    def term(side):
        return (moments[side].sum(axis=0) ** 2).sum() / (weights[side].sum() + ridge)

    values = [moments[side].sum() / (weights[side].sum() + ridge) for side in (~right, right)]
    if min(right.sum(), (~right).sum()) < min_leaf or (values[1] - values[0]) * direction < 0:
        return NO_GAIN
    return term(right) + term(~right) - term(right | ~right)


def random_column(seed):
    random = np.random.default_rng(seed)
    is_set, rows = seed % 3 == 0, int(random.choice([6, 30, 200]))
    codes = random.integers(seed % 2, 7 if is_set else random.choice([3, 9, BUCKETS]), rows)
    direction, min_leaf = (0, 1) if is_set else (int(random.integers(-1, 2)), int(random.choice([1, 4])))
    return random, codes, is_set, direction, min_leaf


def check_best(node, found, codes, is_set, *rules):
    best = max((newton_gain(right, *rules) for right in every_split(codes, is_set)), default=NO_GAIN)
    assert found == (best > 0) or abs(best) < 1e-9
    if found:
        assert node["gain"] == pytest.approx(best, abs=1e-9)
        assert newton_gain(goes_right(node, is_set, codes), *rules) == pytest.approx(best, abs=1e-9)


def test_the_best_cut_of_float_sums_is_the_best_of_all():
    for seed in range(120):
        random, codes, is_set, direction, min_leaf = random_column(seed)
        classes = 0 if is_set or direction else 4
        weights = random.random(len(codes)) + 0.1
        targets = np.arange(len(codes)) % classes if classes else random.normal(size=len(codes))
        moments = np.eye(classes)[targets] * weights[:, None] if classes else targets * weights
        result = search(codes, targets, weights, classes, False, is_set, direction, min_leaf)
        check_best(result.node, result.found, codes, is_set, moments, weights, 0.0, direction, min_leaf)


@driver
def search_packed(histogram, count, orderings, direction, scales, nodes, cuts):
    criterion = scores.criterion_of(nodes[0], histogram, scales, 0.0)
    return best_cut(histogram, count, orderings, direction, criterion, nodes[0], cuts)


def test_the_best_cut_of_packed_sums_is_the_best_of_all():
    objective = Objective(0, np.zeros(1), 0.5, 1.0, 0, 0, count_bits=10, gradient_shift=36)
    for seed in range(120):
        random, codes, is_set, direction, min_leaf = random_column(seed)
        gradients, hessians = random.integers(-999, 999, len(codes)), random.integers(1, 99, len(codes))
        packed = (gradients << 36) + (hessians << 10) + 1
        memory, nodes, seen = new_search(0, NO_LEVELS), new_node(gain=0.0), np.unique(codes)
        memory.cuts.order[: len(seen)] = seen
        memory.column[seen] = [packed[codes == code].sum() for code in seen]
        ridge = 0.0 if is_set else 40.0
        histogram = scores.PackedHistogram(
            memory.column, memory.running, packed.sum(), objective, ridge, 0.0, min_leaf, 0.5, 99.0
        )
        found = search_packed(histogram, len(seen), int(is_set), direction, np.ones(4), nodes, memory.cuts)
        check_best(nodes[0], found, codes, is_set, gradients, hessians, ridge, direction, min_leaf)


def test_the_first_of_tied_cuts_wins():
    result = search(np.array([1, 2, 3, 4]), np.array([0.1, 0.7, 0.7, 0.1]), np.ones(4), 0)
    assert (result.node["cut"], result.node["above"]) == (1, 2)


@driver
def partition(nodes, is_set, codes, rows, members, moved, carried):
    right_rows, under, over = mark_sides(nodes[0], is_set, codes, rows)
    move_rows(codes, rows, rows - right_rows, members, moved, carried)
    return right_rows, under, over


def test_a_partition_is_stable_and_touches_only_its_rows():
    for seed in range(60):
        random, codes, is_set, _, _ = random_column(seed)
        rows, nodes = len(codes), new_node()
        nodes["cut"], nodes["missing_side"] = random.choice(codes), random.choice([-1, 1])
        nodes["right_levels"] = random.integers(2**63)
        right, cut = goes_right(nodes[0], is_set, codes), nodes["cut"][0]
        members, values = random.permutation(rows).astype(np.uint32), random.normal(size=(2, rows))
        moved, carried = np.zeros(rows + 1, np.uint32), np.empty((2, rows))
        pairs = tuple(zip(values, carried, strict=True))
        right_rows, *neighbours = partition(nodes, is_set, padded_codes(codes), rows, members, moved, pairs)
        order = np.argsort(right, kind="stable")
        assert right_rows == right.sum() and (moved == [*members[order], 0]).all()
        assert (carried == values[:, order]).all()
        assert is_set or neighbours == [cut, min(codes[codes > cut], default=MISSING)]
