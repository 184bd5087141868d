#!/usr/bin/env python
"""Runs management commands in the example project."""

import os

from django.core.management import execute_from_command_line

if __name__ == "__main__":
    os.environ["DJANGO_SETTINGS_MODULE"] = "example_project.settings"
    execute_from_command_line()
