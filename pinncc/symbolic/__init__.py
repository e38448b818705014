"""The expressions that every compile-time stage works on."""
