"""The public names of `fewvos evaluate`, which `fewvos.papers.evaluation` implements."""
