"""From derived blocks to the source of a solver module."""
