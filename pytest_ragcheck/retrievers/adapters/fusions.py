"""Finding the children of a fusion inside its wrappers, for LangChain and LlamaIndex.

A child is run by a copy of the user's object in which the fusion has no other child and the library's rerankers are
left out. So it gets the query and the config that it gets in production, and its hits have the same ids.
"""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

from ...core.description import BranchKind
from .limits import Child, LimitOverride, changed


@dataclass(frozen=True)
class Fusions:
    """What one library's fusions and wrappers look like.

    Attributes:
        is_part: Whether a value may be, or contain, a retriever.
        is_retriever: Whether a part is a retriever.
        members: The retrievers that a part fuses; none if it is no fusion.
        with_only: A copy of a fusion that runs only the given retriever, which takes the given position.
        bare: A part without its reranking or its fallbacks.
        label: The name and the kind of a retriever, by its type.
    """

    is_part: Callable[[Any], bool]
    is_retriever: Callable[[Any], bool]
    members: Callable[[Any], Sequence[Any]]
    with_only: Callable[[Any, int, Any], Any]
    bare: Callable[[Any], Any]
    label: Callable[[Any], tuple[str, BranchKind | None]]

    def children(self, target: Any, outer: tuple[int, ...] = ()) -> list[Child]:
        """The children of the fusion that all the target's hits come from. `outer` has the ids of those around it."""
        retrievers = self._retrievers(target)
        fusions = [each for each in retrievers.values() if self.members(each)]
        if len(fusions) != 1 or id(fusions[0]) in outer:
            return []
        (fusion,) = fusions
        others = [each for each in retrievers.values() if each is not fusion]
        if not all(id(fusion) in self._retrievers(each) for each in others):
            return []
        children = []
        for position, member in enumerate(self.members(fusion)):
            for child in self.children(member, (*outer, id(fusion))) or [Child(*self.label(member), member)]:
                swaps = {id(fusion): self.with_only(fusion, position, child.alone)}
                alone = self._copy(target, LimitOverride(), {}, swaps)
                # A retriever around the fusion may do anything to the hits and their scores.
                children.append(Child(child.name, None if others else child.kind, alone))
        return children

    def _retrievers(self, target: Any) -> dict[int, Any]:
        """The retrievers in the target, by their ids, less those inside a fusion."""
        retrievers: dict[int, Any] = {}
        self._copy(target, LimitOverride(), retrievers, {})
        return retrievers

    def _copy(self, target: Any, walk: LimitOverride, retrievers: dict[int, Any], swaps: dict[int, Any]) -> Any:
        """The bare target, with fusions swapped by their ids. It adds each retriever on the way to `retrievers`."""
        target = self.bare(target)
        if self.is_retriever(target):
            retrievers[id(target)] = target
        if self.members(target):
            return swaps.get(id(target), target)

        def copy_part(part: Any, _: str) -> Any:
            return self._copy(part, walk, retrievers, swaps)

        # LlamaIndex's object map has retrievers that run only for some hits.
        return changed(target, walk.parts(target, "", self.is_part, copy_part, skip=("object_map",)))
