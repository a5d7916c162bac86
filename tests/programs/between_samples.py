"""Runs another program from step 1 on, so that under a long --every none of its work is sampled."""

import os
import runpy
import sys

import nanwatch

nanwatch.step()
del sys.argv[0]
sys.path[0] = os.path.dirname(sys.argv[0])
runpy.run_path(sys.argv[0], run_name="__main__")
