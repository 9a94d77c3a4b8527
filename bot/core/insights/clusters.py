"""Groups questions by meaning, and ranks the groups by how many people asked."""

from collections.abc import Iterator

import numpy as np
from numpy.typing import NDArray

SAME_MATTER = 0.65  # cosine
# Only so many questions are tried as a group's centre, so time grows with the log, not with its square.
# A group that matters has many members, and is all but sure to have one among them.
_CENTRES = 1000
_RIVALS = 3  # centres tried for one matter
_BLOCK = 5000


def _centres(vectors: NDArray[np.float32]) -> NDArray[np.intp]:
    """A sample in the rows' order, less those that would only find a popular matter yet again."""
    sample = np.random.default_rng(0).permutation(len(vectors))[:_CENTRES]
    kept = np.zeros(len(sample), bool)
    for at, near in enumerate(vectors[sample] @ vectors[sample].T >= SAME_MATTER):
        kept[at] = np.count_nonzero(near & kept) < _RIVALS
    return np.sort(sample[kept])


def clusters(vectors: NDArray[np.float32], people: NDArray[np.intp]) -> Iterator[NDArray[np.intp]]:
    """The rows of each group, its centre first, for as long as the caller wants more. Earlier rows win a tie."""
    centres = _centres(vectors)
    blocks = [vectors[centres] @ vectors[at : at + _BLOCK].T >= SAME_MATTER for at in range(0, len(vectors), _BLOCK)]
    members = [np.flatnonzero(row) for row in np.hstack(blocks)] if blocks else []
    free = np.ones(len(vectors), bool)

    def size(centre: int) -> float:
        rows = members[centre][free[members[centre]]]
        asked_by = int(np.count_nonzero(np.bincount(people[rows])))
        return asked_by + len(rows) / (len(vectors) + 1) if free[centres[centre]] else 0

    # Sizes only shrink as groups are taken, so just the leader needs counting again.
    sizes = np.array([size(centre) for centre in range(len(members))])
    while sizes.any():
        best = int(sizes.argmax())
        before, sizes[best] = sizes[best], size(best)
        if sizes[best] == before:
            rows = members[best][free[members[best]]]
            free[rows], sizes[best] = False, 0
            yield rows[np.argsort(rows != centres[best], kind="stable")]
