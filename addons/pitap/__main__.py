from pitap.cli.main import main

main()
