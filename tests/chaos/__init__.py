"""Runs random pipelines while workers and servers fail, and then checks what happened."""
