"""How a job's class and options show in its row."""

import hashlib
from typing import Any

import msgspec
from django.db.models import Model

from django_jobflow.definition.job import Job
from django_jobflow.definition.options import Options, override
from django_jobflow.errors import EncodingError
from django_jobflow.rules import flags
from django_jobflow.rules.record import SECOND, WEIGHT_UNIT, Gate, Spec, dump_spec


class Profile(msgspec.Struct):
    """What all jobs of one class and one set-up have in common."""

    options: Options
    flags: int
    weight: int
    spec: Spec
    spec_text: str | None


def profile_of(job: Job, base: Spec, now: int) -> Profile:
    jobtype, setup = job._type, job._setup
    options = override(jobtype.options, setup.overrides) if setup.overrides else jobtype.options
    bits = (
        (not options.rerun_if_lost) * flags.AT_MOST_ONCE
        | bool(options.concurrency or options.rate_limit) * flags.LIMITED
        | ("failed" in jobtype.overrides) * flags.HAS_FAILED
        | ("compensate" in jobtype.overrides) * flags.HAS_COMPENSATE
        | (job._task is not None) * flags.TASK
    )
    lifetime = options.expires_after
    spec = msgspec.structs.replace(
        base,
        delay=setup.delay,
        run_at=setup.run_at,
        options=dict(setup.overrides) if setup.overrides else None,
        expires_after=lifetime,
        expires_at=None if lifetime is None else now + round(lifetime * SECOND),
    )
    return Profile(options, bits, round(options.weight * WEIGHT_UNIT), spec, dump_spec(spec))


def gates_of(job: Job, options: Options) -> tuple[Gate, ...]:
    """The limits that a job passes, in order. The rate comes last, as it must count starts."""
    name = job._type.name
    gates = []
    if options.concurrency:
        key = job.concurrency_key() if "concurrency_key" in job._type.overrides else None
        gates.append(Gate(_digest("concurrency", name, key), options.concurrency))
    if options.rate_limit:
        gates.append(Gate(_digest("rate", name, options.rate_limit), *options.rate_limit))
    return tuple(gates)


def unique_key_of(job: Job, owner_key: str | None) -> str | None:
    jobtype = job._type
    unique = job._setup.overrides.get("unique") if job._setup.overrides else None
    if unique is False:
        return None
    if "unique_key" in jobtype.overrides:
        key = job.unique_key()
        return None if key is None else _digest(jobtype.name, owner_key, key)
    if unique or jobtype.options.unique:
        return _digest(jobtype.name, owner_key, jobtype.fingerprint(job))
    return None


def _digest(*parts: object) -> str:
    return hashlib.sha256(msgspec.json.encode(parts, enc_hook=_plain, order="sorted")).hexdigest()


def _plain(value: Any) -> Any:
    if isinstance(value, Model):
        return [(value._meta.concrete_model or value)._meta.label, value.pk]
    if (text := str(value)) == object.__repr__(value):
        raise EncodingError(
            f"unique_key() or concurrency_key() returned {text}, which differs in every process."
            " Return text, a number, a model instance or a tuple of those."
        )
    return text
