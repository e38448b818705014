"""Ball arithmetic on functions: proved enclosures over a whole cell at once."""
