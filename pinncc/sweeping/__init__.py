"""Many runs of one solver, on all cores or on any executor."""
