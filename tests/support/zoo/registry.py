"""The zoo that each engine's module adds to. Import it from the catalog, which fills it."""

from .specimen import Zoo

ZOO = Zoo()
