"""From a trial solution to straight-line blocks: jets, terms and their adjoints."""
