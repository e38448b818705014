"""A solution as a formula, or as source code that needs no pinncc."""
