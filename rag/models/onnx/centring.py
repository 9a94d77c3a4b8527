"""Puts the cosines of all local embedders on a similar scale.

Some models crowd every vector around one direction, so that unrelated texts have a cosine of 0.5 or more.
Removing that direction lets one set of thresholds serve every model.
"""

import numpy as np
from numpy.typing import NDArray

# Questions and passages with nothing in common. Changing them changes the vectors in every index.
PROBES = (
    "Where is the nearest station?",
    "Do cats eat fish?",
    "My printer is broken.",
    "Who won the war?",
    "Tax rates",
    "how long should rice cook",
    "Can I get a refund?",
    "What does this error mean?",
    "Why is the sky blue?",
    "best songs for a wedding",
    "When does the season start?",
    "Is it safe to run with a cold?",
    "The river rises in the northern hills and reaches the sea after 300 kilometres. Several towns lie on its banks.",
    "Open the settings page, choose an account and press Save. The change takes effect after a restart.",
    "She published her first novel in 1962. It sold poorly, but was later made into a successful film.",
    "Tenants must give one month's notice in writing. The deposit is returned within 30 days.",
    "I would pay off the loan first, since the interest is higher than anything you could earn by saving.",
    "Heat the oil, add the onions and stir until they are soft. Season with salt and serve warm.",
    "The function returns a list of strings, or raises an exception if the file cannot be read.",
    "Common symptoms include fever and headache. See a doctor if they last for more than a week.",
    "The home team scored twice in the second half and moved up to third place in the league.",
    "Plants turn light into chemical energy, taking in carbon dioxide and releasing oxygen.",
    "Each player draws five cards. On your turn you may attack, trade or pass.",
    "The council meets on Tuesday to vote on the budget. Members of the public are welcome to attend.",
)
_CROWDED = 0.3  # the mean cosine among the probes
_SHARE = 0.8  # of their mean: enough to leave unrelated texts near 0.1


def common_part(probe_vectors: NDArray[np.float32]) -> NDArray[np.float32]:
    """What to subtract from a model's unit vectors: zero, unless the model crowds them."""
    mean: NDArray[np.float32] = probe_vectors.mean(axis=0)
    return mean * np.float32(_SHARE if mean @ mean > _CROWDED else 0)
