"""The cache of training and evaluation."""

from fewvos.papers.cache import BoundedCache


def test_a_scan_that_outgrows_the_cache_still_finds_its_first_values():
    cache, computed = BoundedCache(capacity=6), []

    def upper(word):
        return cache.get(word, lambda: computed.append(word) or word.upper(), len)

    assert [upper(word) for word in ["one", "two", "six"] * 2] == ["ONE", "TWO", "SIX"] * 2
    assert computed == ["one", "two", "six", "six"]
