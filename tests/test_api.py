import os
import signal

import plotly.graph_objects as go
import pytest
import ray

import study
from tests.tiny import TINY, tones


def test_two_studies_on_arrays_in_one_process(tmp_path):
    environment, handler = dict(os.environ), signal.getsignal(signal.SIGTERM)
    for seed in (0, 1):
        results = study.run_study(
            data=study.Arrays(**tones(seed)), out=tmp_path / str(seed), **TINY
        )
        assert results.leaderboard["architecture"].tolist() == ["swdcnn"]
        assert len(results.trials) == 3
    assert not ray.is_initialized()
    assert "RAY_AUTH_TOKEN" not in os.environ.keys() - environment.keys()
    assert signal.getsignal(signal.SIGTERM) == handler
    reopened = study.open_study(results.folder)
    assert reopened.leaderboard.equals(results.leaderboard)
    assert reopened.figures
    assert all(isinstance(figure, go.Figure) for figure in reopened.figures.values())
    with pytest.raises(study.UserError, match=r"the samples of signals.0., .* differ"):
        study.run_study(data=study.Arrays(**tones(2)), out=results.folder, **TINY)
