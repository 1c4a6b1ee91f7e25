"""Saving the picture sheets that commands draw."""

from fewvos.cli.terminal import check_sheet_path as check_sheet_path
