"""Kills a supervisor just after the commit that ends a batch."""

import os
import signal

from django.dispatch import receiver

from django_jobflow import signals


@receiver(signals.finished)
def die(kind, **details):
    if kind == "batch":
        os.kill(os.getpid(), signal.SIGKILL)
