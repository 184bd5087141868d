"""Stores new trees, in the caller's transaction."""

from collections.abc import Iterable, Iterator
from functools import partial
from uuid import UUID

import msgspec
from django.db import DEFAULT_DB_ALIAS, IntegrityError, connections

from django_jobflow import db
from django_jobflow.db import Session, queries
from django_jobflow.definition.job import Job
from django_jobflow.definition.work import Work, require_work
from django_jobflow.engine import events, tickets, unique
from django_jobflow.engine.planner import Planner
from django_jobflow.engine.profile import unique_key_of
from django_jobflow.engine.settle import changing
from django_jobflow.errors import DispatchError
from django_jobflow.rules import flags
from django_jobflow.rules.outcome import Plan
from django_jobflow.rules.record import Record


class Order(msgspec.Struct):
    plan: Plan
    names: list[str]
    unique_key: str | None = None
    chosen_id: str | None = None

    @property
    def is_plain(self) -> bool:
        """Whether storing it is only a matter of inserts."""
        return not (self.unique_key or self.plan.empty_ids)


def dispatch(
    work: Work,
    owner_key: str | None = None,
    id: str | None = None,
    cancellable: bool = True,
    sync: bool = False,
    scheduled_for: int | None = None,
) -> Record:
    """Return the root of the new tree, or of its unfinished twin if the job is unique."""
    key = unique_key_of(work, owner_key) if isinstance(work, Job) and not sync else None
    bits = (not cancellable) * flags.NOT_CANCELLABLE | bool(key) * flags.UNIQUE
    planner = Planner(sync * flags.SYNC, scheduled_for)
    plan = planner.roots([work], Record(id or "", flags=bits, owner_key=owner_key), key)
    root = planner.first
    assert root is not None
    order = Order(plan, planner.root_names, key, id)
    twins = _store([order]) if sync else _submit([order])
    if twins or (plan.empty_ids and not _waits_for_caller()):
        return queries.load(db.session(), [twins.get(root.id, root.id)])[0]
    return root


def dispatch_many(works: Iterable[Work], owner_key: str | None = None) -> list[str]:
    orders: list[Order] = []
    places: dict[int, str] = {}  # of the unique jobs, which are planned one by one

    def ordinary() -> Iterator[Work]:
        for place, work in enumerate(works):
            if not isinstance(work, Job):
                yield require_work(work, "dispatch_many()")
                continue
            if not (key := unique_key_of(work, owner_key)):
                yield work
                continue
            planner.count_job()
            single = Planner()
            plan = single.roots([work], Record("", flags=flags.UNIQUE, owner_key=owner_key), key)
            orders.append(Order(plan, single.root_names, key))
            places[place] = plan.top_ids[0]

    planner = Planner()
    plan = planner.roots(ordinary(), Record("", owner_key=owner_key))
    orders.sort(key=lambda order: order.unique_key or "")  # One lock order for all callers.
    twins = _submit([*orders, Order(plan, planner.root_names)])
    if not places:
        return plan.top_ids
    others = iter(plan.top_ids)
    ids = (places.get(place) or next(others) for place in range(len(places) + len(plan.top_ids)))
    return [twins.get(node_id, node_id) for node_id in ids]


def _waits_for_caller() -> bool:
    return db.alias() != DEFAULT_DB_ALIAS and connections[DEFAULT_DB_ALIAS].in_atomic_block


def _submit(orders: list[Order]) -> dict[str, str]:
    if not _waits_for_caller():
        return _store(orders)
    session = db.session()
    twins = {}
    for order in orders:
        if order.chosen_id:
            refuse_used_id(order.chosen_id)
        if order.unique_key and (twin := unique.holder(session, order.unique_key)):
            twins[order.plan.top_ids[0]] = twin
    rest = [order for order in orders if not twins.keys() & order.plan.top_ids[:1]]
    if rest:
        connections[DEFAULT_DB_ALIAS].on_commit(partial(_store, rest))
    return twins


def _store(orders: list[Order]) -> dict[str, str]:
    """Return, for each unique job that was not stored, the id of its twin."""
    order = orders[0]
    try:
        if len(orders) > 1 or not order.is_plain:
            return db.transact(partial(_insert_all, orders))
        # In a caller's transaction, what may fail, or fail halfway, needs a savepoint.
        is_sure = not order.chosen_id and queries.is_small(order.plan)
        db.transact(partial(_insert, order), lean=is_sure or db.session().own)
    except IntegrityError:
        if order.chosen_id:
            raise _id_in_use(order.chosen_id) from None
        raise
    events.dispatched(order.plan.top_ids, order.names)
    return {}


def _insert_all(orders: list[Order], session: Session) -> dict[str, str]:
    twins = {}
    for order in orders:
        plan = order.plan
        if order.unique_key and (twin := unique.take(session, order.unique_key, plan.top_ids[0])):
            twins[plan.top_ids[0]] = twin
            continue
        _insert(order, session)
        events.dispatched(plan.top_ids, order.names)
        if plan.empty_ids:
            with changing(session) as flow:
                flow.complete += flow.tree.load_with_ancestors(plan.empty_ids)
    return twins


def _insert(order: Order, session: Session) -> None:
    for columns in order.plan.nodes:
        queries.insert_nodes(session, columns)
    tickets.announce(session, tickets.issue(session, order.plan.tickets))


def refuse_used_id(node_id: str) -> None:
    if queries.load(db.session(), [node_id]):
        raise _id_in_use(node_id)


def _id_in_use(node_id: str) -> DispatchError:
    return DispatchError(f"The id {UUID(node_id)} already belongs to a run. Use a new UUID.")
