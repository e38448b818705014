"""The `pinncc` command. Heavy libraries load inside each command, so `--help` is instant."""
