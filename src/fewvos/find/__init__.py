"""Examples without masks: found in footage by their names, or outlined in plain photographs."""

from fewvos.find.photographs import read_photographs
from fewvos.find.search import Proposal, find_examples

__all__ = ["Proposal", "find_examples", "read_photographs"]
