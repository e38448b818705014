from pinncc.cli.main import run

run()
