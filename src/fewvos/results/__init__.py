"""The results folder: each video's masks, a row for each frame, and a manifest."""
