#!/usr/bin/env python
"""Django's own commands, on the data folder that `dropless serve` uses."""

import sys

from django.core.management import execute_from_command_line

from portal import installation

if __name__ == "__main__":
    installation.select(installation.default_data_dir())
    execute_from_command_line(sys.argv)
