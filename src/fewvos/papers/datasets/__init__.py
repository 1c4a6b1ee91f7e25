"""Readers of labelled data sets, and the few-shot tasks that are drawn from them."""
