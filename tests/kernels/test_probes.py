"""Every kernel is registered, and passes the check that `gpuclust doctor` makes."""

import pytest

from gpuclust import selfcheck
from tests import emulator
from tests.kernels.cuts import CUTS
from tests.kernels.registry import KERNELS, PROBES, probe_id, probes_of

each_probe = pytest.mark.parametrize("probe", PROBES, ids=probe_id)


@pytest.mark.parametrize("kernel", KERNELS)
def test_the_kernel_is_registered(kernel):
    assert probes_of(kernel), "it needs a probe in gpuclust/selfcheck/probes"
    assert any(cut[0] == kernel for cut in CUTS), "it needs a cut in tests/kernels/cuts"


@each_probe
@pytest.mark.parametrize("order", ["forward", "reverse"])
def test_the_probe_passes_in_both_orders(probe, order):
    with emulator.installed(order) as machine:
        assert selfcheck.agrees(probe, "cuda")
    assert set(probe.kernels) <= set(machine.launches_by_kernel)


@each_probe
@pytest.mark.parametrize("backend", [pytest.param("gpu", marks=pytest.mark.gpu)], indirect=True)
def test_the_probe_passes_on_a_card(probe, backend):
    assert selfcheck.agrees(probe, backend)


def test_a_wrong_kernel_fails_its_own_probe(machine):
    machine.edit = lambda text: text.replace("(i64)picks[i]", "0")
    (paired,), (pairwise, *_) = probes_of("paired")[:1], probes_of("pairwise")
    assert (selfcheck.agrees(paired, "cuda"), selfcheck.agrees(pairwise, "cuda")) == (False, True)
