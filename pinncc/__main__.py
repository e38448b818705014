from pinncc.cli.main import main

main(prog_name="pinncc")
