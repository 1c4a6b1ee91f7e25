from objects_support import bright, clip, results  # noqa: F401
