"""One module for each data set format, each with `write(target, clips)`."""
