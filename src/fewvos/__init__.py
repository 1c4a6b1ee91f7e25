"""Few-shot video object segmentation."""
