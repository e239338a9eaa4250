"""A few of the soak's faults, on real processes."""

import pytest

from helpers import REPOSITORY
from soak import KINDS, Scene, trial


@pytest.fixture(scope="module")
def scene(tmp_path_factory, prefect_url):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("PREFECT_API_URL", prefect_url)
        patch.setenv("PYTHONPATH", str(REPOSITORY / "benchmarks"))
        folder = tmp_path_factory.mktemp("faults")
        yield Scene(folder, "corrected day", Scene(folder, "first run"))


@pytest.mark.parametrize(("seed", "kind"), enumerate(KINDS))
def test_the_next_run_ends_as_an_undisturbed_one_and_readers_see_no_mix(scene, kind, seed, tmp_path):
    cut_short, _ = trial(scene, kind, seed, tmp_path, within=0.6)  # the rest is mostly tidying up
    assert cut_short or kind not in ("kill at a file change", "full disk")
