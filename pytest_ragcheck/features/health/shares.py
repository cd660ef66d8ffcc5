"""Whether a count of bad probes is more than a sound retriever would have by chance."""

import math

# A run makes a few dozen such tests, and a sound retriever should fail none of them.
_BY_CHANCE = 0.001


def chance_of_at_least(count: int, trials: int, share: float) -> float:
    """The upper tail of the binomial distribution."""
    fewer = 0.0
    for number in range(min(count, trials + 1)):
        ways = math.lgamma(trials + 1) - math.lgamma(number + 1) - math.lgamma(trials - number + 1)
        fewer += math.exp(ways + number * math.log(share) + (trials - number) * math.log1p(-share))
    return max(0.0, 1 - fewer)


def is_clearly_over(count: int, trials: int, ordinary: float) -> bool:
    """Whether so many would be rare if the true share were the ordinary one."""
    return count > ordinary * trials and chance_of_at_least(count, trials, ordinary) < _BY_CHANCE


def fewest_clearly_over(trials: int, ordinary: float) -> int:
    """The lowest count for which `is_clearly_over` holds."""
    count = 1
    while count <= trials and not is_clearly_over(count, trials, ordinary):
        count += 1
    return count
