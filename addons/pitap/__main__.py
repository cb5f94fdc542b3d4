from pitap.cli.entry import run

run()
