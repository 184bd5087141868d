"""Jobs as a type checker and an unconfigured interpreter see them."""

import os
import re
import subprocess
import sys
from pathlib import Path

import pytest

ROOT = Path(__file__).parents[2]
DECLARATIONS = """
from django_jobflow.definition.decorator import job
from django_jobflow.definition.job import Job
from django_jobflow.definition.pipeline import batch, chain

class Mail(Job, queue="mail"):
    address: str
    copies: int = 1

    def handle(self) -> str:
        return self.address

@job
def bare(number: int) -> None: ...

@job(max_retries=1)
async def tuned(*, number: int) -> None: ...

batch([Mail("a").using(weight=2), chain([bare(1), tuned(number=1)])]).then(Mail("b", copies=2))
"""
MISTAKES = """
Mail(1)
Mail()
Mail("a", copy=1)
bare("1")
tuned(1)
bare(1).then(lambda: None)
chain([Mail])
"""


def python(*arguments):
    env = {key: value for key, value in os.environ.items() if key != "DJANGO_SETTINGS_MODULE"}
    command = [sys.executable, *arguments]
    return subprocess.run(command, cwd=ROOT, env=env, capture_output=True, text=True)


def test_jobs_can_be_declared_before_django_is_set_up():
    done = python("-c", f"{DECLARATIONS}\nprint(Mail._type.name)")
    assert done.stdout == "__main__.Mail\n", done.stderr


def test_a_type_checker_sees_the_constructors(tmp_path):
    pytest.importorskip("mypy")
    source = DECLARATIONS + MISTAKES
    (tmp_path / "use.py").write_text(source)
    flags = ["--config-file=", "--strict", "--follow-imports=silent", f"--cache-dir={tmp_path}"]
    done = python("-m", "mypy", *flags, str(tmp_path / "use.py"))
    lines = source.splitlines()
    flagged = {lines[int(n) - 1] for n in re.findall(r"use\.py:(\d+): error", done.stdout)}
    assert flagged == set(MISTAKES.strip().splitlines()), done.stdout + done.stderr


def test_a_lazy_import_lets_a_job_name_a_type_from_the_module_that_imports_it(tmp_path):
    (tmp_path / "orders.py").write_text(
        "from dataclasses import dataclass\n"
        "from order_jobs import Pack, ship\n"
        "@dataclass\n"
        "class Order:\n"
        "    number: int\n"
    )
    (tmp_path / "order_jobs.py").write_text(
        "from django_jobflow import Job, job\n"
        "lazy from orders import Order\n"
        "@job\n"
        "def ship(order: Order): ...\n"
        "class Pack(Job):\n"
        "    order: Order | None\n"
        "    def handle(self): ...\n"
    )
    for first in "orders", "order_jobs":
        script = (
            f"import sys; sys.path.append({str(tmp_path)!r}); import {first}\n"
            "from django.conf import settings; settings.configure()\n"
            "from orders import Order, Pack, ship\n"
            "for job in Pack, ship: print(job._type.encode(job(Order(7))))"
        )
        done = python("-c", script)
        assert done.stdout == '{"order":{"number":7}}\n' * 2, done.stderr
