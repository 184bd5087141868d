"""A supervisor thread that feeds one job process and keeps its books."""

from selectors import EVENT_READ, BaseSelector, DefaultSelector

from django_jobflow import db
from django_jobflow.db.clock import offset, ticks
from django_jobflow.engine.claim import Request
from django_jobflow.engine.exchange import Exchanged
from django_jobflow.rules import flags, lanes
from django_jobflow.rules.record import SECOND, Record
from django_jobflow.worker import protocol
from django_jobflow.worker.board import Bell, Board
from django_jobflow.worker.books import Books
from django_jobflow.worker.config import CHECK_EVERY, TICK, Config
from django_jobflow.worker.crew import Crew
from django_jobflow.worker.heartbeat import Heartbeat
from django_jobflow.worker.patience import Patience
from django_jobflow.worker.process import JobProcess

_SPARE_IDLES_FOR = 30 * SECOND


class Clerk:
    def __init__(self, config: Config, board: Board, heartbeat: Heartbeat, spare: bool) -> None:
        """A `spare` clerk runs only the jobs that threaded processes pass on, one at a time."""
        self.config, self.board, self.heartbeat, self.spare = config, board, heartbeat, spare
        threads = 1 if spare else config.threads
        prefixes = (lanes.SOLO,) * (threads == 1) + (lanes.READY,) * (not spare)
        self.bell = Bell(prefixes)
        self.books = Books(board, heartbeat.presence.label)
        self.crew = Crew(threads, config, board, self.books, heartbeat.presence)
        self.stopping = False
        self.claims_made = 0
        self._working = False
        self._patience = Patience("record jobs")
        self._claims: set[str] = set()
        self._offer = 0
        self._selector = self._select_from(None)
        self._posted_at = self._checked_at = 0

    @property
    def is_idle(self) -> bool:
        return not (self._working or self.crew.groups or self.books.outbox)

    def run(self) -> None:
        while not (self.stopping and self.is_idle):
            self._staff()
            wanted = self.board.stand_by(self.bell, self._has_room())
            self._wait(0 if wanted and self.crew.is_ready else self._pause())
            self._working = True
            self._work()
            self._working = False
        self.board.stand_by(self.bell, False)
        self.crew.dismiss()
        self._selector.close()

    def _staff(self) -> None:
        crew, on_demand = self.crew, self.spare or self.config.until_empty
        if not crew.process:
            if not self.stopping and (not on_demand or self.board.has_work(self.bell.prefixes)):
                crew.hire()
        elif not crew.groups and crew.is_ready:
            unused = self.spare and ticks() - max(self._posted_at, crew.hired_at) > _SPARE_IDLES_FOR
            if crew.is_spent or unused:
                crew.dismiss()
                self._staff()

    def _has_room(self) -> bool:
        may_claim = not self.stopping and self.heartbeat.is_fresh and not self._patience.left
        if not self.crew.process:
            return may_claim
        return may_claim and bool(self.crew.free_slots)

    def _pause(self) -> float:
        if self._patience.left:
            return min(self._patience.left, TICK / SECOND if self.crew.groups else 1)
        if self.books.outbox:
            return 0
        groups, now = self.crew.groups.values(), ticks()
        if any(not group.is_quiet for group in groups):
            return max(0, self._posted_at + TICK - now) / SECOND
        if groups:
            return max(0, self._checked_at + CHECK_EVERY - now) / SECOND
        return 1 if self.heartbeat.is_fresh else 0.1

    def _select_from(self, process: JobProcess | None) -> BaseSelector:
        self._heard = process
        selector = DefaultSelector()
        selector.register(self.bell.ear, EVENT_READ)
        if process:
            selector.register(process.pipe, EVENT_READ, process)
        return selector

    def _wait(self, timeout: float) -> None:
        process = self.crew.process
        if process is not self._heard:
            self._selector.close()
            self._selector = self._select_from(process)
        ready = self._selector.select(timeout)
        for key, _ in ready:
            if key.data:
                self.crew.listen()
            else:
                self.bell.hush()
        # A job's own forks can hold the pipe open after its death, so a pause checks too.
        if process and (not ready or process.hung_up) and process.is_gone:
            self.crew.bury()

    def _work(self) -> None:
        now, crew = ticks(), self.crew
        if now >= self._posted_at + TICK or crew.has_finished_group:
            crew.collect(now)
            self._posted_at = now
        if self._patience.left:
            return
        with self._patience:
            may_claim = self._may_claim()
            is_offered = may_claim and self.board.has_work(self.bell.prefixes)
            if may_claim and not is_offered and (stepped := self.books.step_on()):
                claim_id, step = stepped
                self._assign(claim_id, lanes.READY + step.queue, [step])
                self.books.shortcut.look_ahead(step)
            elif self.books.outbox or is_offered:
                self._hand_out(self.books.post(self._request))
            if now >= self._checked_at + CHECK_EVERY:
                self._checked_at = now
                crew.check(now)
        held = {group.claim_id for group in crew.groups.values()}
        held.update(outcome.claim_id for outcome in self.books.outbox.values())
        self.board.claims.difference_update(self._claims - held)
        self._claims = held

    def _may_claim(self) -> bool:
        return self.crew.is_ready and self._has_room()

    def _request(self, fresh: set[str]) -> Request | None:
        chosen = self._may_claim() and self.board.choose(self.bell.prefixes, fresh)
        if not chosen:
            return None
        (lane, self._offer), crew = chosen, self.crew
        size = min(self.board.group_size(lane), protocol.group_limit(crew.threads))
        claim_id = db.new_key()
        self._claims.add(claim_id)
        self.board.claims.add(claim_id)
        limit = min(size * len(crew.free_slots), crew.jobs_left)
        return Request(claim_id, self.heartbeat.presence.id, lane, limit, crew.threads > 1)

    def _hand_out(self, exchanged: Exchanged) -> None:
        request, found = exchanged.request, exchanged.lanes
        if request and exchanged.jobs:
            self._assign(request.claim_id, request.lane, exchanged.jobs)
        if request and self.board.served(request.lane, self._offer, exchanged.more):
            found = found | {request.lane}
        self.board.offer(found)
        if len(exchanged.jobs) == 1 and not exchanged.more:
            self.books.shortcut.look_ahead(exchanged.jobs[0])

    def _assign(self, claim_id: str, lane: str, jobs: list[Record]) -> None:
        self.claims_made += 1
        if not self.crew.groups:
            self._posted_at = ticks()
        is_marked = bool(jobs[0].flags & flags.START_FIRST)
        self.crew.assign(claim_id, lane, jobs, is_marked, offset(may_query=False))
        if is_marked:
            self.board.learn(lane, 0, 1)
