import pytest

from topictool.core import jit
from topictool.hmm import compiled


@pytest.mark.parametrize("edited", ["hmm.compiled", "hmm.lanes", "core.lowering", "core.jit"])
def test_an_edit_to_any_source_of_a_kernel_changes_its_name_in_the_cache(monkeypatch, edited):
    def digest():
        return f"{jit._digest_of_sources('topictool.hmm.kernels', compiled.__name__):08x}"

    cached_as, source_of = compiled.sum_paths.__qualname__, jit._source_of
    assert cached_as.endswith(digest())
    monkeypatch.setattr(jit, "_source_of", lambda m: source_of(m) + b"#" * m.endswith(edited))
    assert not cached_as.endswith(digest())
