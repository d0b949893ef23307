"""Decides whether one id's operations could have happened one at a time, in an order true to time.

It goes through the calls and returns in order of time, and keeps every way in which the open
operations may have taken effect so far. Each takes effect as late as it can: when its own return,
or another's, needs it.
"""

from collections import deque
from collections.abc import Sequence
from typing import NamedTuple

from .history import Content, Kind, Operation, Outcome


class State(NamedTuple):
    content: Content | None = None
    # The highest version that is known to have been given. Unless it is `exact`, the document has a
    # higher one, which nobody has seen yet.
    version: int = 0
    exact: bool = False


class Measurer(NamedTuple):
    state: State
    # Which of the open operations have taken effect: those with a known outcome, and the others.
    known: frozenset[int] = frozenset()
    unknown: frozenset[int] = frozenset()


def first_impossible(operations: Sequence[Operation]) -> Operation | None:
    """Returns the first operation whose answer no order explains, if there is one.

    A write of unknown outcome may take effect after it has failed, or never, but not after an
    acknowledged write that began once it had failed.
    """
    events = [(each.start, False, number) for number, each in enumerate(operations)]
    events += [
        (each.end, True, number)
        for number, each in enumerate(operations)
        if each.outcome is not Outcome.UNKNOWN
    ]
    opened: dict[int, Operation] = {}
    ways = {Measurer(State())}
    for _, is_return, number in sorted(events):
        operation = opened[number] = operations[number]
        if not is_return:
            continue
        closed = {number} | {n for n, other in opened.items() if _outdates(operation, other)}
        ways = {
            Measurer(way.state, way.known - closed, way.unknown - closed)
            for way in _get_measurers_for(number, ways, opened)
        }
        if not ways:
            return operation
        opened = {n: other for n, other in opened.items() if n not in closed}
    return None


def _outdates(write: Operation, other: Operation) -> bool:
    failed_before = other.outcome is Outcome.UNKNOWN and other.end < write.start
    return failed_before and write.is_acknowledged_write


def _get_measurers_for(
    goal: int, ways: set[Measurer], opened: dict[int, Operation]
) -> list[Measurer]:
    """Extends the ways with open operations until they include `goal`."""
    found = []
    queue = deque(sorted(ways, key=lambda way: len(way.unknown)))
    spent: dict[tuple[State, frozenset[int]], list[frozenset[int]]] = {}
    while queue:
        way = queue.popleft()
        # A way that got as far with fewer of the failed writes can do all that this one can.
        rivals = spent.setdefault((way.state, way.known), [])
        if any(rival <= way.unknown for rival in rivals):
            continue
        rivals.append(way.unknown)
        if goal in way.known:
            found.append(way)
            continue
        for number, operation in opened.items():
            if number in way.known or number in way.unknown:
                continue
            if any(_outdates(opened[done], operation) for done in way.known):
                continue
            if (state := _apply(way.state, operation)) is None:
                continue
            if operation.outcome is Outcome.UNKNOWN:
                queue.append(Measurer(state, way.known, way.unknown | {number}))
            else:
                queue.append(Measurer(state, way.known | {number}, way.unknown))
    return found


def _apply(state: State, operation: Operation) -> State | None:
    """Returns the next state, or None if the operation cannot have had its answer in this one."""
    present = state.content is not None
    if operation.kind is Kind.RENUMBER:
        return state._replace(exact=False)
    if operation.kind is Kind.GET:
        return _seen(state, operation.version) if operation.content == state.content else None
    if operation.outcome is Outcome.NOT_FOUND:
        return state if operation.kind is Kind.PATCH and not present else None

    stored = (state.version if state.exact else None) if present else 0
    allowed = operation.if_version is None or operation.if_version == stored
    if operation.outcome is Outcome.ABORTED:
        return None if allowed else _seen(state, operation.version)
    if not allowed or (operation.outcome is Outcome.DONE and operation.existed != present):
        return None

    if operation.kind is Kind.DELETE:
        return State(None, max(state.version, operation.version))
    if operation.kind is Kind.PUT:
        written = State(Content(operation.stamp), state.version)
    elif state.content is not None:
        written = State(state.content.patched(operation.stamp), state.version)
    else:
        return None
    return written if operation.outcome is Outcome.UNKNOWN else _seen(written, operation.version)


def _seen(state: State, version: int) -> State | None:
    """Returns the state once an answer has given its version, or None if it cannot have that."""
    if state.content is None:
        return state if version == 0 else None
    fits = version == state.version if state.exact else version > state.version
    return State(state.content, version, exact=True) if fits else None
