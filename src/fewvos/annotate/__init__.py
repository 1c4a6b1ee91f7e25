"""Help for whoever draws examples: clicks and boxes into masks, and the frames most worth checking."""
