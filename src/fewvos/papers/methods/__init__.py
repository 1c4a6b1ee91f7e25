"""The published methods, each behind the protocol of `fewvos.methods.protocol`."""
