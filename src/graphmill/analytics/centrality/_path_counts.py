"""What both forms of betweenness count as a shortest path, and their limits."""

MOST_PATHS = 1e290
VANISHING_WEIGHT = (
    "a weight is too small beside the distances: adding it changes nothing, so the shortest paths cannot be "
    "told apart; raise the smallest weights"
)


def is_shortest(here: float, weight: float, there: float, slack: float) -> bool:
    """Whether an arc lies on a shortest path. Half its weight caps the slack, so that it leads onward."""
    return here + weight - there <= min(slack * there, weight / 2)
