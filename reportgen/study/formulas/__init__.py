"""The formulas of [derive]: their form, their types, and which columns each rests on. None is ever run as code."""
