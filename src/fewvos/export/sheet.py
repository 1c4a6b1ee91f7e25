"""A contact sheet of the examples."""

from fewvos.media.sheets import contact_sheet as contact_sheet
