"""Facts about expressions on a box, proved by exact algebra and by ball arithmetic."""
