"""The zoo that this package's modules add to. Import it from the catalog, which fills it."""

from ..specimen import Zoo

HELD_OUT = Zoo()
