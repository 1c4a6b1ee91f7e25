"""The assignment problem on a sparse set of pairs."""

import numpy as np
from numpy.typing import NDArray

Indices = NDArray[np.intp]
_STEPS = 10_000  # weights are solved as whole numbers, so that no sum depends on rounding


def best_pairs(rows: Indices, columns: Indices, weights: NDArray[np.float64]) -> tuple[Indices, Indices]:
    """Of distinct pairs with positive weights, those of the greatest total that share no row and no column.

    A pair that outweighs the runners-up of its row and its column together is in a best solution. Those are taken
    first, and seldom leave anything for SciPy, which takes long to import.
    """
    steps = np.ceil(weights * (_STEPS / weights.max(initial=1))).astype(np.int64)
    found = [(rows[:0], columns[:0])]
    while len(steps):
        (leads_row, row_rival), (leads_column, column_rival) = _ranked(rows, steps), _ranked(columns, steps)
        sure = leads_row & leads_column & (steps >= row_rival + column_rival)
        if not sure.any():
            found.append(_solved(rows, columns, steps))
            break
        found.append((rows[sure], columns[sure]))
        free = ~np.isin(rows, rows[sure]) & ~np.isin(columns, columns[sure])
        rows, columns, steps = rows[free], columns[free], steps[free]
    rows, columns = np.concatenate(found, axis=1)
    return rows, columns


def _ranked(keys: Indices, steps: NDArray[np.int64]) -> tuple[NDArray[np.bool_], NDArray[np.int64]]:
    """For each pair: whether it is the heaviest with its key, and the weight of the next with that key."""
    order = np.lexsort((-steps, keys))
    same_key = keys[order][1:] == keys[order][:-1]
    leads, rival = np.ones(len(keys), bool), np.zeros(len(keys), np.int64)
    leads[order[1:]] = ~same_key
    rival[order[:-1]] = steps[order[1:]] * same_key
    return leads, rival


def _solved(rows: Indices, columns: Indices, steps: NDArray[np.int64]) -> tuple[Indices, Indices]:
    """By Jonker and Volgenant's form of the Hungarian method. Each row has a spare column, for staying unpaired."""
    from scipy.sparse import csr_matrix
    from scipy.sparse.csgraph import min_weight_full_bipartite_matching

    row_keys, rows = np.unique(rows, return_inverse=True)
    column_keys, columns = np.unique(columns, return_inverse=True)
    spare = np.arange(len(row_keys))
    costs = np.concatenate([_STEPS + 2 - steps, np.full(len(spare), _STEPS + 2)])
    places = np.concatenate([rows, spare]), np.concatenate([columns, len(column_keys) + spare])
    rows, columns = min_weight_full_bipartite_matching(csr_matrix((costs, places)))
    paired = columns < len(column_keys)
    return row_keys[rows[paired]], column_keys[columns[paired]]
