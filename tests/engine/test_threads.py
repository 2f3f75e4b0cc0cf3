"""A trial's thread count binds every numerical library, so that a replay adds in the same order."""

import os
import subprocess
import sys

from tests.tiny import ROOT

SCRIPT = """
import numpy, threadpoolctl
from study.training.hardware import limit_threads
limit_threads(1)
import scipy.linalg, sklearn.ensemble
print({library["num_threads"] for library in threadpoolctl.threadpool_info()})
"""


def test_libraries_loaded_before_and_after_get_the_trials_threads():
    environment = os.environ | {"OMP_NUM_THREADS": "2", "OPENBLAS_NUM_THREADS": "2"}
    words = [sys.executable, "-c", SCRIPT]
    assert subprocess.check_output(words, cwd=ROOT, env=environment, text=True) == "{1}\n"
